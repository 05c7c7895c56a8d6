"""This is AllenNLP's ELMo interface, with its carried state. A script changes only its import."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypedDict, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional as F

from .conversion.catalogue import releases
from .conversion.sources import Name, read_checkpoint
from .io.atomic import staged
from .io.hdf5 import write_datasets
from .model.bilm import ElmoState
from .model.characters import spell, spell_boundaries
from .model.configuration_elmo import ElmoConfig
from .model.modeling_elmo import ElmoModel
from .model.padding import close_up, leading, spread_out
from .model.scalar_mix import ScalarMix
from .published import resolve
from .runtime.loading import load_model

__all__ = ["Elmo", "ElmoEmbedder", "batch_to_ids"]

WIDTH = 50
DEFAULT_OPTIONS_FILE, DEFAULT_WEIGHT_FILE = releases()["original"].urls


def batch_to_ids(batch: Sequence[Sequence[str]]) -> Tensor:
    """Spell a batch as (sentences, longest, 50). As in AllenNLP, <S> and </S> are boundaries."""
    boundaries = dict(zip(["<S>", "</S>"], spell_boundaries(WIDTH), strict=True))
    ids = np.zeros((len(batch), max(map(len, batch), default=0), WIDTH), dtype=np.int64)
    for rows, words in zip(ids, batch, strict=True):
        rows[: len(words)] = spell([w.encode(errors="ignore").decode() for w in words], WIDTH)
        for index, word in enumerate(words):
            rows[index] = boundaries.get(word, rows[index])
    return torch.from_numpy(ids)


class Activations(TypedDict):
    activations: list[Tensor]
    mask: Tensor


class Representations(TypedDict):
    elmo_representations: list[Tensor]
    mask: Tensor


class _CarryingBiLm(nn.Module):
    """In this biLM, each row of a batch starts where that row of an earlier batch ended."""

    def __init__(self, options_file: Name, weight_file: Name, requires_grad: bool = False) -> None:
        super().__init__()
        if weight_file is None:
            model, _ = load_model(ElmoModel, resolve(options_file or ""))
        else:
            files = {"options": options_file, "weights": weight_file}
            model = read_checkpoint(None, files, bilm_only=True).model()  # type: ignore[assignment]
        self.config, self.bilm = model.config, model.bilm.requires_grad_(requires_grad)
        self.num_layers = self.config.num_hidden_layers + 1
        self.reset_states()

    @property
    def _elmo_lstm(self) -> "_CarryingBiLm":
        """Keep AllenNLP's path to the state: `elmo._elmo_lstm._elmo_lstm.reset_states()`."""
        return self

    def get_output_dim(self) -> int:
        return self.config.hidden_size

    def reset_states(self) -> None:
        sizes = self.config.projection_size, self.config.cell_size
        self.states = [torch.zeros(2, self.num_layers - 1, 0, size) for size in sizes]

    def forward(self, inputs: Tensor) -> Activations:
        """Return the layers, (batch, words + 2, width) each, and their mask, with boundaries."""
        rows, weight = len(inputs), next(self.parameters())
        states = [F.pad(x.to(weight), (0, 0, 0, max(0, rows - x.shape[2]))) for x in self.states]
        words = inputs.any(2).bool()
        layers, last = self.bilm(inputs, None, words, ElmoState(*(x[:, :, :rows] for x in states)))
        pairs = zip(last, states, strict=True)
        self.states = [torch.cat([new.detach(), old[:, :, rows:]], dim=2) for new, old in pairs]
        mask = leading(words.sum(1) + 2, inputs.shape[1] + 2)
        return {"activations": [spread_out(x, mask) for x in layers.unbind(2)], "mask": mask}


