import pytest
import torch
from helpers import tiny_config
from torch.testing import assert_close

from elmo_hf.lstm import Lstm
from elmo_hf.packing import Steps


@pytest.mark.parametrize("clips", [(None, None), (0.4, 0.1), (3, 3)])
@pytest.mark.parametrize("batch_sizes", [[1], [3, 3, 3], [4, 3, 3, 1, 1]])
def test_outputs_and_gradients_equal_autograd_through_the_plain_loop(clips, batch_sizes):
    torch.manual_seed(0)
    lstm = Lstm(tiny_config(cell_clip=clips[0], projection_clip=clips[1])).double()
    table = (2 * torch.randn(5, 6, dtype=torch.float64)).requires_grad_()
    index = torch.randint(5, [sum(batch_sizes)])
    zeros = tuple(table.new_zeros(batch_sizes[0], size) for size in (6, 12))
    fast, plain = (lstm(table, index, Steps(batch_sizes), state)[0] for state in (None, zeros))
    assert "TrainingRecurrence" in fast.grad_fn.name()
    assert "TrainingRecurrence" not in plain.grad_fn.name()
    assert_close(fast, plain)

    inputs, direction = [table, *lstm.parameters()], torch.randn_like(fast)
    assert_close(*(torch.autograd.grad(output, inputs, direction) for output in (fast, plain)))
