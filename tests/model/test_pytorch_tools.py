"""PyTorch's own tools work on every submodule, as on any `nn.Module`."""

import copy
import pickle
from inspect import signature

import numpy as np
import pytest
import torch
from torch import nn
from torch.autograd import forward_ad
from torch.func import functional_call, grad, vmap
from torch.nn.utils import parametrize, prune
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

import elmo_hf
from elmo_hf import ElmoModel, set_engine

from support.models import SENTENCES, TAGGER, VOCABULARY, encode, random_model

pytestmark = pytest.mark.usefixtures("two_threads")

TOKENIZER = elmo_hf.ElmoTokenizer(
    vocabulary=VOCABULARY, gives_vocab_ids=True, feature_words=["play", "let"]
)
INPUTS = dict(encode(SENTENCES, TOKENIZER, padding_side="left"))
WORD_LABELS = (INPUTS["char_ids"][..., 1] % 5).masked_fill(INPUTS["attention_mask"] == 0, -100)
COMMON = {"word_embedding_size": 3, "freeze_bilm": False, "lm_dropout": 0, "classifier_dropout": 0}
KINDS = {  # the class, its options, and what it is called with besides
    "encoder": (ElmoModel, {"mix_layer_norm": True}, {}),
    "tagger": (elmo_hf.ElmoForTokenClassification, TAGGER, {"labels": WORD_LABELS}),
    "classifier": (
        elmo_hf.ElmoForSequenceClassification,
        {},
        {"labels": torch.tensor([0, 1, 1, 0]), "token_type_ids": (WORD_LABELS > 2).long()},
    ),
    "language model": (elmo_hf.ElmoForLanguageModeling, {}, {"labels": WORD_LABELS}),
    "sampled": (elmo_hf.ElmoForLanguageModeling, {"num_sampled": 4}, {"labels": WORD_LABELS}),
}
TRACEABLE = ["encoder", "tagger", "classifier", "language model"]  # sampling reads its own draws


def make(kind, **changes):
    cls, options, more = KINDS[kind]
    return random_model(cls, **COMMON | options | changes).train(kind == "sampled"), INPUTS | more


def make_small(kind, **changes):
    """Tracing takes time for each layer and word. The encoder's case covers a second LSTM layer."""
    sizes = {"num_hidden_layers": 2 if kind == "encoder" else 1, "task_lstm_layers": 1}
    model, inputs = make(kind, **sizes | changes)
    return model, {name: x[:, -4:].clone() if x.ndim > 1 else x for name, x in inputs.items()}


def loss(model, inputs):
    torch.manual_seed(0)
    return model(**inputs)[0].sin().sum()


def gradients(model, inputs):
    weights = {name: x for name, x in model.named_parameters() if x.requires_grad}
    return dict(
        zip(weights, torch.autograd.grad(loss(model, inputs), [*weights.values()]), strict=True)
    )


def callable_modules(model):
    return [name for name, x in model.named_modules() if not isinstance(x, nn.ModuleList)]


def trained_weights(model):
    return [name.rpartition(".")[::2] for name, x in model.named_parameters() if x.requires_grad]


class Double(nn.Module):
    def forward(self, x):
        return 2 * x


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("register", ["register_forward_hook", "register_forward_pre_hook"])
@pytest.mark.parametrize("learning", [False, True])
def test_a_hook_on_any_one_module_is_called(kind, register, learning):
    (model, inputs), called = make(kind), []
    for name in callable_modules(model):
        add = getattr(model.get_submodule(name), register)
        with add(lambda *_, name=name: called.append(name)), torch.set_grad_enabled(learning):
            loss(model, inputs)
        assert name in called


@pytest.mark.filterwarnings("ignore:Full backward hook is firing")
@pytest.mark.parametrize("kind", KINDS)
def test_a_backward_hook_on_any_one_module_is_called(kind):
    (model, inputs), called = make(kind), []
    expected = gradients(model, inputs)
    for name in callable_modules(model):
        module = model.get_submodule(name)
        unused = "softmax" in dict(model.named_children()) and "scalar_mix" in name
        if not (unused or isinstance(module, elmo_hf.ElmoPreTrainedModel)):  # which give no tuple
            with module.register_full_backward_hook(lambda *_, name=name: called.append(name)):
                assert_close(gradients(model, inputs), expected, atol=1e-4, rtol=1e-4)
            assert name in called


def test_a_hook_for_all_modules_is_called():
    (model, inputs), called = make("encoder"), set()
    with nn.modules.module.register_module_forward_hook(lambda x, *_: called.add(x)):
        loss(model, inputs)
    assert called == set(map(model.get_submodule, callable_modules(model)))


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_what_a_hook_returns_counts_in_embed_too(precision, model_folder):
    embedder, doubled = elmo_hf.load(model_folder, precision=precision), elmo_hf.load(model_folder)
    embedder.model.bilm.word_encoder.convolutions[1].register_forward_hook(lambda *x: 2 * x[2])
    for weight in doubled.model.bilm.word_encoder.convolutions[1].parameters():
        weight.data *= 2
    assert_close(*(np.hstack(x.embed(SENTENCES)) for x in (embedder, doubled)))


