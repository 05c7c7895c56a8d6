"""This puts a head of your own on a frozen ELMo: a convolution that finds questions.

    python examples/own_head.py OUTPUT

`ElmoPreTrainedModel` freezes the biLM, starts the new weights, and saves and loads it all.
"""

import argparse
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoTokenizer, Trainer, TrainingArguments, set_seed
from transformers.modeling_outputs import SequenceClassifierOutput

from elmo_hf import BUNDLED_MODEL, ElmoConfig, ElmoModel, ElmoPreTrainedModel

FILTERS = 32


class ElmoWithConvolution(ElmoPreTrainedModel):
    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        self.elmo = ElmoModel(config)  # under this name, any saved ELMo loads into it
        self.convolution = nn.Conv1d(config.hidden_size, FILTERS, kernel_size=3, padding=1)
        self.classifier = nn.Linear(FILTERS, config.num_labels)
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,
        char_ids: Tensor,
        attention_mask: Tensor,
        labels: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        mix = self.elmo(input_ids, char_ids, attention_mask).last_hidden_state  # zero at padding
        responses = self.convolution(mix.mT).relu()  # (batch, filters, words)
        logits = self.classifier((responses * attention_mask[:, None]).amax(2))
        loss = None if labels is None else F.cross_entropy(logits, labels)
        return SequenceClassifierOutput(loss=loss, logits=logits)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output")
output = parser.parse_args().output

set_seed(0)
tokenizer = AutoTokenizer.from_pretrained(BUNDLED_MODEL)
model = ElmoWithConvolution.from_pretrained(BUNDLED_MODEL, id2label={0: "statement", 1: "question"})
rows = []
for who, verb, action in product(
    ["we", "they", "you", "the children"], ["can", "will", "should"], ["go", "wait here", "see it"]
):
    rows.append({**tokenizer(f"{who} {verb} {action}"), "labels": 0})
    rows.append({**tokenizer(f"{verb} {who} {action}"), "labels": 1})

# Plain new layers need about 1e-3. Only the package's own heads also learn at BERT's rates.
settings = TrainingArguments(output, learning_rate=1e-3, num_train_epochs=5, save_strategy="no")
trainer = Trainer(model, settings, train_dataset=rows, processing_class=tokenizer)
trainer.train()
trainer.save_model()

reloaded = ElmoWithConvolution.from_pretrained(output)
for text in "could she stay", "she could stay":
    with torch.no_grad():
        inputs = tokenizer(text, return_token_type_ids=False, return_tensors="pt")
        label = reloaded(**inputs).logits.argmax().item()
    print(f"{text}: {reloaded.config.id2label[label]}")
