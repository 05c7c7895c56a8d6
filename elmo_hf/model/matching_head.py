"""This head finds an answer by a slim BiDAF that is told which words the two texts share.

Chen et al. 2017 and Weissenborn et al. 2017 found that such marks spare a reader most of its size
and of its training.
"""

import torch
from torch import Tensor

from .answering_head import SpanLogits, placed
from .configuration_elmo import ElmoConfig
from .features import Words
from .fingerprints import fingerprints
from .head import Head
from .layers import Dense, Similarity
from .padding import close_up, leading, longest, masked_softmax

STEM_CHARACTERS = 5  # "invented" and "inventor" agree so far
MARKS = 3


class MatchingHead(Head):
    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        size = 2 * self.options.task_lstm_size
        self.num_characters = config.num_characters
        self.projection = Dense(self.features.size, size)
        self.marks = Dense(MARKS, size)
        self.phrase_lstms = self.make_lstms(size, depth=1)
        self.similarity = Similarity(size)
        self.match_output = Dense(2, 1)
        self.summary_output = Dense(size, 1)
        self.fusion = Dense(4 * size, size)
        self.modeling_lstms = self.make_lstms(size)
        self.end_lstms = self.make_lstms(size, depth=1)
        self.queries = Dense(size, 2 * size)
        self.null_output = Dense(2 * size, 2) if config.null_answer else None

    def forward(self, words: Words) -> SpanLogits:
        """`words` has the questions, and then their passages."""
        question_lengths, lengths = words.mask.sum(1).chunk(2)
        questions, passages = self.features(words).chunk(2)
        questions = questions[:, : longest(question_lengths, questions.shape[1])]
        in_question = leading(question_lengths, questions.shape[1])[:, None]  # (batch, 1, J)
        present = leading(lengths, passages.shape[1])[:, None]  # (batch, 1, T)
        matches = self._matches(words, present.mT & in_question).to(passages.dtype)

        u = self._read(questions, matches.transpose(1, 2), question_lengths)  # (batch, J, 2d)
        h = self._read(passages, matches, lengths)  # (batch, T, 2d)
        similarity = self.similarity(h, u) + self.match_output(matches)[..., 0]  # (batch, T, J)
        attended = masked_softmax(similarity, in_question) @ u
        summary = masked_softmax(self.summary_output(u).mT, in_question) @ u  # (batch, 1, 2d)
        g = h + self.fusion(torch.cat([h, attended, h * attended, h * summary], dim=2)).relu()

        m = self.modeling_lstms(g, lengths)
        m2 = self.end_lstms(g + m, lengths)
        start_query, end_query = self.queries(summary).chunk(2, dim=2)
        start, end = start_query @ m.mT, end_query @ m2.mT  # (batch, 1, T)
        null = None
        if self.null_output is not None:
            chosen = [masked_softmax(start, present) @ m, masked_softmax(end, present) @ m2]
            null = self.null_output(torch.cat(chosen, dim=2))
        return placed(start, end, null, in_passage=words.mask.chunk(2)[1])

    def _matches(self, words: Words, is_pair: Tensor) -> Tensor:
        """Tell whether two words are the same, and whether their stems are: (batch, T, J, 2)"""
        stems = words.char_ids[..., : 1 + STEM_CHARACTERS]  # after the mark that begins a word
        hashes = [fingerprints(ids, self.num_characters) for ids in (words.char_ids, stems)]
        questions, passages = close_up(torch.stack(hashes, dim=2), words.mask).chunk(2)
        questions = questions[:, : is_pair.shape[2]]
        return (passages[:, :, None] == questions[:, None]) & is_pair[..., None]

    def _read(self, x: Tensor, matches: Tensor, lengths: Tensor) -> Tensor:
        """Mark each word that the other text has, and more so if its own text has it only once."""
        is_shared = matches.sum(2).clamp(max=1)  # (batch, words, 2)
        stems = matches[..., 1]
        rarity = (stems / stems.sum(1, keepdim=True).clamp(min=1)).sum(2, keepdim=True)
        marks = torch.cat([is_shared, rarity.clamp(max=1)], dim=2)
        return self.phrase_lstms(self.projection(self.dropout(x)) + self.marks(marks), lengths)
