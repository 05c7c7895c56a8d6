"""This is the table of tasks. The commands, the cards, the reference and the tests run over it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .options import Option
from .reading import QUESTION_OPTIONS, SENTENCE_OPTIONS, TEXT_OPTIONS

DEFAULT_TASK = "tagging"
HEAD_RATE = 6e-3  # which `create_optimizer` takes too
MARKED_FORMATS = ("text", "colour", "jsonl", "tsv", "csv", "html")


class Usage(NamedTuple):
    """A model's card says what the model is for, and shows this code."""

    noun: str
    gives: str
    pipeline: str | None  # of Transformers, if one runs the model
    imports: str  # from Transformers
    code: str  # which follows the loading of `tokenizer` from `name`
    tag: str | None = None  # without a pipeline, the task's name for a search of the Hub


class Form(NamedTuple):
    """A form holds the words on a task's tab in the demo."""

    title: str
    text: str  # what its input is called
    button: str


@dataclass(frozen=True, kw_only=True)
class TaskEntry:
    """An entry declares one task."""

    name: str  # also that of its folder in `elmo_hf/tasks/`
    implementation: str  # the class in that folder's `task.py`, with its formats and predictor
    loader: str  # the public function that loads its predictor
    usage: Usage

    # The first head is the default. Each has the options in which `finetune` differs from the
    # head's own defaults, which stand in `model/head_options.py` and suit a script for BERT.
    heads: Mapping[str, Mapping[str, object]]
    epochs: int  # unless the examples are few
    batch_size: int  # likewise
    learning_rate: float  # unless the steps are few
    data_options: Sequence[str]  # the keywords that bear on its labelled data
    record: Mapping[str, object]  # an example of its plain layout, which a refusal shows

    command: str
    purpose: str  # the command's help
    input: str  # what the command reads
    input_options: Sequence[Option]
    output_formats: Sequence[str]  # the first is the default
    bundled: str | None = None  # the name of its trained model in the package
    form: Form

    @property
    def noun(self) -> str:
        return self.usage.noun


