"""Our form of the checks that Transformers applies to each of its models, over every class."""

import copy
from functools import partial
from inspect import signature

import pytest
import torch
from safetensors.torch import load_file
from torch import nn
from torch.testing import assert_close
from transformers import Trainer, TrainingArguments

from elmo_hf import ElmoForLanguageModeling, ElmoModel

from support.models import MODELS, labelled_inputs, random_model, unlabelled_inputs

pytestmark = pytest.mark.filterwarnings("ignore:.*gradient_checkpointing_.*able")

identical = partial(assert_close, rtol=0, atol=0)
close = partial(assert_close, rtol=1e-4, atol=1e-4)
WITH_A_LOSS = [name for name in MODELS if name != "encoder"]


@pytest.fixture(params=MODELS)
def name(request):
    return request.param


@pytest.fixture
def model(name):
    return MODELS[name]()


@pytest.fixture
def inputs(name):
    return unlabelled_inputs(name)


@pytest.fixture
def folder(model, tmp_path):
    model.save_pretrained(tmp_path / "saved")
    return tmp_path / "saved"


def gradients(model, inputs):
    torch.manual_seed(0)
    model.zero_grad()
    model(**inputs)[0].sum().backward()
    return {name: x.grad.clone() for name, x in model.named_parameters() if x.requires_grad}


def test_saving_twice_over_loses_nothing(model, inputs, folder):
    type(model).from_pretrained(folder).save_pretrained(folder)
    loaded, report = type(model).from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    assert not (loaded.training or (folder / "generation_config.json").exists())
    assert all(x.is_contiguous() for x in loaded.parameters())
    assert load_file(folder / "model.safetensors").keys() == model.state_dict().keys()
    identical(loaded.state_dict(), model.state_dict())
    close(dict(loaded(**inputs)), dict(model(**inputs)))


def test_shards_variants_subfolders_and_torchs_own_files_load(model, folder, tmp_path):
    load, weights = type(model).from_pretrained, model.state_dict()
    model.save_pretrained(tmp_path / "shards", max_shard_size=2000)
    assert len([*tmp_path.glob("shards/*.safetensors")]) > 1
    identical(load(tmp_path, subfolder="shards").state_dict(), weights)
    model.save_pretrained(tmp_path / "variant", variant="own")
    identical(load(tmp_path / "variant", variant="own").state_dict(), weights)
    (folder / "model.safetensors").unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    identical(load(folder).state_dict(), weights)


def test_a_state_dict_can_stand_for_the_folder(model):
    loaded = type(model).from_pretrained(
        pretrained_model_name_or_path=None, config=model.config, state_dict=model.state_dict()
    )
    identical(loaded.state_dict(), model.state_dict())


def test_missing_weights_start_as_those_of_a_new_model(model):
    built = type(model)(model.config)
    loaded = type(model).from_pretrained(None, config=model.config, state_dict={})
    if model.has_head:
        built.set_gain(1)
        loaded.set_gain(1)
    for (key, x), y in zip(built.state_dict().items(), loaded.state_dict().values(), strict=True):
        if x.unique().numel() == 1 or key == "softmax.bias":
            identical(y, x)
        else:
            assert 0.1 < y.abs().mean() / x.abs().mean() < 10, key


@pytest.mark.parametrize("name", WITH_A_LOSS)
def test_the_base_model_loads_under_each_class_and_only_the_rest_is_missing(model, tmp_path):
    assert type(model.base_model) is ElmoModel
    assert model.base_model.config is model.config
    model.base_model.save_pretrained(tmp_path)
    loaded, report = type(model).from_pretrained(tmp_path, output_loading_info=True)
    own = {key for key in model.state_dict() if not key.startswith("elmo.")}
    assert set(report["missing_keys"]) == own
    identical(loaded.elmo.bilm.state_dict(), model.elmo.bilm.state_dict())


@pytest.mark.parametrize("name", ["default tagger", "linear tagger", "classifier"])
def test_another_number_of_labels_is_an_error_unless_it_is_allowed(model, folder):
    load = partial(type(model).from_pretrained, folder, num_labels=42)
    with pytest.raises(RuntimeError, match="ignore_mismatched_sizes"):
        load()
    before, after = model.head.state_dict(), load(ignore_mismatched_sizes=True).head.state_dict()
    assert len(after["output.bias"]) == 42
    changed = {key for key in before if not before[key].equal(after[key])}
    assert changed == {"output.weight", "output.bias"}


def test_tied_weights_are_saved_once_and_tied_again(tmp_path):
    model = random_model(ElmoForLanguageModeling, word_embedding_size=6, tie_word_embeddings=True)
    model.save_pretrained(tmp_path)
    loaded, report = ElmoForLanguageModeling.from_pretrained(tmp_path, output_loading_info=True)
    assert len(load_file(tmp_path / "model.safetensors")) == len(model.state_dict()) - 1
    assert not any(report.values())
    assert loaded.softmax.weight is loaded.get_input_embeddings().weight
    identical(loaded.state_dict(), model.state_dict())


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_it_loads_and_runs_in_half_precision(model, name, folder, dtype):
    loaded = type(model).from_pretrained(folder, dtype=dtype)
    assert {x.dtype for x in loaded.parameters()} == {dtype}
    with torch.backends.mkldnn.flags(enabled=False):
        assert loaded(**labelled_inputs(name))[0].isfinite().all()


