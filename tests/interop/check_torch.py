"""Tests examples/pytorch on PyTorch's CUDA tensors."""

import sys
import time
import unittest
from contextlib import AbstractContextManager, nullcontext
from unittest import mock

import collatz
from steps import NUMBERS, STEPS

try:
    import torch
except ImportError:
    print("skipped: PyTorch is not installed")
    sys.exit(77)


def keep_stream_busy() -> None:
    torch.cuda._sleep(300_000_000)


def on_the_wrong_stream() -> AbstractContextManager[object]:
    """Misleads the extension, to show that a test fails without the ordering."""
    return mock.patch("torch.cuda.current_stream", return_value=torch.cuda.Stream())


def sees_earlier_work(surroundings: AbstractContextManager[object]) -> bool:
    numbers = torch.tensor(NUMBERS, device="cuda")
    x = torch.ones_like(numbers)
    torch.cuda.synchronize()
    keep_stream_busy()
    x.copy_(numbers)
    with surroundings:
        collatz.count_steps(x)
    torch.cuda.synchronize()
    return bool(x.tolist() == STEPS)


def is_seen_by_later_work(surroundings: AbstractContextManager[object]) -> bool:
    x = torch.full((100_000_000,), 63_728_127, device="cuda")
    last = torch.zeros_like(x[-1:])
    torch.cuda.synchronize()
    with surroundings:
        collatz.count_steps(x)
    last.copy_(x[-1:])
    torch.cuda.synchronize()
    return bool(last.item() == 949)


class OnTorch(unittest.TestCase):
    def setUp(self) -> None:
        # Compiling or loading a kernel takes long enough to hide a race.
        collatz.count_steps(torch.ones(len(NUMBERS), dtype=torch.int64, device="cuda"))
        collatz.count_steps(torch.ones(100_000_000, dtype=torch.int64, device="cuda"))
        keep_stream_busy()
        torch.cuda.synchronize()

    def test_writes_a_view_in_place_on_either_device(self) -> None:
        for device in ("cuda", "cpu"):
            whole = torch.tensor([27, *NUMBERS, 27], device=device)
            collatz.count_steps(whole[1:-1].view(10, 100))
            self.assertEqual(whole.tolist(), [27, *STEPS, 27])

    def test_keeps_the_order_of_the_current_stream(self) -> None:
        for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
            for is_ordered in (sees_earlier_work, is_seen_by_later_work):
                with self.subTest(is_ordered.__name__, stream=stream), torch.cuda.stream(stream):
                    self.assertTrue(is_ordered(nullcontext()))
                    self.assertFalse(is_ordered(on_the_wrong_stream()))

    def test_returns_at_once_and_holds_the_tensor_only_until_the_kernel_ends(self) -> None:
        time.sleep(0.1)
        before = torch.cuda.memory_allocated()
        x = torch.tensor(NUMBERS, device="cuda")
        held = torch.cuda.memory_allocated()
        keep_stream_busy()
        collatz.count_steps(x)
        del x
        self.assertEqual(torch.cuda.memory_allocated(), held)
        self.assertFalse(torch.cuda.current_stream().query())
        torch.cuda.synchronize()
        deadline = time.monotonic() + 5
        while torch.cuda.memory_allocated() != before and time.monotonic() < deadline:
            time.sleep(0.001)
        self.assertEqual(torch.cuda.memory_allocated(), before)

    def test_autograd_refuses_a_tensor_that_was_written_since_it_was_saved(self) -> None:
        for device in ("cuda", "cpu"):
            x = torch.tensor([3, 6], device=device)
            weights = torch.ones(16, device=device, requires_grad=True)
            loss = weights.gather(0, x).sum()
            collatz.count_steps(x)
            with self.assertRaisesRegex(RuntimeError, "modified by an inplace operation"):
                loss.backward()

    def test_refuses_what_it_would_have_to_copy(self) -> None:
        x = torch.ones((4, 4), dtype=torch.int64, device="cuda")
        with self.assertRaisesRegex(ValueError, "not contiguous"):
            collatz.count_steps(x[:, 1:])
        with self.assertRaisesRegex(ValueError, "f32"):
            collatz.count_steps(x.float())


if __name__ == "__main__":
    if not torch.cuda.is_available():
        print("skipped: PyTorch sees no GPU")
        sys.exit(77)
    passed = unittest.main(exit=False).result.wasSuccessful()
    # Python must end cleanly with a tensor still lent.
    keep_stream_busy()
    collatz.count_steps(torch.tensor(NUMBERS).cuda(non_blocking=True))
    sys.exit(0 if passed else 1)
