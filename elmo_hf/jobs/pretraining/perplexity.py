"""This module measures a model on held-out text during a run, as `score` would."""

from collections.abc import Sequence

from accelerate import PartialState
from accelerate.utils import gather_object

from elmo_hf.jobs.scoring.scores import Total, score_sentences
from elmo_hf.jobs.scoring.words import Splitter
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import Sentence


def measure(
    model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, sentences: Sequence[Sentence]
) -> Total:
    """Score the sentences, which the processes share out, and leave the model in training mode."""
    processes = PartialState()
    share = sentences[processes.process_index :: processes.num_processes]
    scores = list(score_sentences(model.eval(), tokenizer, map(Splitter(tokenizer).split, share)))
    model.train()
    total = Total()
    for score in gather_object(scores):
        total.add(score)
    return total