@pytest.mark.parametrize("name", ["", "scalar_mix", "bilm"])
def test_embed_calls_a_hook_at_any_level(name, model_folder):
    embedder, called = elmo_hf.load(model_folder), []
    embedder.model.get_submodule(name).register_forward_hook(lambda *_: called.append(name))
    embedder.embed(SENTENCES)
    assert called


@pytest.mark.parametrize("kind", KINDS)
def test_any_weight_can_be_parametrised(kind):
    model, inputs = make(kind)
    for path, name in trained_weights(model):
        wrapped, doubled = copy.deepcopy(model), copy.deepcopy(model)
        parametrize.register_parametrization(wrapped.get_submodule(path), name, Double())
        doubled.get_submodule(path).get_parameter(name).data *= 2
        with torch.no_grad():
            assert_close(loss(wrapped, inputs), loss(doubled, inputs), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_any_weight_can_be_pruned_and_trained_on(kind):
    model, inputs = make(kind)
    for path, name in trained_weights(model):
        pruned = copy.deepcopy(model)
        module = prune.l1_unstructured(pruned.get_submodule(path), name, 0.4)
        gradients(pruned, inputs)
        module.get_parameter(f"{name}_orig").data += 0.1  # as an optimiser would
        masked = loss(pruned, inputs)
        masked.backward()
        prune.remove(module, name)
        assert_close(masked, loss(pruned, inputs), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("path", "other"),
    [
        ("word_encoder.activation", nn.GELU()),
        ("word_encoder.convolutions.1", nn.Conv1d(3, 6, 3, dilation=2)),
        ("word_encoder.convolutions.1", nn.Conv1d(3, 6, 3, bias=False)),
        ("word_encoder.highways.0", nn.Linear(10, 10)),
        ("word_encoder.projection", nn.Sequential(nn.Linear(13, 2), nn.Linear(2, 6))),
        ("forward_layers.0.recurrent", nn.Linear(6, 48)),
        ("forward_layers.1.input", nn.Linear(6, 48, bias=False)),
        ("backward_layers.1.projection", nn.Linear(12, 6)),
    ],
)
@pytest.mark.parametrize("learning", [False, True])
def test_a_module_can_be_replaced(path, other, learning):
    model, inputs = make("encoder")
    model.bilm.set_submodule(path, other)
    with torch.set_grad_enabled(learning):
        found = model(**inputs)[0]
    with set_engine("reference"):
        assert_close(found, model(**inputs)[0], atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_a_method_can_be_replaced_on_one_module():
    model, inputs = make("encoder")
    model.bilm.forward_layers[0].step = lambda gates, hidden, cell: (hidden + 1, cell)
    assert model(**inputs, output_hidden_states=True).hidden_states[1][3, -1, 0] == 2


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_lora_trains_the_convolutions_and_merges(precision, model_folder):
    peft = pytest.importorskip("peft")
    embedder = elmo_hf.load(model_folder, precision=precision)
    before = np.hstack(embedder.embed(SENTENCES))
    targets = r".*\.(convolutions\.\d|characters|recurrent)"
    config = peft.LoraConfig(r=2, lora_alpha=2, init_lora_weights=False, target_modules=targets)
    torch.manual_seed(0)  # or the size of the adapter's weights would depend on the tests before
    model = peft.get_peft_model(embedder.model, config)
    assert all(x.any() for x in gradients(model, INPUTS).values())
    adapted = np.hstack(embedder.embed(SENTENCES))
    model.merge_and_unload()
    merged = np.hstack(embedder.embed(SENTENCES))
    assert np.abs(merged - adapted).mean() < {"fp32": 1e-6, "int8": 0.02}[precision]
    assert np.abs(merged - before).mean() > 0.1


@pytest.mark.parametrize("kind", KINDS)
def test_a_gradient_penalty_has_the_right_gradient(kind):
    def second(model, inputs):
        weights = [x for x in model.parameters() if x.requires_grad]
        first = torch.autograd.grad(loss(model, inputs), weights, create_graph=True)
        return torch.autograd.grad(sum(x.square().sum() for x in first), weights)

    model, inputs = make(kind, head_gain=1)  # a gain would multiply the rounding errors too
    found = second(model, inputs)
    with set_engine("reference"):
        assert_close(found, second(model, inputs), atol=1e-2, rtol=1e-3)


def test_second_derivatives_agree_with_differences():
    model, inputs = make("encoder")
    name = "bilm.forward_layers.0.input.bias"
    bias = model.double().get_parameter(name).detach().requires_grad_()

    def mix(bias):
        return functional_call(model, {name: bias}, (), inputs)[0]

    assert torch.autograd.gradgradcheck(mix, [bias], fast_mode=True)


def test_a_backward_pass_can_be_batched():
    model, inputs = make("encoder")
    weight, sums = model.bilm.word_encoder.projection.bias, model(**inputs)[0].sum((1, 2))

    def backward(direction, **options):
        return torch.autograd.grad(sums, weight, direction, retain_graph=True, **options)[0]

    expected = torch.stack([*map(backward, torch.eye(4))])
    assert_close(backward(torch.eye(4), is_grads_batched=True), expected, atol=1e-4, rtol=1e-4)
    assert_close(vmap(backward)(torch.eye(4)), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_func_grad_equals_autograd(kind):
    model, inputs = make(kind)
    expected = gradients(model, inputs)
    weights = {name: model.get_parameter(name).detach() for name in expected}
    found = grad(lambda x: loss(lambda **y: functional_call(model, x, (), y), inputs))(weights)
    assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("kind", TRACEABLE)
def test_vmap_gives_each_sentences_gradient(kind):
    model, inputs = make(kind, task_lstm_layers=0)  # torch's own LSTM has no rule for vmap
    inputs = {name: x[:, None] for name, x in inputs.items()}
    weights = {name: x.detach() for name, x in model.named_parameters() if x.requires_grad}

    def own_loss(weights, row):
        return functional_call(model, weights, (), row)[0].sin().sum()

    found = vmap(grad(own_loss), (None, 0))(weights, inputs)
    for row in 0, 2:
        expected = gradients(model, {name: x[row] for name, x in inputs.items()})
        assert_close({name: x[row] for name, x in found.items()}, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_a_tangent_passes_through_a_frozen_model():
    model, inputs = make("encoder")
    state = model.requires_grad_(False)(**inputs, output_state=True).state

    def total(cell):
        return loss(model, {**inputs, "state": state._replace(cell=cell)})

    with forward_ad.dual_level():
        found = forward_ad.unpack_dual(total(forward_ad.make_dual(state.cell, 0 * state.cell + 1)))
    assert_close(found.tangent, grad(total)(state.cell).sum(), atol=1e-4, rtol=1e-4)


def other_sentences(inputs):
    """Of the same shape, but with other words and lengths in each row."""
    return {name: x.roll(1, 0) for name, x in inputs.items()}


@pytest.mark.parametrize("kind", TRACEABLE)
@torch.no_grad()
def test_an_exported_program_serves_other_sentences(kind):
    model, inputs = make_small(kind)
    inputs = {name: x for name, x in inputs.items() if name in signature(model.forward).parameters}
    program, other = torch.export.export(model, (), inputs).module(), other_sentences(inputs)
    assert_close(dict(program(**other)), dict(model(**other)), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_an_exported_encoder_can_take_any_number_of_sentences():
    model, inputs = make_small("encoder")
    inputs = {name: inputs[name] for name in ("char_ids", "vocab_ids")}
    shapes = torch.export.ShapesCollection()
    for x in inputs.values():
        shapes[x] = {0: torch.export.Dim.AUTO}
    program = torch.export.export(model, (), inputs, dynamic_shapes=shapes).module()
    fewer = {name: x[1:] for name, x in inputs.items()}
    assert_close(program(**fewer)[0], model(**fewer)[0], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["encoder", "language model"])
def test_a_model_compiles_whole(kind):
    model, inputs = make_small(kind, num_hidden_layers=1)
    compiled = copy.deepcopy(model)
    compiled.compile(backend="aot_eager", fullgraph=True)
    for batch in inputs, other_sentences(inputs):
        assert_close(gradients(compiled, batch), gradients(model, batch), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["encoder", "tagger"])
@torch.no_grad()
def test_compiling_does_not_grow_with_the_length(kind):
    model, graphs = make(kind)[0], []
    torch.compiler.reset()
    compiled = torch.compile(model, backend=lambda graph, _: graphs.append(graph) or graph)

    def graphs_after(*lengths):
        for length in lengths:
            inputs = encode([["a"] * length, ["b"]], TOKENIZER)
            assert_close(compiled(**inputs)[0], model(**inputs)[0], atol=1e-4, rtol=1e-4)
        return len(graphs)

    assert 0 < graphs_after(30, 35) == graphs_after(40)
    assert max(len(x.graph.nodes) for x in graphs) < 400


@pytest.mark.filterwarnings("ignore:.*(trace|Trace)")
@torch.no_grad()
def test_a_trace_serves_other_sentences():
    model, ids = random_model(ElmoModel, return_dict=False), INPUTS["char_ids"]
    traced = torch.jit.trace(model, (ids[..., 0], ids), check_trace=False)
    assert_close(traced(ids[..., 0], ids.roll(1, 0)), model(char_ids=ids.roll(1, 0)))


@torch.no_grad()
def test_operations_can_be_counted():
    model, inputs = make("encoder")
    with FlopCounterMode(display=False) as counter:
        model(**inputs)
    assert {"aten.addmm", "aten.mm"} <= set(map(str, counter.get_flop_counts()["Global"]))


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_a_model_that_has_run_keeps_its_classes_and_can_be_copied(precision, model_folder):
    embedder = elmo_hf.load(model_folder, precision=precision)
    expected = np.hstack(embedder.embed(SENTENCES))
    fresh = ElmoModel(embedder.model.config)
    assert [*map(type, embedder.model.modules())] == [*map(type, fresh.modules())]
    for other in copy.deepcopy(embedder), pickle.loads(pickle.dumps(embedder)):
        np.testing.assert_array_equal(np.hstack(other.embed(SENTENCES)), expected)