def test_it_can_be_built_on_the_meta_device(model):
    with torch.device("meta"):
        built = type(model)(model.config)
    assert all(x.is_meta for x in built.state_dict().values())
    held = [x for module in built.modules() for x in vars(module).values()]
    assert not any(isinstance(x, torch.Tensor) for x in held)


def test_it_runs_with_its_weights_left_on_disk(model, name, folder, tmp_path):
    places = {"device_map": {"": "disk"}, "offload_folder": tmp_path / "offloaded"}
    loaded, inputs = type(model).from_pretrained(folder, **places), labelled_inputs(name)
    assert all(x.is_meta for x in loaded.parameters())
    close(dict(loaded(**inputs)), dict(model(**inputs)))


def test_a_new_head_can_be_put_on_weights_that_are_left_on_disk(model_folder, tmp_path):
    cls, inputs = type(MODELS["default tagger"]()), unlabelled_inputs("encoder")
    places = {"device_map": {"elmo": "disk", "classifier": "cpu"}, "offload_folder": tmp_path}
    offloaded, plain = (
        cls.from_pretrained(model_folder, **places),
        cls.from_pretrained(model_folder),
    )
    close(offloaded.elmo(**inputs)[0], plain.elmo(**inputs)[0])


def test_two_calls_give_the_same(model, inputs):
    identical(dict(model(**inputs)), dict(model(**inputs)))


@pytest.mark.parametrize(
    "name", [name for name in MODELS if name != "tagger" and "resolver" not in name]
)
def test_a_row_gives_alone_what_it_gives_in_a_batch(model, inputs):
    together = model(**inputs)[0]
    for row in range(len(together)):
        length = inputs["attention_mask"][row].sum()
        [alone] = model(**{key: x[row : row + 1, :length] for key, x in inputs.items()})[0]
        close(alone, together[row, : len(alone)])


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("prepare", [labelled_inputs, unlabelled_inputs])
def test_a_tuple_holds_what_the_output_does(model, name, prepare, hidden):
    call = partial(model, **prepare(name), output_hidden_states=hidden)
    expected = call().to_tuple()
    identical(call(return_dict=False), expected)
    model.config.return_dict = False
    identical(call(), expected)


def test_hidden_states_are_given_for_the_argument_or_the_config(model, name, inputs):
    assert model(**inputs).hidden_states is None
    layers = model(**inputs, output_hidden_states=True).hidden_states
    assert [x.shape for x in layers] == [(*inputs["input_ids"].shape, model.config.hidden_size)] * 3
    assert all(x[inputs["attention_mask"].bool()].any(1).all() for x in layers)
    model.config.output_hidden_states = True
    identical(model(**labelled_inputs(name)).hidden_states, layers)


def test_the_main_input_comes_first(model):
    assert next(iter(signature(model.forward).parameters)) == model.main_input_name


def test_the_input_embeddings_can_be_read_and_replaced(model, inputs):
    old, before = model.get_input_embeddings(), model(**inputs, output_hidden_states=True)
    new = nn.Embedding(*old.weight.shape)
    model.set_input_embeddings(new)
    assert (type(old), model.get_input_embeddings()) == (nn.Embedding, new)
    after = model(**inputs, output_hidden_states=True)
    assert not after.hidden_states[0].allclose(before.hidden_states[0])
    assert model.get_output_embeddings() is None


@pytest.mark.parametrize("size", [None, 3, 1000])
def test_resizing_the_embeddings_is_harmless(model, size):
    before = copy.deepcopy(model)
    assert model.resize_token_embeddings(size, pad_to_multiple_of=8) is model.get_input_embeddings()
    identical(model.state_dict(), before.state_dict())
    assert model.config.to_dict() == before.config.to_dict()


@pytest.mark.parametrize("reentrant", [False, True])
def test_every_weight_has_a_gradient_with_checkpointing_or_without(name, reentrant):
    model, inputs = MODELS[name](freeze_bilm=False).train(), labelled_inputs(name)
    expected = gradients(model, inputs)
    model.gradient_checkpointing_enable({"use_reentrant": reentrant})
    model.enable_input_require_grads()
    assert model.is_gradient_checkpointing
    close(gradients(model, inputs), expected)
    model.gradient_checkpointing_disable()
    assert not model.is_gradient_checkpointing


@pytest.mark.parametrize("name", WITH_A_LOSS)
def test_trainer_fits_one_batch_counts_its_words_and_evaluates(name, tmp_path):
    model, inputs = MODELS[name](), labelled_inputs(name)
    settings = TrainingArguments(
        tmp_path,
        max_steps=15,
        learning_rate=0.03 if name == "language model" else 1e-3,
        include_num_input_tokens_seen="all",
        save_strategy="no",
        use_cpu=True,
    )
    trainer = Trainer(model, settings, lambda _: inputs, range(4), range(4))
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < 0.9 * before
    assert trainer.state.num_input_tokens_seen == 15 * inputs["input_ids"].numel()


@pytest.mark.filterwarnings("error:Using a target size")
@pytest.mark.parametrize(
    ("problem", "labels"),
    [
        ("single_label_classification", torch.tensor([0, 1, 1, 0])),
        ("multi_label_classification", torch.eye(2).repeat(2, 1)),
        ("regression", torch.arange(4.0)),
        ("regression", torch.arange(8.0).view(4, 2)),
    ],
)
def test_every_problem_type_has_a_loss(problem, labels):
    size = 1 if problem == "regression" and labels.ndim == 1 else 2
    model = MODELS["classifier"](problem_type=problem, num_labels=size)
    found = gradients(model, {**unlabelled_inputs("classifier"), "labels": labels})
    assert found["score.output.bias"].all()
