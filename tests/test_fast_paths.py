"""Inference on a CPU takes other paths than training does. They must give the same numbers."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from helpers import SENTENCES, encode, random_model
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from elmo_hf import (
    ElmoModel,
    bilm,
    buffers,
    input_gates,
    lstm,
    lstm_inference,
    mkl,
    products,
    word_encoder,
)
from elmo_hf.packing import distinct_rows, merge_beginnings

MODEL = random_model(ElmoModel, cell_clip=0.6, projection_clip=0.4)
ALIKE = st.lists(
    st.lists(st.sampled_from(["a", "b", "é", "."]), max_size=6), min_size=1, max_size=9
)


@pytest.fixture(autouse=True, scope="module")
def small_work_counts_as_large(two_threads, each_library):
    with pytest.MonkeyPatch.context() as patch:
        for module, limits in {
            products: {"LARGE": 1, "ONEDNN_WORK": 1, "ONEDNN_COLUMNS": 20, "PACKED_USES": 3},
            mkl: {"FEW_ROWS": 1, "SOME_ROWS": 2, "NARROW": 2, "WIDE": 20}
            | {"STREAMS": 2, "STREAMED_ROWS": 2, "FLIPPED_ROWS": 3},
            bilm: {"LARGE": 1, "is_intel": products.is_intel},
            input_gates: {"MAX_HEIGHT": 3},
            word_encoder: {"WORDS_AT_ONCE": 3, "GROUP_SIZE": 2},
            buffers: {"MAPPED_BYTES": 200},
        }.items():
            for name, limit in limits.items():
                patch.setattr(module, name, limit)
        yield


@torch.no_grad()
def fast(model, sentences, **options):
    return model(**encode(sentences), output_hidden_states=True, **options)


def plain(model, sentences, **options):
    """A state keeps out the hand-written backward, and a gradient keeps out all else."""
    return model(**encode(sentences), output_hidden_states=True, output_state=True, **options)


@given(ALIKE)
def test_inference_equals_the_plain_recurrence(sentences):
    expected = plain(MODEL, sentences)
    assert_close(fast(MODEL, sentences).hidden_states, expected.hidden_states)
    carried = fast(MODEL, sentences, state=expected.state, output_state=True)
    assert_close(carried, plain(MODEL, sentences, state=expected.state))


def test_the_comparison_is_between_different_paths(monkeypatch, each_library):
    seen = set()

    def watch(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *x, **y: seen.add(name) or function(*x, **y))

    expected = {"run_in_place", "merge_beginnings", "map_on_halves", "pool_by_lookup"}
    shaped = "on_intel" if each_library == "intel" else "on_amd"
    if each_library == "native":
        expected |= {"FloatProduct", "advance_cell"}
    elif torch.backends.mkl.is_available():
        expected |= {shaped}
    expected |= {"multiply", "pack"} if each_library == "onednn" else set()
    watch(lstm, "run_in_place"), watch(products, shaped)
    watch(products, "multiply"), watch(products, "pack")
    watch(products, "FloatProduct"), watch(lstm_inference, "advance_cell")
    watch(bilm, "merge_beginnings"), watch(bilm, "map_on_halves")
    watch(word_encoder.WordEncoder, "pool_by_lookup")
    plain(MODEL, SENTENCES)
    assert not seen
    fast(MODEL, SENTENCES)
    assert seen == expected


@pytest.mark.parametrize("words", [3, bilm.LONE_WORDS])
def test_a_short_lone_sentence_is_read_both_ways_at_once_on_intel(words, monkeypatch, each_library):
    sentence, spread = [["a"] * words], []
    halves = bilm.map_on_halves
    monkeypatch.setattr(bilm, "map_on_halves", lambda f, x: spread.append(x) or halves(f, x))
    assert_close(fast(MODEL, sentence).hidden_states, plain(MODEL, sentence).hidden_states)
    directions = [items for items in spread if isinstance(items[0], int)]
    assert bool(directions) == (each_library == "intel" and words == 3)


@pytest.mark.parametrize(
    "options",
    [{"cell_clip": None, "projection_clip": None}, {"cell_size": 6}, {"activation": "tanh"}],
)
def test_so_it_does_for_other_architectures(options):
    model = random_model(ElmoModel, **options)
    assert_close(fast(model, SENTENCES).hidden_states, plain(model, SENTENCES).hidden_states)


def test_other_processors_get_the_default_product(monkeypatch):
    expected = fast(MODEL, SENTENCES)
    monkeypatch.setattr(torch.backends.mkl, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.openmp, "is_available", lambda: False)
    monkeypatch.setattr(products, "on_amd", None)
    monkeypatch.setattr(products, "on_intel", None)
    assert_close(fast(MODEL, SENTENCES), expected)


def test_any_change_of_the_weights_counts_at_once():
    model = copy.deepcopy(MODEL)
    before = fast(model, SENTENCES).last_hidden_state
    model.bilm.forward_layers[0].projection.weight.data[1] *= -1
    after = fast(pickle.loads(pickle.dumps(model)), SENTENCES).last_hidden_state
    assert not after.allclose(before, atol=1e-3)
    assert_close(fast(model, SENTENCES).last_hidden_state, after)


def test_a_hook_on_a_linear_layer_has_its_say():
    model = copy.deepcopy(MODEL)
    model.bilm.forward_layers[0].projection.register_forward_hook(lambda *x: 0 * x[2] + 0.125)
    assert (fast(model, [["a", "b"]]).hidden_states[1][..., :6] == 0.125).all()


@given(st.lists(st.text(min_size=1, max_size=60), min_size=1, max_size=9))
@torch.no_grad()
def test_looking_up_a_convolution_equals_multiplying(words):
    encoder, [ids] = MODEL.bilm.word_encoder, encode([words])["char_ids"]
    assert_close(encoder.pool_by_lookup(ids), encoder.pool(ids))


def test_a_hook_on_the_characters_sees_whole_words():
    model, seen = copy.deepcopy(MODEL), []
    model.get_input_embeddings().register_forward_hook(lambda *x: seen.append(x[2].ndim))
    fast(model, SENTENCES)
    assert set(seen) == {3}


def test_a_hook_on_a_layer_keeps_what_it_saw():
    model, seen = copy.deepcopy(MODEL), []
    top = model.bilm.forward_layers[1]
    top.register_forward_hook(lambda *x: seen.extend([x[2][0], x[2][0].clone()]))
    fast(model, SENTENCES)
    assert seen[0].equal(seen[1])


def test_a_given_state_is_left_alone():
    state = fast(MODEL, SENTENCES, output_state=True).state
    before = copy.deepcopy(state)
    fast(MODEL, SENTENCES, state=state)
    assert_close(state, before, atol=0, rtol=0)


def test_a_frozen_bilm_feeds_a_mix_that_learns():
    model, mixes = copy.deepcopy(MODEL), []
    for frozen in True, False:
        model.bilm.requires_grad_(not frozen)
        loss = model(**encode(SENTENCES)).last_hidden_state.square().sum()
        mixes.append(torch.autograd.grad(loss, model.scalar_mix.weights))
    assert_close(*mixes, atol=1e-4, rtol=1e-4)


def test_threads_share_one_model():
    batches = [SENTENCES[n % 3 :] * (1 + n % 4) for n in range(16)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda batch: fast(MODEL, batch), batches))
    assert_close(results, [fast(MODEL, batch) for batch in batches])


def test_sentences_share_rows_only_while_they_are_alike():
    # Packed, these are the sentences 0 1 2, 0 1 3 and 0 2.
    words, steps, places = merge_beginnings(torch.tensor([0, 0, 0, 1, 1, 2, 2, 3]), [3, 3, 2])
    assert (words.tolist(), steps.sizes) == ([0, 1, 2, 2, 3], [1, 2, 2])
    assert places.tolist() == [0, 0, 0, 1, 1, 2, 3, 4]


@given(st.lists(st.lists(st.sampled_from([0, 1, 256]), min_size=3, max_size=3), max_size=12))
def test_distinct_rows_are_distinct_and_rebuild_the_rest(rows):
    ids = torch.tensor(rows, dtype=torch.long).view(-1, 3)
    distinct, index = distinct_rows(ids)
    assert len(distinct) == len(set(map(tuple, rows)))
    assert distinct[index].equal(ids)


@pytest.mark.filterwarnings("ignore:.*(trace|Trace)")
@torch.no_grad()
def test_a_trace_records_the_product():
    highway, (first, second) = word_encoder.Highway(4), torch.randn(2, 3, 4)
    assert_close(torch.jit.trace(highway, first, check_trace=False)(second), highway(second))
