"""Checks that the library stays small enough to ship with a program.

Usage: check_size.py STRIP LIBRARY
"""

import sys
import tempfile
from pathlib import Path

from commands import expect, run

LIMIT = 15_000_000

with tempfile.TemporaryDirectory() as scratch:
    stripped = Path(scratch) / "stripped"
    run(sys.argv[1], "-o", stripped, sys.argv[2])
    size = stripped.stat().st_size
expect(size < LIMIT, f"under {LIMIT:,} bytes once stripped", f"{size:,}")
print(f"{size:,} bytes once stripped")
