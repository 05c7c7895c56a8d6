"""This module reads the head of an AllenNLP `crf_tagger`: features, BiLSTMs and a CRF."""

from torch.nn import functional as F

from elmo_hf.model.characters import numbered
from elmo_hf.model.label_schemes import allowed_transitions, as_iob2
from elmo_hf.model.modeling_elmo import ElmoForTokenClassification

from .allennlp_head import HeadReader
from .checkpoint import Checkpoint, Tensors
from .options import Options

_TRAINING_OPTIONS = """calculate_span_f1 constrain_crf_decoding constraint_type ddp_accelerator
    include_start_end_transitions initializer label_encoding regularizer top_k verbose_metrics"""


def add_tagger(result: Checkpoint, archive: Options, model: Options, tensors: Tensors) -> None:
    reader = HeadReader(result, archive, tensors, ElmoForTokenClassification)
    embedders, encoder = model.section("text_field_embedder"), model.section("encoder")
    namespace = model.get("label_namespace", str, "labels")
    dropout = model.get("dropout", int | float, 0)
    model.require("ignore_loss_on_o_tags", False, default=False)
    model.finish(_TRAINING_OPTIONS)

    columns = reader.features("text_field_embedder", embedders)
    layers, size = reader.lstms("encoder", "lstms", encoder, columns)
    labels = reader.entries(namespace)
    reader.affine("tag_projection_layer._module", "output", len(labels), 2 * size)
    _read_crf(reader, model, labels)
    reader.values.update(
        head="crf",
        classifier_dropout=dropout,
        task_lstm_layers=layers,
        task_lstm_size=size,
        id2label=dict(enumerate(map(as_iob2, labels))),  # for the pipeline
        label2id=numbered(labels),
    )
    reader.finish("AllenNLP crf_tagger")


def _read_crf(reader: HeadReader, model: Options, labels: list[str]) -> None:
    size, tensors = len(labels), reader.tensors
    transitions = F.pad(tensors.take("crf.transitions", (size, size)), (0, 1, 0, 1))
    if "crf.start_transitions" in tensors:
        transitions[-1, :-1] = tensors.take("crf.start_transitions", (size,))
        transitions[:-1, -1] = tensors.take("crf.end_transitions", (size,))
    reader.put("crf.transitions", transitions)

    # Their last two labels are the start and the end. We have one for both.
    mask = tensors.take("crf._constraint_mask", (size + 2, size + 2)).bool()
    allowed = mask[: size + 1, [*range(size), size + 1]]
    allowed[-1, -1] = True
    if not allowed.all() and allowed.tolist() != allowed_transitions(labels):
        raise model.error("label_encoding", "has constraints that are not implemented")
    reader.values["constrain_crf"] = not allowed.all()