class Elmo(nn.Module):
    """This stands for AllenNLP's `Elmo`. With `weight_file=None`, the options name a model."""

    def __init__(
        self,
        options_file: Name,
        weight_file: Name,
        num_output_representations: int,
        requires_grad: bool = False,
        do_layer_norm: bool = False,
        dropout: float = 0.5,
        vocab_to_cache: list[str] | None = None,  # each distinct word is encoded once anyway
        keep_sentence_boundaries: bool = False,
        scalar_mix_parameters: list[float] | None = None,
        module: nn.Module | None = None,
    ) -> None:
        super().__init__()
        if module is not None and (options_file is not None or weight_file is not None):
            raise ValueError("with a module, options_file and weight_file must be None")
        self._elmo_lstm: Any = module or _CarryingBiLm(options_file, weight_file, requires_grad)
        layers = cast(int, self._elmo_lstm.num_layers)
        if scalar_mix_parameters is not None and len(scalar_mix_parameters) != layers:
            raise ValueError(f"scalar_mix_parameters must have {layers} numbers")
        options = ElmoConfig(num_hidden_layers=layers - 1, mix_layer_norm=do_layer_norm)
        self.scalar_mixes = nn.ModuleList()
        for _ in range(num_output_representations):
            self.scalar_mixes.append(mix := ScalarMix(options))
            if scalar_mix_parameters is not None:
                mix.requires_grad_(False).weights.copy_(torch.tensor(scalar_mix_parameters))
        self.dropout, self.keep_sentence_boundaries = nn.Dropout(dropout), keep_sentence_boundaries

    def get_output_dim(self) -> int:
        return self._elmo_lstm.get_output_dim()

    def forward(self, inputs: Tensor, word_inputs: Tensor | None = None) -> Representations:
        output = self._elmo_lstm(inputs.flatten(0, -3))
        mask = output["mask"].bool()
        # The whole batch as one sentence: AllenNLP's layer norm takes its statistics so.
        whole = mask.view(1, -1)
        layers = close_up(torch.stack(output["activations"], dim=2).flatten(0, 1)[None], whole)
        mixes = (spread_out(mix(layers, whole.sum(1)), whole) for mix in self.scalar_mixes)
        mixed = [x.view(*mask.shape, -1) for x in mixes]
        if not self.keep_sentence_boundaries:
            mixed, mask = _without_boundaries(mixed, mask)
        shape = inputs.shape[:-2]
        return {
            "elmo_representations": [self.dropout(x).unflatten(0, shape) for x in mixed],
            "mask": mask.unflatten(0, shape),
        }


class ElmoEmbedder:
    """This stands for `allennlp.commands.elmo.ElmoEmbedder` of AllenNLP 0.9."""

    def __init__(
        self,
        options_file: Name = DEFAULT_OPTIONS_FILE,
        weight_file: Name = DEFAULT_WEIGHT_FILE,
        cuda_device: int = -1,
    ) -> None:
        self.cuda_device, self.device = cuda_device, "cpu" if cuda_device < 0 else cuda_device
        self.elmo_bilm = _CarryingBiLm(options_file, weight_file).to(self.device)

    def batch_to_embeddings(self, batch: Sequence[Sequence[str]]) -> tuple[Tensor, Tensor]:
        """Return the vectors, as (batch, layers, words, width), and their mask."""
        output = self.elmo_bilm(batch_to_ids(batch).to(self.device))
        layers, mask = _without_boundaries(output["activations"], output["mask"])
        return torch.stack(layers, dim=1), mask.long()

    def embed_batch(self, batch: Sequence[Sequence[str]]) -> list[np.ndarray]:
        if len(batch) == 1 and not batch[0]:  # AllenNLP leaves its state alone here
            return [np.zeros((self.elmo_bilm.num_layers, 0, self.elmo_bilm.get_output_dim()))]
        vectors = self.batch_to_embeddings(batch)[0].detach().cpu().numpy()
        return [row[:, : len(words)] for row, words in zip(vectors, batch, strict=True)]

    def embed_sentence(self, sentence: Sequence[str]) -> np.ndarray:
        return self.embed_batch([sentence])[0]

    def embed_sentences(
        self, sentences: Iterable[Sequence[str]], batch_size: int = 64
    ) -> Iterator[np.ndarray]:
        sentences = iter(sentences)
        while batch := list(islice(sentences, batch_size)):
            yield from self.embed_batch(batch)

    def embed_file(
        self,
        input_file: IO[str],
        output_file_path: str,
        output_format: str = "all",
        batch_size: int = 64,
        forget_sentences: bool = False,
        use_sentence_keys: bool = False,
    ) -> None:
        reductions = {"all": lambda x: x, "top": lambda x: x[-1], "average": lambda x: x.mean(0)}
        if output_format not in reductions:
            raise ValueError(f"output_format must be one of {', '.join(reductions)}")
        with input_file:
            lines = [line.strip() for line in input_file]
        keys = lines if use_sentence_keys else [str(index) for index in range(len(lines))]
        if "" in keys or len(set(keys)) < len(keys):
            raise ValueError("blank or repeated sentences cannot be keys: drop use_sentence_keys")
        embeddings = self.embed_sentences(map(str.split, lines), batch_size)
        reduced = (np.float32(reductions[output_format](vectors)) for vectors in embeddings)
        datasets: Iterable[tuple[str, ArrayLike]] = zip(keys, reduced, strict=True)
        if not (forget_sentences or use_sentence_keys):
            index = json.dumps(dict(zip(lines, keys, strict=True)))
            datasets = chain(datasets, [("sentence_to_index", [index])])
        with staged(Path(output_file_path)) as partial:
            write_datasets(partial, ((name, array, {}) for name, array in datasets))


def _without_boundaries(layers: list[Tensor], mask: Tensor) -> tuple[list[Tensor], Tensor]:
    words = mask[:, 2:]
    return [layer[:, 1:-1] * words[..., None] for layer in layers], words
