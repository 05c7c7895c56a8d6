"""Fine-tune an ELMo for named entities with the stock Trainer.

python examples/finetune_ner.py MODEL DATA OUTPUT

DATA is a Universal NER folder with train.iob2, dev.iob2 and test.iob2.
"""

import argparse
from pathlib import Path

from seqeval.metrics import f1_score
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
    set_seed,
)

import elmo_hf  # noqa: F401  (registers ELMo with the Auto classes)

parser = argparse.ArgumentParser(description=__doc__)
for name in ("model", "data", "output"):
    parser.add_argument(name)
parser.add_argument("--epochs", type=float, default=3)
args = parser.parse_args()

TAGS = ["O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC"]
set_seed(0)
tokenizer = AutoTokenizer.from_pretrained(args.model)
model = AutoModelForTokenClassification.from_pretrained(
    args.model, id2label=dict(enumerate(TAGS)), label2id={tag: i for i, tag in enumerate(TAGS)}
)


def read(split: str) -> list[dict]:
    """A word is one position, so the tags need no alignment."""
    examples = []
    for block in Path(args.data, f"{split}.iob2").read_text("utf-8-sig").split("\n\n"):
        if rows := [line.split("\t") for line in block.split("\n") if line[:1].isdigit()]:
            inputs = tokenizer([row[1] for row in rows], is_split_into_words=True)
            examples.append({**inputs, "labels": [TAGS.index(row[2]) for row in rows]})
    return examples


def tags(ids, labels) -> list[list[str]]:
    return [[TAGS[i] for i in row[gold != -100]] for row, gold in zip(ids, labels, strict=True)]


def entity_f1(result) -> dict[str, float]:
    gold = result.label_ids
    return {"f1": f1_score(tags(gold, gold), tags(result.predictions.argmax(-1), gold))}


settings = TrainingArguments(
    args.output,
    num_train_epochs=args.epochs,
    learning_rate=1e-2,  # only the mix and the classifier learn
    per_device_train_batch_size=64,
    per_device_eval_batch_size=64,
    eval_strategy="epoch",
    save_strategy="no",
)
collator = DataCollatorForTokenClassification(tokenizer)
train, dev, test = read("train"), read("dev"), read("test")
trainer = Trainer(model, settings, collator, train, dev, tokenizer, compute_metrics=entity_f1)
before = {name: weight.clone() for name, weight in model.state_dict().items()}
trainer.train()
trainer.save_model()

result = trainer.predict(test)
print(f"Test entity F1: {result.metrics['test_f1']:.3f}")
print("Trained:", [name for name, now in model.state_dict().items() if not now.equal(before[name])])
print("Layer weights:", model.elmo.scalar_mix.weights.softmax(0).tolist())

reloaded = AutoModelForTokenClassification.from_pretrained(args.output)
again = Trainer(reloaded, settings, collator, eval_dataset=dev).predict(test)
assert (again.predictions.argmax(-1) == result.predictions.argmax(-1)).all()
print("The reloaded model predicts the same tags.")
