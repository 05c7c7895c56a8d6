"""The engines use torch's private names only here, so a change in torch is mended in one file."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch._C._functorch import is_legacy_batchedtensor
from torch.autograd import forward_ad
from torch.overrides import _get_current_function_mode_stack

HOOKS = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"
GLOBAL_HOOKS = [f"_global{hooks}" for hooks in HOOKS]
LIBRARY = torch._C.__file__  # through which its OpenMP and MKL can be reached


def is_transforming() -> bool:
    """Tell whether `torch.func` or forward-mode differentiation is under way."""
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def is_batched(gradient: Tensor) -> bool:
    return is_legacy_batchedtensor(gradient)


def has_active_mode() -> bool:
    """Tell whether a torch mode intercepts operations. A default device of "cpu" is harmless."""
    devices = (str(getattr(mode, "device", None)) for mode in _get_current_function_mode_stack())
    return torch._C._len_torch_dispatch_stack() > 0 or any(device != "cpu" for device in devices)


def has_global_hooks() -> bool:
    return any(map(vars(nn.modules.module).__getitem__, GLOBAL_HOOKS))


def hook_tables(module: nn.Module) -> list[dict[int, object]]:
    return [vars(module)[name] for name in HOOKS]


def member_tables(module: nn.Module) -> list[dict[str, object]]:
    """Return the dictionaries that hold a module's attributes, weights and children."""
    return [vars(module), vars(module)["_parameters"], vars(module)["_modules"]]


def is_replica(module: nn.Module) -> bool:
    """Tell whether `nn.DataParallel` made a module, whose weights are then not its parameters."""
    return getattr(module, "_is_replica", False)


def version_of(weight: Tensor) -> int:
    """Return a number that grows with each change in place that torch counts."""
    return 0 if weight.is_inference() else weight._version


def has_vnni() -> bool:
    return hasattr(torch.cpu, "_is_vnni_supported") and torch.cpu._is_vnni_supported()


def fbgemm_product(levels: Tensor, steps: Tensor) -> Callable[[Tensor, float, int], Tensor]:
    """Return fbgemm's product with the weights `levels * steps[:, None]`.

    The product takes floats, and the step and the zero level by which it rounds them to bytes.
    """
    zeros = torch.zeros(len(levels), dtype=torch.long)
    weight = torch._make_per_channel_quantized_tensor(levels, steps.double(), zeros, 0)
    packed = torch.ops.quantized.linear_prepack(weight, None)
    # `op` skips a search of the arguments in Python, which would slow a single sentence.
    kernel = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default.op
    return lambda x, step, zero: kernel(x, step, zero, packed)


def onednn_product(levels: Tensor, steps: Tensor) -> Callable[[Tensor, float, int], Tensor]:
    """Return oneDNN's product with the weights `levels * steps[:, None]`.

    The product takes bytes, and the step and the zero level by which they were rounded.
    """
    weight = torch.ops.onednn.qlinear_prepack(levels, None), steps, torch.zeros_like(steps).long()
    kernel = torch.ops.onednn.qlinear_pointwise.default
    plain_output = None, 1.0, 0, torch.float32, "none", list[float](), ""
    return lambda x, step, zero: kernel(x, step, zero, *weight, *plain_output)


def keep_the_loop() -> None:
    """Have `torch.compile` compile a loop's step and not unroll it, unless it needs one graph."""
    if torch.compiler.is_dynamo_compiling() and not _must_make_one_graph():
        torch._dynamo.graph_break()


@torch.compiler.assume_constant_result
def _must_make_one_graph() -> bool:
    return torch._dynamo.symbolic_convert.InstructionTranslator.current_tx().one_graph
