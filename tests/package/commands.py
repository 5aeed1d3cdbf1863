"""What the checks of this folder share."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def run(*command: str | Path, **environment: str) -> str:
    """Returns a command's output, or ends the test with it if the command fails."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    expect(result.returncode == 0, f"{shlex.join(words)} to succeed", result.stdout)
    return result.stdout


def expect(condition: bool, wanted: str, got: object) -> None:
    if not condition:
        sys.exit(f"expected {wanted}, got:\n{got}")
