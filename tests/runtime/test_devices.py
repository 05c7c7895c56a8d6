"""What can be tried on one Linux CPU of GPUs, Macs and Windows."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils import backend_registration

import elmo_hf
from elmo_hf import set_engine
from elmo_hf.engines.cpu.native import best_build
from elmo_hf.model.bilm import BiLm
from elmo_hf.training import devices

from support.models import MODELS, SENTENCES, labelled_inputs


@pytest.mark.skipif(
    not hasattr(backend_registration, "_setup_privateuseone_for_python_backend")
    or torch.accelerator.is_available(),
    reason="this torch cannot add a device from Python",
)
def test_everything_runs_on_a_second_device():
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("device_cases.py")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast_is_close_and_trains(name, dtype):
    model, inputs = MODELS[name](), labelled_inputs(name)
    expected = model(**inputs)[0]
    with torch.autocast("cpu", dtype), torch.backends.mkldnn.flags(enabled=False):
        found = model(**inputs)[0]
    torch.testing.assert_close(found.float(), expected, atol=0.1, rtol=0.05)
    assert name == "encoder" or found.dtype == torch.float32
    found.sum().backward()
    assert all(x.grad.isfinite().all() for x in model.parameters() if x.grad is not None)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_cell_and_the_crf_stay_in_fp32(dtype):
    model, inputs = MODELS["encoder"]().to(dtype), labelled_inputs("encoder")
    state = model(**inputs, output_state=True).state
    assert (state.hidden.dtype, state.cell.dtype) == (dtype, torch.float32)
    assert model(**inputs, state=state).last_hidden_state.dtype == dtype
    output = MODELS["tagger"]().to(dtype)(**labelled_inputs("tagger"))
    assert output.loss.dtype == output.logits.dtype == torch.float32


@pytest.mark.parametrize("name", MODELS)
def test_a_replica_of_data_parallel_gives_the_same_gradients(name, monkeypatch):
    def broadcast(tensors, devices, detach=False):
        return [[x.clone() for x in tensors]]

    replicating = sys.modules["torch.nn.parallel.replicate"]
    monkeypatch.setattr(replicating, "_broadcast_coalesced_reshape", broadcast)
    gradients = []
    for replicated in False, True:
        model = MODELS[name]()
        runner = nn.parallel.replicate(model, [0])[0] if replicated else model
        assert bool(list(runner.parameters())) != replicated
        runner(**labelled_inputs(name))[0].sum().backward()
        gradients.append({key: x.grad for key, x in model.named_parameters() if x.grad is not None})
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_a_run_takes_one_of_two_gpus_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    with pytest.warns(UserWarning, match="one of 2 GPUs, cuda:1: `torchrun"):
        arguments = devices.training_arguments(tmp_path, torch.device("cuda:1"))
    assert (arguments.n_gpu, str(arguments.device)) == (1, "cuda:1")
    assert arguments.train_batch_size == arguments.per_device_train_batch_size
    monkeypatch.undo()
    assert devices.training_arguments(tmp_path, torch.device("cpu")).device.type == "cpu"


@pytest.mark.parametrize("name", ["cuda:0", "xpu"])
def test_a_job_asks_for_a_gpu_and_names_the_cpu_if_that_fails(name, model_folder, monkeypatch):
    backends = {"cuda:0": torch.cuda, "xpu": torch.xpu}
    if backends[name].is_available():
        pytest.skip("the error that names the device needs a machine without it")
    for key, backend in backends.items():
        monkeypatch.setattr(backend, "is_available", lambda key=key: key == name)
    with pytest.raises(ValueError, match=f"the device '{name}' is not available.*--device cpu"):
        elmo_hf.load(model_folder)


@pytest.mark.skipif(torch.accelerator.is_available(), reason="this machine has a GPU")
def test_mps_is_used_only_when_it_is_named(model_folder, monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert elmo_hf.load(model_folder).model.device.type == "cpu"
    with pytest.raises(ValueError, match="the device 'mps' is not available"):
        elmo_hf.load(model_folder, device="mps")


def fail_with(error, monkeypatch):
    def forward(*_, **__):
        raise type(error)(*error.args)

    monkeypatch.setattr(BiLm, "forward", forward)


@pytest.mark.parametrize(
    ("error", "what"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"), "out of memory"),
        (RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)"), "out of memory"),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling"), "out of memory"),
        (RuntimeError("CUDA error: no kernel image is available\nmore"), "cannot be used"),
    ],
)
def test_a_gpu_that_fails_is_named_with_the_way_out(
    error, what, tagger_folder, tmp_path, monkeypatch, cli
):
    fail_with(error, monkeypatch)
    cause, text = str(error).splitlines()[0], tmp_path / "text"
    text.write_text("Let's play\nball\n")
    with set_engine("reference"):  # as on a GPU
        printed = cli("embed", text, "--model", tagger_folder, "--output", f"{text}.h5", status=1)
        with pytest.raises(type(error), match="--device cpu"):
            elmo_hf.load(tagger_folder).embed(["Let's play"])
    with pytest.raises(type(error)) as raised:
        list(elmo_hf.load_tagger(tagger_folder).tag(["Let's play"]))
    for message in printed.err, str(raised.value):
        assert f"{what}: {cause}. " in message
        assert message.count("--device cpu") == 1


def test_any_other_error_is_left_as_it_is(tagger_folder, tmp_path, monkeypatch, cli):
    fail_with(RuntimeError("DefaultCPUAllocator: not enough memory"), monkeypatch)
    (tmp_path / "text").write_text("Let's play\n")
    with pytest.raises(RuntimeError, match=r"^Default.*memory$"):
        cli("tag", tmp_path / "text", "--model", tagger_folder)


def test_emulated_bf16_is_not_used(monkeypatch):
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation
    )
    assert not devices.has_fast_bf16(torch.device("cuda"))


def test_a_spawned_process_takes_an_embedder_and_a_tagger(model_folder, tagger_folder):
    embedder, tagger = elmo_hf.load(model_folder), elmo_hf.load_tagger(tagger_folder)
    expected = embedder.embed(SENTENCES)  # first, so that whatever use leaves behind is sent too
    rows = [
        (words, labels) for words, labels in zip(SENTENCES, tagger.label(SENTENCES), strict=True)
    ]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found = pool.apply(embedder.embed, [SENTENCES])
        assert pool.apply(elmo_hf.evaluate, [rows, tagger])["f1"] == 1
    np.testing.assert_allclose(np.hstack(found), np.hstack(expected), atol=1e-5)


ON_WINDOWS = """
import sys, elmo_hf_cli
for build in "avx2", "avx2_vnni", "avx512", "avx512_vnni":
    sys.modules[f"elmo_hf._kernels_{build}"] = None
