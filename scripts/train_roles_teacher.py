"""Fine-tune a Transformer to label semantic roles. A stopped run goes on where it was.

The Transformer reads a sentence once. A linear layer finds the predicates in its vectors, and a
small BiLSTM then reads them again for each predicate, which costs far less than another pass.
"""

import torch
from teacher_training import Teacher, padded, parse_arguments, train
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_sequence, unpack_sequence
from transformers import set_seed

from elmo_hf import ElmoConfig
from elmo_hf.model.crf import best_path_logits, constrain
from elmo_hf.tasks import task_named
from elmo_hf.tasks.roles.data import Labelled, Roles
from elmo_hf.tasks.spans import as_labels, find_spans
from elmo_hf_settings.reading import ReadOptions

SIZE = 256
MAX_DISTANCE = 16  # from the predicate, beyond which only the side counts
BATCH_WORDS = 320
DROPOUT = 0.1
TASK = task_named("roles")


class RolesTeacher(Teacher[list[Labelled]]):
    def __init__(self, labels: list[str], dev: list[Labelled]) -> None:
        super().__init__()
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
                self.labels.index(label)
                for example in batch
                for frame in example.target
                for label in as_labels(frame.spans, len(example.input))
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
        return [
            Roles(predicate, find_spans([self.labels[i] for i in path]), predicate in found)
            for predicate, path in zip(predicates, paths, strict=True)
        ]

    def dev_scores(self) -> dict[str, float]:
        gold, found = [], []
        for batch in by_length(self.dev):
            sentences = self.encoder([example.input for example in batch])
            for example, states in zip(batch, sentences, strict=True):
                gold.append(example.target)
                found.append(self.frames(states, {frame.predicate for frame in example.target}))
        scores = TASK.score(gold, found, ElmoConfig())
        others = {key: scores[key]["f1"] for key in ("predicates", "from_raw_words")}
        return {"f1": scores["f1"], **others}


def by_length(examples: list[Labelled]) -> list[list[Labelled]]:
    """Group sentences of a like length into batches, which then need little padding."""
    batches: list[list[Labelled]] = [[]]
    for example in sorted(examples, key=lambda example: len(example.input)):
        if len(batches[-1]) * len(example.input) > BATCH_WORDS:
            batches.append([])
        batches[-1].append(example)
    return batches


def main() -> None:
    arguments = parse_arguments(__doc__, "train.conll.xz and dev.conll.xz", "sentences", epochs=4)
    data, dev = (
        TASK.read(arguments.data / f"{split}.conll.xz", split, ReadOptions(), None)
        for split in ("train", "dev")
    )
    set_seed(0)
    teacher = RolesTeacher(data.labels, dev.examples[: arguments.sample])
    train(teacher, by_length(data.examples[: arguments.sample]), arguments.epochs, arguments.work)


if __name__ == "__main__":
    main()
