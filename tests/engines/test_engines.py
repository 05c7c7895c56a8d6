"""Every engine against the reference, through public calls: values, gradients and manners."""

import copy
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import elmo_hf
from elmo_hf import ElmoForLanguageModeling, ElmoModel, ElmoTokenizer, set_engine

from support.models import (
    SENTENCES,
    TAGGER_TOKENIZER,
    VOCABULARY,
    encode,
    random_model,
    random_tagger,
)

pytestmark = pytest.mark.usefixtures("two_threads")

MODEL = random_model(ElmoModel, cell_clip=0.6, projection_clip=0.4)
WITH_TABLE = ElmoTokenizer(vocabulary=VOCABULARY, gives_vocab_ids=True)
ARCHITECTURES = {
    "standard": {},
    "no clips": {"cell_clip": None, "projection_clip": None},
    "tight clips": {"cell_clip": 0.4, "projection_clip": 0.1},
    "no lstm projection": {"cell_size": 6},
    "no word projection": {"projection_size": 10},
    "tanh, no highway": {"activation": "tanh", "num_highway_layers": 0},
    "three layers, no skip": {"num_hidden_layers": 3, "skip_connections": False},
    "layer norm": {"mix_layer_norm": True},
    "word table": {"word_embedding_size": 3},
    "word table alone": {"word_embedding_size": 3, "filters": []},
}
ALIKE = st.lists(  # so that sentences often begin or end alike
    st.lists(st.sampled_from(["a", "b", "é", "."]), max_size=6), min_size=1, max_size=9
)
WORDS = st.lists(st.lists(st.text(max_size=60), max_size=5), min_size=1, max_size=4)


def agree(compute, tolerance=1e-5):
    found = compute()
    with set_engine("reference"):
        assert_close(found, compute(), atol=tolerance, rtol=tolerance)


@torch.no_grad()
def infer(model, sentences, **options):
    return model(**encode(sentences, WITH_TABLE), output_hidden_states=True, **options)


def with_gradients(model, outputs):
    """The outputs, and each weight's gradient along a seeded direction."""
    torch.manual_seed(0)
    weights = [x for x in model.parameters() if x.requires_grad]
    directions = [torch.randn(x.shape) for x in outputs]
    return outputs, torch.autograd.grad(outputs, weights, directions)


def many_sentences(count):
    """With some common words and many rare ones, as in text."""
    chance = random.Random(0)
    words = [f"{n}" * (1 + n % 7) for n in range(3000)]
    often = [1 / (1 + rank) for rank in range(len(words))]
    return [[*chance.choices(words, often, k=chance.randrange(30)), "."] for _ in range(count)]


@given(ALIKE | WORDS)
def test_values_agree_fresh_and_with_carried_state(each_engine, sentences):
    state = infer(MODEL, sentences, output_state=True).state
    before = copy.deepcopy(state)
    agree(lambda: infer(MODEL, sentences))
    agree(lambda: infer(MODEL, sentences, state=state))
    agree(lambda: infer(MODEL, sentences, state=state, output_state=True))
    assert_close(state, before, atol=0, rtol=0)


@given(ALIKE)
def test_gradients_agree(each_engine, sentences):
    agree(lambda: with_gradients(MODEL, [MODEL(**encode(sentences)).last_hidden_state]), 1e-4)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_architecture_agrees(name, each_engine):
    model = random_model(ElmoModel, **ARCHITECTURES[name])
    inputs = encode(SENTENCES, WITH_TABLE, padding_side="left")

    def train(**options):
        output = model(**inputs, output_hidden_states=True, **options)
        return with_gradients(model, [output[0], *output.hidden_states, *(output.state or ())])

    agree(lambda: infer(model, SENTENCES))
    agree(lambda: infer(model, SENTENCES, output_state=True))
    agree(train, 1e-4)
    agree(lambda: train(output_state=True), 1e-4)


@pytest.mark.parametrize(
    "frozen", ["", "word_encoder", "forward_layers", "backward_layers.1.input"]
)
def test_gradients_agree_whatever_is_frozen(frozen, each_engine):
    model = copy.deepcopy(MODEL)
    model.bilm.get_submodule(frozen).requires_grad_(False)
    agree(lambda: with_gradients(model, [model(**encode(SENTENCES))[0]]), 1e-4)


@pytest.mark.parametrize("dropout", [0, 0.3])
def test_a_seed_gives_the_same_step_of_training(dropout, each_engine):
    language_model = random_model(ElmoForLanguageModeling, lm_dropout=dropout, num_sampled=4)
    tagger = random_tagger(freeze_bilm=False, classifier_dropout=dropout)
    tagged = encode(SENTENCES, TAGGER_TOKENIZER)

    def step(model, inputs):
        torch.manual_seed(1)
        return with_gradients(model, [model.train()(**inputs).loss])

    agree(lambda: step(language_model, encode(SENTENCES, return_labels=True)), 1e-4)
    agree(lambda: step(tagger, {**tagged, "labels": tagged["attention_mask"]}), 1e-4)


