"""Embedding speed beside bilm-tf and AllenNLP: the same weights, sentences and threads."""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from environments import add_interpreters, run_peer
from workload import sample_sentences, seeded_model

import elmo_hf
from elmo_hf.batching import encode
from elmo_hf.conversion.export_bilm_tf import export_bilm_tf
from elmo_hf.conversion.export_onnx import export_onnx
from elmo_hf.products import prepared

SINGLE_WORDS, SINGLE_RUNS = 20, 9
ONNX_BATCH = 64

Sentences = list[list[str]]
Embed = Callable[[Sentences], Any]


def seconds(function: Callable[[], Any]) -> float:
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def measure(embed: Embed, work: dict[str, Sentences]) -> dict[str, float]:
    embed(work["single"][:1])
    one = statistics.median(seconds(partial(embed, [words])) for words in work["single"])
    return {"bulk": sum(map(len, work["bulk"])) / seconds(partial(embed, work["bulk"])), "one": one}


def through_forward(embedder: elmo_hf.Embedder, size: int) -> Embed:
    @torch.no_grad()
    def run(batch: Sentences) -> None:
        embedder.model(**encode(embedder.tokenizer, batch), output_hidden_states=True)

    return sorted_batches(run, size)


def through_onnx(model: Path, tokenizer: elmo_hf.ElmoTokenizer) -> Embed:
    export_onnx(model, model / "model.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model / "model.onnx", options)

    def run(batch: Sentences) -> None:
        session.run(None, {"char_ids": encode(tokenizer, batch)["char_ids"].numpy()})

    return sorted_batches(run, ONNX_BATCH)


def sorted_batches(run: Embed, size: int) -> Embed:
    def embed(sentences: Sentences) -> None:
        ordered = sorted(sentences, key=len)
        for start in range(0, len(ordered), size):
            run(ordered[start : start + size])

    return embed


@torch.no_grad()
def product_rate() -> float:
    """Operations a second, by the faster back end, on (512, 1024) by (1024, 16384)."""
    layer, x = torch.nn.Linear(1024, 16384), torch.randn(512, 1024)
    ways = layer, prepared(layer, x, len(x), uses=100)
    times = [statistics.median(seconds(partial(way, x)) for _ in range(15)) for way in ways]
    return 2 * len(x) * layer.weight.numel() / min(times)


def least_operations(model: elmo_hf.ElmoModel, sentences: Sentences) -> float:
    """For a word, on average, if all that depends on its spelling alone is done once."""
    bilm, words = model.bilm, [word for sentence in sentences for word in sentence]
    distinct = set(words)

    def weights(*modules: torch.nn.Module) -> int:
        return sum(x.numel() for module in modules for x in module.parameters() if x.ndim > 1)

    first = weights(bilm.forward_layers[0].input, bilm.backward_layers[0].input)
    each = weights(bilm.forward_layers, bilm.backward_layers) - first
    once = first + weights(bilm.word_encoder.highways, bilm.word_encoder.projection)
    windows = sum(len(word.encode()) + 3 for word in distinct)  # the two marks, and one of fill
    convolutions = windows * weights(bilm.word_encoder.convolutions)
    return 2 * (each + (once * len(distinct) + convolutions) / len(words))


def compare(size: str, arguments: argparse.Namespace, temporary: Path) -> None:
    bulk = sample_sentences(arguments.text, arguments.sentences)
    single = [words for words in bulk if len(words) == SINGLE_WORDS][:SINGLE_RUNS]
    work, model = {"bulk": bulk, "single": single}, seeded_model(size, temporary / size)
    export_bilm_tf(model, folder := temporary / f"{size}-exported")
    (folder / "work.json").write_text(json.dumps(work))
    (folder / "vocab.txt").write_text("<S>\n</S>\n<UNK>\n")
    loading = seconds(partial(elmo_hf.load, model))
    embedder, results = elmo_hf.load(model), {}
    print(f"\n{size}: {sum(map(len, bulk)):,} words; loaded in {loading:.2f} s")

    for tool in arguments.peers:
        options = tool, folder, torch.get_num_threads(), *arguments.batch_sizes
        peer = json.loads(run_peer(tool, arguments, "embed_timing.py", *options))
        results[f"{tool}, batches of {peer['batch']}"] = peer
        gap = np.abs(np.load(folder / f"{tool}.npy") - embedder.embed(single[:1])[0].vectors).max()
        print(f"largest difference from {tool}: {gap:.1e}")
    best_bulk = max(result["bulk"] for result in results.values())
    best_one = min(result["one"] for result in results.values())

    before = product_rate()
    results["elmo-hf"] = measure(embedder.embed, work)
    rate = (before + product_rate()) / 2
    results["elmo-hf, int8"] = measure(elmo_hf.load(model, precision="int8").embed, work)
    results["elmo-hf, forward in batches of 128"] = measure(through_forward(embedder, 128), work)
    results["onnxruntime"] = measure(through_onnx(model, embedder.tokenizer), work)
    for name, result in results.items():
        bulk_figures = f"{result['bulk']:>7,.0f} words/s {result['bulk'] / best_bulk:5.2f}x"
        one_figures = f"{1000 * result['one']:6.0f} ms a sentence {best_one / result['one']:5.2f}x"
        print(f"{name:<36}{bulk_figures}{one_figures}")
    limit = rate / least_operations(embedder.model, bulk)
    share = results["elmo-hf"]["bulk"] / limit
    print(f"products: {rate / 1e9:.0f} GFLOP/s, or {limit:,.0f} words/s; we reach {share:.0%}")


def main() -> None:
    parser, peers = argparse.ArgumentParser(description=__doc__), ["bilm-tf", "allennlp"]
    parser.add_argument("text", help="one raw sentence a line")
    parser.add_argument("--sizes", nargs="+", default=["original", "small"])
    parser.add_argument("--sentences", type=int, default=1000)
    parser.add_argument("--peers", nargs="+", choices=peers, default=peers)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[32, 64, 128], help="theirs")
    add_interpreters(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for size in arguments.sizes:
            compare(size, arguments, Path(temporary))


if __name__ == "__main__":
    main()
