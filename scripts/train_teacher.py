"""Fine-tune the Transformer that teaches the bundled tagger. A stopped run goes on where it was.

It reads a sample of every other NER training set once, and then English-EWT, whose guidelines are
the ones to follow, in two rounds. Each round keeps its best checkpoint on English-EWT's development
split, and the teacher is the average of the two.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from seqeval.metrics import f1_score
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    EvalPrediction,
    PreTrainedTokenizerBase,
    Trainer,
    TrainingArguments,
    set_seed,
)
from transformers.trainer_utils import get_last_checkpoint

from elmo_hf import read_labelled
from elmo_hf.io.atomic import staged

ENCODER = "FacebookAI/roberta-base"
OTHER_SETS = ["fewnerd", "docred", "crossner", "btc", "gum"]
LABELS = ["O", "B-LOC", "I-LOC", "B-ORG", "I-ORG", "B-PER", "I-PER"]
WNUT_TYPES = {"person": "PER", "location": "LOC", "group": "ORG", "corporation": "ORG"}
SAMPLED = 3  # one sentence in so many of the other sets is read, since all would take too long
MAX_PIECES = 128  # a few sentences are all addresses, and their whole batch would be padded

Sentence = tuple[list[str], list[str]]  # words and labels


class Stage(NamedTuple):
    epochs: int
    rate: float
    frozen_layers: int  # the lowest, which then need no backward pass


FIRST = Stage(1, 8e-5, frozen_layers=6)
SECOND = Stage(2, 3e-5, frozen_layers=3)
LAST = Stage(2, 4e-5, frozen_layers=0)


def sentences_of(path: Path) -> list[Sentence]:
    data = read_labelled(path)
    return list(zip(data.words, data.labels, strict=True))


def other_sets(folder: Path) -> list[Sentence]:
    paths = [folder / name / "train.conll.xz" for name in OTHER_SETS]
    sentences = [sentence for path in paths for sentence in sentences_of(path)]
    for words, labels in sentences_of(folder / "wnut17" / "train.conll"):
        sentences.append((words, [from_wnut(label) for label in labels]))
    return [sentence for sentence in sentences if not tags_a_handle(sentence)]


def from_wnut(label: str) -> str:
    kind = WNUT_TYPES.get(label[2:])
    return label[:2] + kind if kind else "O"


def tags_a_handle(sentence: Sentence) -> bool:
    """Tell whether a handle or a hashtag is labelled as a name, as only other guidelines do."""
    return any(word[0] in "@#" and label != "O" for word, label in zip(*sentence, strict=True))


def encode(sentences: list[Sentence], tokenizer: PreTrainedTokenizerBase) -> list[dict]:
    """Encode sentences for the Transformer. A word's label goes to its first piece."""
    rows = []
    for words, labels in sentences:
        encoded = tokenizer(words, is_split_into_words=True)
        targets = [-100] * len(encoded.input_ids)
        for index, label in enumerate(labels):
            if pieces := encoded.word_to_tokens(index):
                targets[pieces.start] = LABELS.index(label)
        rows.append({"input_ids": encoded.input_ids, "labels": targets})
    return [row for row in rows if len(row["labels"]) <= MAX_PIECES]


def entity_f1(result: EvalPrediction) -> dict[str, float]:
    names, scored = np.array(LABELS), result.label_ids != -100
    guesses = result.predictions.argmax(2)
    gold = [names[row[kept]].tolist() for row, kept in zip(result.label_ids, scored, strict=True)]
    found = [names[row[kept]].tolist() for row, kept in zip(guesses, scored, strict=True)]
    return {"f1": f1_score(gold, found)}


def train(
    start: str | Path,
    sentences: list[Sentence],
    dev: list[Sentence],
    output: Path,
    stage: Stage,
    bf16: bool,
) -> None:
    if (output / "model.safetensors").exists():  # this stage has finished
        return
    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(start, add_prefix_space=True)
    model = AutoModelForTokenClassification.from_pretrained(
        start,
        id2label=dict(enumerate(LABELS)),
        label2id={label: index for index, label in enumerate(LABELS)},
        attention_probs_dropout_prob=0.0,  # which is slow on a CPU
        attn_implementation="eager",  # the fused kernel's backward pass is slow there too
    )
    model.base_model.embeddings.requires_grad_(False)
    model.base_model.encoder.layer[: stage.frozen_layers].requires_grad_(False)
    arguments = TrainingArguments(
        str(output),
        num_train_epochs=stage.epochs,
        per_device_train_batch_size=32,
        train_sampling_strategy="group_by_length",
        learning_rate=stage.rate,
        warmup_steps=50,
        weight_decay=0.01,
        eval_strategy="steps",
        eval_steps=0.25,
        save_steps=0.25,
        save_total_limit=1,
        load_best_model_at_end=stage.epochs > 1,
        metric_for_best_model="f1",
        logging_steps=50,
        report_to="none",
        bf16=bf16,
        use_cpu=not torch.cuda.is_available(),
    )
    trainer = Trainer(
        model,
        arguments,
        data_collator=DataCollatorForTokenClassification(tokenizer),
        train_dataset=encode(sentences, tokenizer),
        eval_dataset=encode(dev, tokenizer),
        processing_class=tokenizer,
        compute_metrics=entity_f1,
    )
    output.mkdir(parents=True, exist_ok=True)
    trainer.train(resume_from_checkpoint=get_last_checkpoint(str(output)))
    trainer.save_model()


def save_the_average(folders: list[Path], output: Path, bf16: bool) -> None:
    """Average two points of one training. They err differently, so the mean beats either."""
    if output.exists():
        return
    model, other = map(AutoModelForTokenClassification.from_pretrained, folders)
    for own, theirs in zip(model.parameters(), other.parameters(), strict=True):
        own.data.lerp_(theirs.data, 0.5)
    with staged(output) as partial:
        model.to(torch.bfloat16 if bf16 else torch.float32).save_pretrained(partial)
        AutoTokenizer.from_pretrained(folders[0]).save_pretrained(partial)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the NER sets")
    parser.add_argument("work", type=Path, help="the teacher is saved in WORK/teacher")
    parser.add_argument("--bf16", action="store_true", help="use bfloat16, if the hardware has it")
    arguments = parser.parse_args()
    data, work, bf16 = arguments.data, arguments.work, arguments.bf16
    ewt, dev = (sentences_of(data / "uner-ewt" / f"{split}.iob2") for split in ("train", "dev"))
    train(ENCODER, other_sets(data)[::SAMPLED], dev, work / "other-sets", FIRST, bf16)
    train(work / "other-sets", ewt, dev, work / "ewt", SECOND, bf16)
    train(work / "ewt", ewt, dev, work / "ewt-again", LAST, bf16)
    save_the_average([work / "ewt", work / "ewt-again"], work / "teacher", bf16)


if __name__ == "__main__":
    main()
