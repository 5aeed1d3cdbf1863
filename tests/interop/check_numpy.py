"""Tests examples/pytorch on NumPy's arrays."""

import sys
import unittest

import collatz
import numpy as np
from steps import NUMBERS, STEPS


class OnNumpy(unittest.TestCase):
    def test_writes_a_view_in_place_and_nothing_beside_it(self) -> None:
        whole = np.array([27, *NUMBERS, 27])
        collatz.count_steps(whole[1:-1].reshape(10, 20, 5))
        self.assertEqual(whole.tolist(), [27, *STEPS, 27])

    def test_takes_a_scalar_and_an_empty_array(self) -> None:
        scalar = np.array(27)
        collatz.count_steps(scalar)
        self.assertEqual(scalar, 111)
        collatz.count_steps(np.zeros((3, 0), np.int64))

    def test_refuses_what_it_would_have_to_copy(self) -> None:
        numbers = np.array(NUMBERS)
        with self.assertRaisesRegex(ValueError, "not contiguous"):
            collatz.count_steps(numbers[::2])
        with self.assertRaisesRegex(ValueError, "i32"):
            collatz.count_steps(numbers.view(np.int32))
        with self.assertRaisesRegex(TypeError, "NumPy array"):
            collatz.count_steps(NUMBERS)
        numbers.flags.writeable = False
        with self.assertRaises(BufferError):
            collatz.count_steps(numbers)
        self.assertEqual(numbers.tolist(), NUMBERS)

    def test_lets_go_of_an_array_once_whether_or_not_it_is_refused(self) -> None:
        for dtype in (np.int64, np.float32, np.complex64):
            numbers = np.ones(4, dtype)
            references = sys.getrefcount(numbers)
            try:
                collatz.count_steps(numbers)
            except ValueError:
                self.assertIsNot(dtype, np.int64)
            self.assertEqual(sys.getrefcount(numbers), references)


if __name__ == "__main__":
    unittest.main()
