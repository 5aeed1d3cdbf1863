"""What the checks of this folder share."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


def run(*command: str | Path, env: dict[str, str] | None = None, fails: bool = False) -> str:
    """Returns a command's output, or ends the test with it if the outcome is the wrong one."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    outcome = "fail" if fails else "succeed"
    expect((result.returncode != 0) == fails, f"{shlex.join(words)} to {outcome}", result.stdout)
    return result.stdout


def install_and_move(weft_build: Path, prefix: Path) -> None:
    first = prefix.with_name("first prefix")
    run("cmake", "--install", weft_build, "--prefix", first)
    first.rename(prefix)


def expect(condition: bool, wanted: str, got: object) -> None:
    if not condition:
        sys.exit(f"expected {wanted}, got:\n{got}")
