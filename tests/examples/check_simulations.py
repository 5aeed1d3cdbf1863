"""Runs the two simulations in examples/ for a short while, and checks their physics.

check_simulations.py RUN_TEST API LATTICE_BOLTZMANN MOLECULAR_DYNAMICS
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

SKIPPED = 77
RUN_TEST, API, LATTICE_BOLTZMANN, MOLECULAR_DYNAMICS = sys.argv[1:]


def simulate(program, steps):
    """Gives the fractional numbers that it prints, and its picture."""
    with tempfile.TemporaryDirectory() as folder:
        picture = Path(folder, "picture.png")
        command = [RUN_TEST, API, program, picture, str(steps)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode == SKIPPED or "need libvips" in result.stderr:
            print(result.stdout, result.stderr)
            sys.exit(SKIPPED)
        assert result.returncode == 0, result
        numbers = re.findall(r"-?\d+\.\d+", result.stdout.splitlines()[-1])
        return map(float, numbers), np.asarray(Image.open(picture)).astype(int)


def check_flow():
    (drag,), picture = simulate(LATTICE_BOLTZMANN, 1000)
    # A free cylinder has about 1.3. This one blocks a fifth of its channel, so the flow is faster.
    assert 1.3 < drag < 1.3 / 0.8**2, drag
    redness = picture[..., 0] - picture[..., 2]
    assert redness[77, 128] > 100 and redness[123, 128] < -100, "its two sides turn opposite ways"
    assert abs(redness[:, :60]).max() < 20, "the fluid upstream doesn't turn"


def check_gas():
    (before, after), picture = simulate(MOLECULAR_DYNAMICS, 1)
    # The atoms are cooled to 0.6, which is a kinetic energy of 0.9, and attract each other.
    assert 0 < before < 0.9 and abs(after - before) < 1e-3, (before, after)
    assert 0.3 < (picture.max(axis=2) > 20).mean() < 0.95, "atoms cover much of the box"


check_flow()
check_gas()
