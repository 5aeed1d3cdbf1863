"""Weft reads the files that NumPy and safetensors write, and they read Weft's.

Usage: check_files.py PROGRAM, where PROGRAM is built from copy_files.cpp.
"""

import io
import itertools
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from cases import DTYPES
from numpy.typing import NDArray

SHAPES = [(), (5,), (2, 3, 4), (3, 0)]


def sample(name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    low = 0 if name.startswith("u") else -100
    values = np.random.default_rng(len(shape)).integers(low, 100, shape)
    return np.array(values > 0 if name == "bool" else values).astype(DTYPES[name])


def description(name: str, array: NDArray[Any]) -> str:
    return " ".join([name, str(array.shape), *(str(int(value)) for value in array.flat)])


class Files(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def copy(self, paths: list[Path]) -> list[str]:
        environment = {**os.environ, "WEFT_DEVICE": "cpu"}
        output = subprocess.check_output([sys.argv[1], *paths], env=environment, text=True)
        return output.splitlines()

    def assert_same(self, actual: NDArray[Any], expected: NDArray[Any]) -> None:
        self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
        self.assertEqual(actual.tobytes(), expected.tobytes())

    def test_npy(self) -> None:
        cases: list[tuple[Path, str, NDArray[Any]]] = []
        for name, shape, version, order, swapped in itertools.product(
            DTYPES, SHAPES, (1, 2, 3), "CF", (False, True)
        ):
            array = sample(name, shape)
            stored = array.copy(order="F" if order == "F" else "C")
            if swapped and name != "bf16":
                stored = stored.astype(stored.dtype.newbyteorder(">"))
            path = self.folder / f"{len(cases)}.npy"
            with path.open("wb") as file:
                np.lib.format.write_array(file, stored, version=(version, 0))
            cases.append((path, name, array))

        seen = self.copy([path for path, _, _ in cases])
        for line, (path, name, array) in zip(seen, cases, strict=True):
            self.assertEqual(line, description(name, array))
            copied = np.load(path.with_suffix(".copy.npy"))
            self.assert_same(copied.view(array.dtype) if name == "bf16" else copied, array)
            theirs = io.BytesIO()
            np.save(theirs, array)
            self.assertEqual(path.with_suffix(".copy.npy").read_bytes(), theirs.getvalue())

    def test_safetensors(self) -> None:
        arrays = {
            f"{name} {shape} é": sample(name, shape)
            for name, shape in itertools.product(DTYPES, SHAPES)
        }
        metadata = {"format": "np", 'a "quote"': "a\nline"}
        path = self.folder / "all.safetensors"
        safetensors.numpy.save_file(arrays, path, metadata)

        expected = [description(key.split()[0], arrays[key]) for key in sorted(arrays)]
        self.assertEqual(self.copy([path]), expected)
        with safetensors.safe_open(path.with_suffix(".copy.safetensors"), "np") as file:
            self.assertEqual(file.metadata(), metadata)
            self.assertCountEqual(file.keys(), arrays)
            for key, array in arrays.items():
                self.assert_same(file.get_tensor(key), array)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
