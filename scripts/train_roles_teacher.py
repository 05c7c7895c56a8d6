"""Fine-tune a Transformer on semantic roles, and label raw text. A stopped run goes on.

The Transformer reads a sentence once. A linear layer finds the predicates in its vectors, and a
small BiLSTM then reads them again for each predicate, which costs far less than another pass.
"""

from dataclasses import replace

import task_text
import torch
from teacher_training import Teacher, argument_parser, label, padded, train
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_sequence, unpack_sequence
from transformers import set_seed

from elmo_hf import ElmoConfig
from elmo_hf.io.records import Place
from elmo_hf.model.crf import best_path_logits, constrain
from elmo_hf.tasks import task_named
from elmo_hf.tasks.interface import Example
from elmo_hf.tasks.roles.data import Labelled, Roles, as_record
from elmo_hf.tasks.roles.passes import frame_spans
from elmo_hf.tasks.spans import as_labels, find_spans
from elmo_hf_settings.reading import ReadOptions

SIZE = 256
MAX_DISTANCE = 16  # from the predicate, beyond which only the side counts
DROPOUT = 0.1
TASK = task_named("roles")


class RolesTeacher(Teacher[list[Labelled]]):
    def __init__(self, labels: list[str], dev: list[Labelled], bf16: bool) -> None:
        super().__init__(bf16)
        self.labels, self.dev = labels, dev
        self.finder = nn.Linear(self.encoder.size, 1)
        self.as_word = nn.Linear(self.encoder.size, SIZE)
        self.as_predicate = nn.Linear(self.encoder.size, SIZE)
        self.distances = nn.Embedding(2 * MAX_DISTANCE + 1, SIZE)
        self.lstm = nn.LSTM(2 * SIZE, SIZE // 2, 2, dropout=DROPOUT, bidirectional=True)
        self.output = nn.Linear(SIZE, len(labels))
        self.dropout = nn.Dropout(DROPOUT)

    def role_scores(self, sentences: list[Tensor], predicates: list[list[int]]) -> list[Tensor]:
        """Return (words, labels) for each predicate of each sentence, in order."""
        frames = []
        for states, positions in zip(sentences, predicates, strict=True):
            words = self.as_word(self.dropout(states))
            places = torch.arange(len(states), device=states.device)
            for position in positions:
                predicate = self.as_predicate(states[position])
                distances = (places - position).clamp(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE
                summed = words + predicate + self.distances(distances)
                frames.append(torch.cat([summed, words * predicate], dim=1))
        if not frames:
            return []
        read, _ = self.lstm(pack_sequence(frames, enforce_sorted=False))
        return [self.output(self.dropout(frame)) for frame in unpack_sequence(read)]

    def loss(self, batch: list[Labelled]) -> Tensor:
        sentences = self.encoder([example.input for example in batch])
        predicates = [[frame.predicate for frame in example.target] for example in batch]
        found = self.finder(torch.cat(sentences))[:, 0]
        is_predicate = [
            index in positions
            for states, positions in zip(sentences, predicates, strict=True)
            for index in range(len(states))
        ]
        loss = F.binary_cross_entropy_with_logits(found, found.new_tensor(is_predicate))
        if scores := self.role_scores(sentences, predicates):
            labels = [
                self.labels.index(name)
                for example in batch
                for frame in example.target
                for name in as_labels(frame.spans, len(example.input))
            ]
            targets = torch.tensor(labels, device=found.device)
            loss = loss + F.cross_entropy(torch.cat(scores), targets)
        return loss

    def frames(self, states: Tensor, given: set[int]) -> list[Roles]:
        """Label the predicates that are found in a sentence, and those that are given."""
        found = set((self.finder(states)[:, 0] > 0).nonzero()[:, 0].tolist())
        predicates = sorted(found | given)
        if not predicates:
            return []
        scores = padded(self.role_scores([states], [predicates]))
        transitions = constrain(scores.new_zeros(2 * [len(self.labels) + 1]), self.labels)
        lengths = torch.full([len(scores)], len(states), device=scores.device)
        paths = best_path_logits(scores, lengths, transitions).argmax(2).tolist()
        spans = [find_spans([self.labels[index] for index in path]) for path in paths]
        return [
            Roles(predicate, frame_spans(predicate, its_spans), predicate in found)
            for predicate, its_spans in zip(predicates, spans, strict=True)
        ]

    def records(self, batch: list[Labelled]) -> list[dict[str, object]]:
        sentences = self.encoder([example.input for example in batch])
        return [
            as_record(replace(example, target=self.frames(states, given=set())))
            for example, states in zip(batch, sentences, strict=True)
        ]

    def batches(self, examples: list[Labelled]) -> list[list[Labelled]]:
        groups = self.encoder.by_length([example.input for example in examples])
        return [[examples[index] for index in group] for group in groups]

    def dev_scores(self) -> dict[str, float]:
        gold, found = [], []
        for batch in self.batches(self.dev):
            sentences = self.encoder([example.input for example in batch])
            for example, states in zip(batch, sentences, strict=True):
                gold.append(example.target)
                found.append(self.frames(states, {frame.predicate for frame in example.target}))
        scores = TASK.score(gold, found, ElmoConfig())
        others = {key: scores[key]["f1"] for key in ("predicates", "from_raw_words")}
        return {"f1": scores["f1"], **others}


def main() -> None:
    arguments = argument_parser(__doc__, "sentences", epochs=4).parse_args()
    work, sample = arguments.work / "roles-teacher", slice(arguments.sample)
    data, dev = (
        TASK.read(arguments.data / f"roles/{split}.conll.xz", split, ReadOptions(), None)
        for split in ("train", "dev")
    )
    set_seed(0)
    teacher = RolesTeacher(data.labels, dev.examples[sample], arguments.bf16)
    train(teacher, teacher.batches(data.examples[sample]), arguments.epochs, work)

    sentences = enumerate(task_text.sentences(arguments.data)[sample])
    unlabelled = [Example(words, [], Place("the raw text", index)) for index, words in sentences]
    label(teacher, teacher.batches(unlabelled), work)


if __name__ == "__main__":
    main()