@pytest.mark.parametrize("count", [1, 12, 150])
def test_real_sizes_agree(count, each_engine):
    """Large enough for blocks of gates, groups of words, mapped buffers and tiled products."""
    model, sentences = (
        random_model(ElmoModel, cell_size=1024, projection_size=512),
        many_sentences(count),
    )
    agree(lambda: infer(model, sentences), 1e-4)


def test_gradients_agree_over_many_words(each_engine):
    inputs = encode(many_sentences(80))
    agree(lambda: with_gradients(MODEL, [MODEL(**inputs)[0].mean(1)]), 1e-4)


@cache
def embedded(engine, name, layers):
    """Every engine is compared with the reference, which is slow and so runs only once."""
    embedder = elmo_hf.Embedder(random_model(ElmoModel, **ARCHITECTURES[name]), WITH_TABLE)
    sentences = [*SENTENCES, *many_sentences(420), ["a"] * 600]
    with set_engine(engine):
        return [x.vectors for x in embedder.embed(sentences, layers)]


@pytest.mark.parametrize("layers", ["all", "top", "average", "mix"])
@pytest.mark.parametrize("name", ["standard", "layer norm", "word table"])
def test_embed_agrees(name, layers, each_engine):
    found, expected = (embedded(x, name, layers) for x in (each_engine, "reference"))
    assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_an_engine_does_not_run_the_reference(each_engine):
    """Or the tests above would compare it with itself."""

    def operators():
        with torch.profiler.profile() as profile:
            infer(MODEL, SENTENCES[:1])
            MODEL(**encode(SENTENCES))[0].sum().backward()
        return {event.name for event in profile.events()}

    for name, plain in [(each_engine, False), ("auto", False), ("reference", True)]:
        with set_engine(name):
            found = operators()
        # The plain highway has 1 - gate, and the plain LSTM has tanh.
        assert ("aten::rsub" in found, "aten::tanh" in found) == (plain, plain)
    MODEL.zero_grad()


def test_any_change_of_the_weights_counts_at_once(each_engine):
    model = copy.deepcopy(MODEL)
    before = infer(model, SENTENCES).last_hidden_state
    model.bilm.forward_layers[0].projection.weight.data[1] *= -1
    assert not infer(model, SENTENCES).last_hidden_state.allclose(before, atol=1e-3)
    agree(lambda: infer(model, SENTENCES))


def test_a_named_engine_says_why_it_cannot_serve(each_engine):
    hooked = copy.deepcopy(MODEL)
    hooked.bilm.word_encoder.convolutions[1].register_forward_hook(lambda *_: None)
    with pytest.raises(RuntimeError, match=rf"'{each_engine}'.*convolutions\.1 has a hook"):
        infer(hooked, SENTENCES)
    with pytest.raises(RuntimeError, match="float32"):
        infer(copy.deepcopy(MODEL).double(), SENTENCES)
    with pytest.raises(RuntimeError, match="autocast"), torch.autocast("cpu"):
        infer(MODEL, SENTENCES)
    with pytest.raises(ValueError, match="one of auto, reference, cpu, portable, not 'gpu'"):
        set_engine("gpu")


def test_threads_share_one_model_and_keep_their_number(each_engine):
    batches = [SENTENCES[n % 3 :] * (1 + n % 4) for n in range(32)]

    def in_a_new_thread(batch):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: (infer(MODEL, batch), torch.get_num_threads())).result()

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(in_a_new_thread, batches))
    assert_close(results, [(infer(MODEL, batch), 2) for batch in batches])


def test_a_thread_with_a_number_of_its_own_changes_no_other(each_engine):
    with ThreadPoolExecutor(1) as own, ThreadPoolExecutor(1) as later:
        own.submit(lambda: (torch.get_num_threads(), torch.set_num_threads(4))).result()
        torch.set_num_threads(2)
        own.submit(infer, MODEL, SENTENCES).result()
        assert [x.submit(torch.get_num_threads).result() for x in (own, later)] == [4, 2]


WITHOUT_KERNELS = """
import sys, threading, numpy, pytest, torch
for build in "avx2", "avx2_vnni", "avx512", "avx512_vnni":
    sys.modules[f"elmo_hf._kernels_{build}"] = None
import elmo_hf

with pytest.raises(RuntimeError, match="needs the C kernels"):
    elmo_hf.set_engine("cpu")
torch.set_num_threads(2)
texts, embedders = ["Let's play", "ball"], [elmo_hf.load(precision=x) for x in ("fp32", "int8")]
with elmo_hf.set_engine("portable"):
    expected = [numpy.hstack(x.embed(texts)) for x in embedders]

def after_the_main_thread():  # when no other may start
    threading.main_thread().join()
    found = [numpy.hstack(x.embed(texts)) for x in embedders]
    numpy.testing.assert_allclose(found, expected, atol=1e-5)
    print("agreed")

threading.Thread(target=after_the_main_thread).start()
"""


def test_without_the_c_kernels_the_portable_engine_serves_until_the_process_ends(tmp_path):
    command = [sys.executable, "-c", WITHOUT_KERNELS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.stdout == "agreed\n", done.stderr
