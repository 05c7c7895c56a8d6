"""Time embedding beside bilm-tf and AllenNLP, with the same weights, sentences and threads.

A shared machine's speed drifts, so the tools take turns, and each ratio is the median over rounds.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnxruntime
import torch
from environments import add_interpreters, serving_peer
from torch.utils.mkldnn import to_mkldnn
from workload import sample_sentences, seeded_model

import elmo_hf
from elmo_hf.conversion.export_bilm_tf import export_bilm_tf
from elmo_hf.conversion.export_onnx import export_onnx
from elmo_hf.engines.cpu import native
from elmo_hf.engines.cpu.buffers import padded_buffer
from elmo_hf.engines.cpu.kernels import PORTABLE
from elmo_hf.engines.cpu.threads import map_on_halves
from elmo_hf.runtime.batching import encode

SINGLE_WORDS, SINGLE_SENTENCES, SINGLE_ROUNDS = 20, 5, 7
FORWARD_BATCH, ONNX_BATCH = 128, 64
PRODUCT_SHAPES = (512, 1024, 16384), (384, 512, 16384), (384, 256, 16384)
PEERS = {"bilm-tf": "bilm-tf", "allennlp": "AllenNLP 2.10.1"}  # their names in the table
DEFAULT = "`embed`"

Sentences = list[list[str]]
Timer = Callable[[Sentences], float]  # the seconds that a tool takes over them


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def in_batches(timer: Callable[[list[Sentences]], float], size: int, sentences: Sentences) -> float:
    ordered = sorted(sentences, key=len)
    return timer([ordered[start : start + size] for start in range(0, len(ordered), size)])


def embed_timer(model: Path, precision: str = "fp32", engine: str = "auto") -> Timer:
    """Load a model for each row, since a change of engine would round its int8 weights again."""
    embedder = elmo_hf.load(model, precision=precision)

    def timer(sentences: Sentences) -> float:
        with elmo_hf.set_engine(engine):
            return seconds(embedder.embed, sentences)

    timer([["warm", "up"]])
    return timer


def other_timers(model: Path) -> dict[str, Timer]:
    """Return the timers of the other engines, of calling the model, and of ONNX."""
    embedder = elmo_hf.load(model)
    export_onnx(model, model / "model.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model / "model.onnx", options)

    @torch.no_grad()
    def forward(batches: list[Sentences]) -> None:
        for batch in batches:
            embedder.model(**encode(embedder.tokenizer, batch), output_hidden_states=True)

    def onnx(batches: list[Sentences]) -> None:
        for batch in batches:
            session.run(None, {"char_ids": encode(embedder.tokenizer, batch)["char_ids"].numpy()})

    by_forward = partial(in_batches, partial(seconds, forward), FORWARD_BATCH)
    by_onnx = partial(in_batches, partial(seconds, onnx), ONNX_BATCH)
    return {
        "`embed`, portable engine": embed_timer(model, engine="portable"),
        "`embed`, portable engine, int8": embed_timer(model, "int8", engine="portable"),
        "`embed`, reference": embed_timer(model, engine="reference"),
        f"`forward`, in batches of {FORWARD_BATCH}": by_forward,
        f"ONNX, in batches of {ONNX_BATCH}": by_onnx,
    }


def product_rate() -> float:
    """Measure the most operations a second that torch, oneDNN or our kernels reach on any shape."""
    return max(rate_on(*shape) for shape in PRODUCT_SHAPES)


@torch.no_grad()
def rate_on(rows: int, inputs: int, outputs: int) -> float:
    layer, x = torch.nn.Linear(inputs, outputs), torch.randn(rows, inputs)
    out = padded_buffer(rows, outputs)
    halves = list(zip(x.chunk(2), out.chunk(2), strict=True))
    ours = (native.best_build() or PORTABLE).floats(layer.weight, layer.bias)
    ways = [
        partial(layer, x),
        partial(to_mkldnn(layer), x),
        lambda: list(map_on_halves(lambda half: ours(*half), halves)),
    ]
    fastest = min(median(seconds(way) for _ in range(7)) for way in ways)
    return 2 * rows * inputs * outputs / fastest


def least_operations(model: elmo_hf.ElmoModel, sentences: Sentences) -> float:
    """Count an average word's operations, if all that depends on spelling alone is done once."""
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


