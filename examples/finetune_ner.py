"""This is Transformers' token-classification tutorial, with an ELMo's name in place of BERT's.

    python examples/finetune_ner.py MODEL DATA OUTPUT

MODEL is a folder, a Hub name or "bundled". DATA is a Universal NER folder with train.iob2, dev.iob2
and test.iob2. The model is loaded and trained by the very lines that BERT would need.
"""

import argparse
from pathlib import Path

from datasets import Dataset
from seqeval.metrics import f1_score
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
    set_seed,
)

import elmo_hf

TAGS = ["O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC"]

parser = argparse.ArgumentParser(description=__doc__)
for argument in ("model", "data", "output"):
    parser.add_argument(argument)
parser.add_argument("--epochs", type=float, default=3)
args = parser.parse_args()
name = elmo_hf.BUNDLED_MODEL if args.model == "bundled" else args.model


def read(split: str) -> Dataset:
    """A word is one position, so the tags need no alignment."""
    examples = []
    for block in Path(args.data, f"{split}.iob2").read_text("utf-8-sig").split("\n\n"):
        if rows := [line.split("\t") for line in block.split("\n") if line[:1].isdigit()]:
            inputs = tokenizer([row[1] for row in rows], is_split_into_words=True)
            examples.append({**inputs, "labels": [TAGS.index(row[2]) for row in rows]})
    return Dataset.from_list(examples)


def tags(ids, labels) -> list[list[str]]:
    return [[TAGS[i] for i in row[gold != -100]] for row, gold in zip(ids, labels, strict=True)]


def entity_f1(result) -> dict[str, float]:
    gold = result.label_ids
    return {"f1": f1_score(tags(gold, gold), tags(result.predictions.argmax(-1), gold))}


set_seed(0)
tokenizer = AutoTokenizer.from_pretrained(name)
model = AutoModelForTokenClassification.from_pretrained(
    name,
    id2label=dict(enumerate(TAGS)),
    label2id={tag: i for i, tag in enumerate(TAGS)},
)
settings = TrainingArguments(
    args.output,
    learning_rate=2e-5,
    weight_decay=0.01,
    num_train_epochs=args.epochs,
    per_device_train_batch_size=16,
    per_device_eval_batch_size=16,
    eval_strategy="epoch",
    save_strategy="epoch",
    save_total_limit=1,
    load_best_model_at_end=True,
    metric_for_best_model="f1",
)
collator = DataCollatorForTokenClassification(tokenizer)
train, dev, test = read("train"), read("dev"), read("test")
trainer = Trainer(
    model,
    settings,
    train_dataset=train,
    eval_dataset=dev,
    processing_class=tokenizer,
    data_collator=collator,
    compute_metrics=entity_f1,
)
trainer.train()
trainer.save_model()

result = trainer.predict(test)
print(f"Test entity F1: {result.metrics['test_f1']:.3f}")
print("Layer weights:", model.elmo.scalar_mix.shares().tolist())

reloaded = AutoModelForTokenClassification.from_pretrained(args.output)
checker = Trainer(reloaded, settings, collator, eval_dataset=dev, compute_metrics=entity_f1)
again = checker.predict(test)
assert (again.predictions.argmax(-1) == result.predictions.argmax(-1)).all()
print("The reloaded model predicts the same tags.")
