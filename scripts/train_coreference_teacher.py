"""Fine-tune a Transformer on coreference, and label raw text. A stopped run goes on.

The Transformer reads a document in windows, and the package's own head ranks the spans. It learns
from LitBank and OntoGUM together. Their guidelines differ, above all on singletons and on which
things count, so a learned vector tells the head whose guidelines to follow.
"""

import math
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import task_text
import torch
from teacher_training import Teacher, argument_parser, label, padded, train
from torch import Tensor, nn
from transformers import set_seed

from elmo_hf import ElmoConfig, ElmoForCoreference, ElmoTokenizer
from elmo_hf.model.coreference_head import Ranking
from elmo_hf.model.features import Words
from elmo_hf.runtime.batching import spell
from elmo_hf.tasks import task_named
from elmo_hf.tasks.coreference.data import Clusters, Sentences
from elmo_hf.tasks.coreference.linking import ENGLISH_GROUPS, link
from elmo_hf.tasks.interface import Data
from elmo_hf_settings.reading import ReadOptions

CORPORA = ["litbank", "ontogum"]
MARKS_SINGLETONS = {"litbank": True, "ontogum": False}
EXCERPT_WORDS = 1200  # shorter texts give more steps
TASK = task_named("coreference")
SPELLER = ElmoTokenizer()


class Document(NamedTuple):
    corpus: str
    sentences: Sentences
    clusters: Clusters


class CoreferenceTeacher(Teacher[Document]):
    def __init__(self, data: Data[Sentences, Clusters], dev: list[Document], bf16: bool) -> None:
        super().__init__(bf16)
        self.dev = dev
        self.guidelines = nn.Parameter(torch.randn(len(CORPORA), self.encoder.size) / 4)
        config = ElmoConfig(
            projection_size=self.encoder.size // 2,  # so that the head takes the encoder's vectors
            cell_size=self.encoder.size // 2,
            head="pruning",
            head_gain=1,
            char_feature_filters=[],
            task_lstm_size=150,
            classifier_dropout=0.2,
        )
        model = ElmoForCoreference(config)
        TASK.start(model, data, None)
        self.head = model.head

    def rank(self, document: Document, mentions: Tensor | None = None) -> Ranking:
        [states] = self.encoder([[word for words in document.sentences for word in words]])
        states = states + self.guidelines[CORPORA.index(document.corpus)]
        sentences = states.split([len(words) for words in document.sentences])
        mask = padded(
            [sentence.new_ones(len(sentence), dtype=torch.bool) for sentence in sentences]
        )
        char_ids = spell(SPELLER, document.sentences)["char_ids"].to(mask.device)
        return self.head(Words(mask, char_ids, None, padded(sentences)), mentions)

    def loss(self, batch: Document) -> Tensor:
        rows = [(*span, number) for number, spans in enumerate(batch.clusters) for span in spans]
        mentions = torch.tensor(rows, dtype=torch.long, device=self.guidelines.device).view(-1, 3)
        return self.rank(batch, mentions).loss

    def clusters(self, document: Document) -> Clusters:
        words = [word for sentence in document.sentences for word in sentence]
        return link(self.rank(document), words, ENGLISH_GROUPS, MARKS_SINGLETONS[document.corpus])

    def records(self, batch: Document) -> list[dict[str, object]]:
        return [{"sentences": batch.sentences, "clusters": self.clusters(batch)}]

    def dev_scores(self) -> dict[str, float]:
        scores = {}
        for corpus in CORPORA:
            documents = [document for document in self.dev if document.corpus == corpus]
            gold = [document.clusters for document in documents]
            found = [self.clusters(document) for document in documents]
            scores[corpus] = TASK.score(gold, found, ElmoConfig())["f1"]
        return {"f1": fmean(scores.values()), **scores}


def excerpts(document: Document) -> list[Document]:
    """Cut a document between sentences into parts of a like length."""
    words = sum(map(len, document.sentences))
    size = words / math.ceil(words / EXCERPT_WORDS)
    parts, sentences, start, end = [], [], 0, 0
    for sentence in document.sentences:
        sentences.append(sentence)
        end += len(sentence)
        if end - start >= size or end == words:
            clusters = [
                [(first - start, last - start) for first, last in spans if start <= first < end]
                for spans in document.clusters
            ]
            parts.append(Document(document.corpus, sentences, clusters))
            sentences, start = [], end
    return parts


def main() -> None:
    parser = argument_parser(__doc__, "documents", epochs=8)
    parser.add_argument("novels", type=Path, help="the folder `original` of LitBank's repository")
    arguments = parser.parse_args()
    data, work = arguments.data, arguments.work / "resolver-teacher"
    sample = slice(arguments.sample)

    def read(corpus: str, split: str) -> Data[Sentences, Clusters]:
        path = data / "coreference" / corpus / f"{split}.conll.gz"
        return TASK.read(path, split, ReadOptions(), None)

    def documents(split: str) -> list[Document]:
        return [
            Document(corpus, example.input, example.target)
            for corpus in CORPORA
            for example in read(corpus, split).examples[sample]
        ]

    set_seed(0)
    teacher = CoreferenceTeacher(read("litbank", "train"), documents("dev"), arguments.bf16)
    batches = [excerpt for document in documents("train") for excerpt in excerpts(document)]
    train(teacher, batches, arguments.epochs, work)

    fiction, others = task_text.fiction(data, arguments.novels), task_text.non_fiction(data)
    unlabelled = [Document("litbank", sentences, []) for sentences in fiction[sample]]
    unlabelled += [Document("ontogum", sentences, []) for sentences in others[sample]]
    label(teacher, unlabelled, work)


if __name__ == "__main__":
    main()
