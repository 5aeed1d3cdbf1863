"""Runs examples/filter on a photograph, and compares its picture with SciPy's.

check_filter.py PROGRAM
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from write_cases import decode, photograph

with tempfile.TemporaryDirectory() as folder:
    photo, result = Path(folder, "cat.png"), Path(folder, "edges.png")
    photo.write_bytes(photograph("chelsea.png"))
    steps = ["--blur", "1.5", "--grey", "--edges", "--border", "mirror", "--blur", "0.8"]
    subprocess.run([sys.argv[1], photo, result, *steps], check=True)

    expected = ndimage.gaussian_filter(decode(photo.read_bytes()) / 1, (1.5, 1.5, 0), mode="mirror")
    expected = expected @ [0.299, 0.587, 0.114]
    expected = ndimage.generic_gradient_magnitude(expected, ndimage.sobel, mode="mirror")
    expected = ndimage.gaussian_filter(expected, 0.8, mode="mirror").clip(0, 255)
    np.testing.assert_allclose(np.asarray(Image.open(result)), expected, rtol=0, atol=0.501)

    refused = subprocess.run([sys.argv[1], photo, result, "--median", "0"], capture_output=True)
    assert refused.returncode == 1 and b"window size" in refused.stderr, refused