for command in [
    "env",
    f"finetune tags --model {sys.argv[1]} --epochs 1 --output out",
    "tag tags --model out",
    "evaluate tags --model out",
    "embed tags --model out --output out.jsonl",
]:
    assert elmo_hf_cli.main(command.split()) == 0
"""


def test_the_commands_need_neither_utf_8_nor_the_kernels(model_folder, tmp_path):
    (tmp_path / "tags").write_text("寿司 B-食\nZoë O\n\nZoë O\n寿司 B-食\n\n" * 2, "utf-8")
    plain = {
        "PYTHONIOENCODING": "cp1252",
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
    }
    command = [sys.executable, "-c", ON_WINDOWS, model_folder]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | plain, capture_output=True)
    assert done.returncode == 0, done.stderr[-3000:]
    printed = done.stdout.decode()
    assert "寿司" in printed
    assert "engine: portable" in printed
    assert "C kernels" in printed
    assert "寿司" in (tmp_path / "out.jsonl").read_text("utf-8")


def test_env_names_the_engine_and_what_keeps_a_faster_one_out(cli):
    printed = cli("env").out
    assert f"torch: {torch.__version__}" in printed
    assert f"engine: {'cpu' if best_build() else 'portable'}" in printed
    assert "engine: reference, because" in cli("env", "--precision=bf16").out