_ENTRIES = [
    TaskEntry(
        name="tagging",
        implementation="Tagging",
        loader="load_tagger",
        usage=Usage(
            noun="tagger",
            gives="a label for each word",
            pipeline="token-classification",
            imports="AutoModelForTokenClassification",
            code="""\
model = AutoModelForTokenClassification.from_pretrained(name)
inputs = tokenizer("Ada Lovelace lived in London.", return_tensors="pt")
for word, label in zip(inputs.tokens(), model(**inputs).logits[0].argmax(1).tolist()):
    print(word, model.config.id2label[label])""",
        ),
        heads={"crf": {}, "bilstm": {"dropout": 0.3}, "linear": {}},
        epochs=10,
        batch_size=32,
        learning_rate=HEAD_RATE,
        data_options=(
            "word_column",
            "text_column",
            "label_column",
            "label_names",
            "scheme",
            "pretokenized",
        ),
        record={"words": ["Ada", "left", "Rome"], "labels": ["B-PER", "O", "B-LOC"]},
        command="tag",
        purpose="Find the named entities in texts.",
        input="raw text",
        input_options=TEXT_OPTIONS + SENTENCE_OPTIONS,
        output_formats=(*MARKED_FORMATS, "conll"),
        bundled="tagger",
        form=Form("Entities", "Text", "Tag"),
    ),
    TaskEntry(
        name="classification",
        implementation="Classifying",
        loader="load_classifier",
        usage=Usage(
            noun="classifier",
            gives="a text's class, labels or score",
            pipeline="text-classification",
            imports="AutoModelForSequenceClassification",
            code="""\
model = AutoModelForSequenceClassification.from_pretrained(name)
print(model(**tokenizer("Ada Lovelace lived in London.", return_tensors="pt")).logits)""",
        ),
        heads={"ensemble": {}, "attention": {}, "linear": {}},
        epochs=5,
        batch_size=32,
        learning_rate=3e-3,
        data_options=("text_column", "label_column", "label_names", "problem_type", "pretokenized"),
        record={"text": "What a fine film", "label": "good"},
        command="classify",
        purpose="Give texts or pairs their class, their labels or a score.",
        input="a text a line",
        input_options=TEXT_OPTIONS,
        output_formats=("tsv", "csv", "jsonl"),
        form=Form("Classes", "Text", "Classify"),
    ),
    TaskEntry(
        name="similarity",
        implementation="Similarity",
        loader="load_encoder",
        usage=Usage(
            noun="sentence encoder",
            gives="one unit vector for each text",
            pipeline=None,
            tag="sentence-similarity",
            imports="AutoModel",
            code="""\
model = AutoModel.from_pretrained(name)
texts = ["Ada Lovelace lived in London.", "Where was her home?"]
first, second = model(**tokenizer(texts, padding=True, return_tensors="pt")).pooler_output
print("Cosine:", (first @ second).item())""",
        ),
        heads={"pooler": {}},
        epochs=4,
        batch_size=64,
        learning_rate=3e-3,
        data_options=("text_column", "label_column", "pretokenized"),
        record={"text": "A man sings.", "text_pair": "A man is singing.", "score": 4.8},
        command="encode",
        purpose="Give each text one vector, which is near those of texts that mean the same.",
        input="a text a line",
        input_options=TEXT_OPTIONS,
        output_formats=("jsonl", "tsv", "csv"),
        form=Form("Similarity", "Text", "Compare"),
        bundled="sentences",
    ),
    TaskEntry(
        name="answering",
        implementation="Answering",
        loader="load_answerer",
        usage=Usage(
            noun="question answerer",
            gives="the span of a passage that answers a question",
            pipeline=None,  # Transformers 5 has dropped it
            tag="question-answering",
            imports="AutoModelForQuestionAnswering",
            code="""\
model = AutoModelForQuestionAnswering.from_pretrained(name)
inputs = tokenizer("Where did she live?", "Ada Lovelace lived in London.", return_tensors="pt")
output = model(**inputs)
print(inputs.tokens()[output.start_logits.argmax() : output.end_logits.argmax() + 1])""",
        ),
        heads={"matching": {}, "bidaf": {"dropout": 0.1, "lstm_size": 64}},
        epochs=2,
        batch_size=32,
        learning_rate=2e-3,
        data_options=("text_column", "label_column"),
        record={
            "question": "Who left?",
            "context": "Then Ada left.",
            "answers": {"text": ["Ada"], "answer_start": [5]},
        },
        command="answer",
        purpose="Find the answer to a question in a passage.",
        input="a passage",
        input_options=TEXT_OPTIONS + QUESTION_OPTIONS,
        output_formats=MARKED_FORMATS,
        bundled="answerer",
        form=Form("Answers", "Passage", "Answer"),
    ),
    TaskEntry(
        name="roles",
        implementation="SemanticRoles",
        loader="load_role_labeller",
        usage=Usage(
            noun="role labeller",
            gives="the predicates of a sentence and their semantic roles",
            pipeline=None,
            tag="semantic-role-labeling",
            imports="AutoModelForTokenClassification",
            code="""\
model = AutoModelForTokenClassification.from_pretrained(name)
inputs = tokenizer("Ada Lovelace lived in London.", return_tensors="pt")
inputs["token_type_ids"][0, 2] = 1  # the predicate. With 2 on every word, each predicate gets B-V
for word, label in zip(inputs.tokens(), model(**inputs).logits[0].argmax(1).tolist()):
    print(word, model.config.id2label[label])""",
        ),
        heads={"bilstm": {}},
        epochs=8,
        batch_size=64,
        learning_rate=4e-3,
        data_options=("word_column",),
        record={"words": ["Ada", "left", "Rome"], "frames": [["B-ARG0", "B-V", "B-ARG1"]]},
        command="roles",
        purpose="Find the predicates of each sentence, and their semantic roles.",
        input="raw text",
        input_options=TEXT_OPTIONS + SENTENCE_OPTIONS,
        output_formats=MARKED_FORMATS,
        bundled="roles",
        form=Form("Frames", "Sentences", "Find frames"),
    ),
    TaskEntry(
        name="coreference",
        implementation="Coreference",
        loader="load_resolver",
        usage=Usage(
            noun="coreference resolver",
            gives="the mentions of a document that refer to the same thing",
            pipeline=None,
            tag="coreference-resolution",
            imports="dynamic_module_utils",
            code="""\
model_class = elmo_hf.ElmoForCoreference  # or without that package, these two lines:
# find_class = dynamic_module_utils.get_class_from_dynamic_module
# model_class = find_class("modeling_elmo.ElmoForCoreference", name)
model = model_class.from_pretrained(name)
sentences = ["Ada Lovelace lived in London.", "She liked it."]
output = model(**tokenizer(sentences, padding=True, return_tensors="pt"))
print(output.spans, output.antecedent_logits.argmax(1))  # 0 for none, or so many mentions back""",
        ),
        heads={"pruning": {}, "spans": {}},
        epochs=15,
        batch_size=1,
        learning_rate=3e-3,
        data_options=("word_column",),
        record={"sentences": [["Ada", "left"], ["She", "ran"]], "clusters": [[[0, 0], [2, 2]]]},
        command="coreference",
        purpose="Find the mentions in a document that refer to the same thing.",
        input="a document",
        input_options=TEXT_OPTIONS + SENTENCE_OPTIONS,
        output_formats=(*MARKED_FORMATS, "resolved"),
        bundled="resolver",
        form=Form("Clusters", "Document", "Resolve"),
    ),
]
TASKS = {entry.name: entry for entry in _ENTRIES}