def one_sentence(timer: Timer, sentences: Sentences) -> float:
    time.sleep(0.2)  # the last tool's threads spin for a while
    return median(timer([words]) for words in sentences)


def speedup(peer: list[float], other: list[float]) -> str:
    """Format the median ratio of two tools' times over the rounds, and the range of the ratios."""
    ratios = [x / y for x, y in zip(peer, other, strict=True)]
    return f"{median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"


def race(
    timers: dict[str, Timer], peers: list[str], bulk: Sentences, rounds: int, least: float
) -> None:
    """Time every tool in every round, and print a Markdown table against the fastest peer."""
    single = [words for words in bulk if len(words) == SINGLE_WORDS][:SINGLE_SENTENCES]
    if not single:
        raise SystemExit(f"no sentence has {SINGLE_WORDS} words: ask for more --sentences")
    alone: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(SINGLE_ROUNDS):
        for name, timer in timers.items():
            alone[name].append(one_sentence(timer, single))

    together: dict[str, list[float]] = {name: [] for name in timers}
    rates = []
    for _ in range(rounds):
        for name, timer in timers.items():
            together[name].append(timer(bulk))
            if name == DEFAULT:
                rates.append(product_rate())

    words = sum(map(len, bulk))
    bulk_peer = min(peers, key=lambda name: median(together[name]))
    single_peer = min(peers, key=lambda name: median(alone[name]))
    print(f"| | Words per second | Against {bulk_peer} | One sentence | Against {single_peer} |")
    print("|---|---|---|---|---|")
    for name in timers:
        cells = [
            name,
            f"{words / median(together[name]):,.0f}",
            "" if name == bulk_peer else speedup(together[bulk_peer], together[name]),
            f"{1000 * median(alone[name]):.0f} ms",
            "" if name == single_peer else speedup(alone[single_peer], alone[name]),
        ]
        print(f"| {' | '.join(cells)} |")
    limit = median(rates) / least  # words a second
    share = words / median(together[DEFAULT]) / limit
    print(f"products: {median(rates) / 1e9:.0f} GFLOP/s, which allows {limit:,.0f} words/s")
    print(f"{DEFAULT} reaches {share:.0%} of that", flush=True)


def compare(size: str, arguments: argparse.Namespace, temporary: Path) -> None:
    bulk = sample_sentences(arguments.text, arguments.sentences)
    model = seeded_model(size, temporary / size)
    folder = temporary / f"{size}-exported"
    export_bilm_tf(model, folder)
    (folder / "vocab.txt").write_text("<S>\n</S>\n<UNK>\n")
    loading, embedder = seconds(elmo_hf.load, model), elmo_hf.load(model)
    print(f"\n{size}: {sum(map(len, bulk)):,} words; loaded in {loading:.2f} s")

    with ExitStack() as running:
        peers: dict[str, Timer] = {}
        for tool in arguments.peers:
            options = tool, folder, torch.get_num_threads(), arguments.batch_size
            ask = running.enter_context(serving_peer(tool, arguments, "embed_timing.py", *options))
            ask([bulk[:1]])
            gap = np.abs(np.load(folder / f"{tool}.npy") - embedder.embed(bulk[:1])[0]).max()
            print(f"largest difference from {tool}: {gap:.1e}")
            peers[PEERS[tool]] = partial(in_batches, ask, arguments.batch_size)
        least = least_operations(embedder.model, bulk)
        ours = {DEFAULT: embed_timer(model), "`embed`, int8": embed_timer(model, "int8")}
        if not arguments.short:
            ours |= other_timers(model)
        race(peers | ours, list(peers), bulk, arguments.rounds, least)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", help="one raw sentence a line")
    parser.add_argument("--sizes", nargs="+", default=["original", "small"])
    parser.add_argument("--sentences", type=int, default=1000)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--batch-size", type=int, default=64, help="for the peers")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--short", action="store_true", help="time only our default engine")
    add_interpreters(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for size in arguments.sizes:
            compare(size, arguments, Path(temporary))


if __name__ == "__main__":
    main()
