"""Models that stand on the same biLM share its layers, so that it reads each sentence once."""

from collections.abc import Mapping

from elmo_hf.tasks.predictor import Predictor
from elmo_hf.training.layer_cache import LayerCache

CACHE_BYTES = 2**29  # the layers of a longer document go to a temporary file
# With its weights and its tokenizer's tables, these decide what a biLM gives.
BILM_OPTIONS = (
    "activation",
    "cell_clip",
    "max_characters_per_token",
    "mix_layer_norm",
    "projection_clip",
    "skip_connections",
)


class SharedPass:
    def __init__(self, predictors: Mapping[str, Predictor]) -> None:
        self.predictors = {task: x for task, x in predictors.items() if x.model.config.use_elmo}
        self.groups: list[list[str]] = []
        for task, predictor in self.predictors.items():
            for group in self.groups:
                if _have_one_bilm(predictor, self.predictors[group[0]]):
                    group.append(task)
                    break
            else:
                self.groups.append([task])

    def new_caches(self) -> dict[str, LayerCache]:
        """Give each task an empty cache, which is the same one for all on the same biLM."""
        caches: dict[str, LayerCache] = {}
        for group in self.groups:
            first = self.predictors[group[0]]
            cache = LayerCache(first.model.elmo, first.tokenizer, CACHE_BYTES)
            caches |= dict.fromkeys(group, cache)
        return caches


def _have_one_bilm(one: Predictor, other: Predictor) -> bool:
    ours, theirs = (x.model.elmo.bilm.state_dict() for x in (one, other))
    return (
        _settings(one) == _settings(other)
        and ours.keys() == theirs.keys()
        and all(weight.equal(theirs[name]) for name, weight in ours.items())
    )


def _settings(predictor: Predictor) -> list[object]:
    config, tokenizer = predictor.model.config, predictor.tokenizer
    vocabulary = tokenizer.vocabulary if config.word_embedding_size else None
    return [tokenizer.alphabet, vocabulary, *(getattr(config, name) for name in BILM_OPTIONS)]
