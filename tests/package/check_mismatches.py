"""Checks that each call in mismatches.cpp is refused with its own message and no other error.

Usage: check_mismatches.py COMPILER
"""

import re
import subprocess
import sys
from typing import NamedTuple

from commands import HERE, ROOT, expect

SOURCE = HERE / "mismatches.cpp"
INCLUDE = ROOT / "include"
MAX_LINES = 9


class Error(NamedTuple):
    line: int
    message: str
    text: str
    """All that the compiler says about it."""


def expected_messages() -> dict[int, str]:
    """Maps the line of each call to a part of its message."""
    lines = enumerate(SOURCE.read_text().splitlines(), start=1)
    return {n + 1: text.split("// refused: ")[1] for n, text in lines if "// refused: " in text}


def reported_errors(compiler: str) -> list[Error]:
    """Gives each error the outermost line of the source that led to it."""
    is_clang = "clang" in compiler
    command = [compiler, "-std=c++20", "-fsyntax-only", f"-I{INCLUDE}", str(SOURCE)]
    command += ["-ferror-limit=0", "-ftemplate-backtrace-limit=0"] if is_clang else []
    output = subprocess.run(command, capture_output=True, text=True, check=False).stderr

    # The chain of instantiations follows an error in clang and precedes it in g++.
    pieces = re.split(r"^(\S.*?: (?:fatal )?error: .*)$", output, flags=re.MULTILINE)
    chains = pieces[2::2] if is_clang else pieces[:-1:2]
    source = re.escape(str(SOURCE))
    place = rf"^{source}:(\d+):\d+: +(?:required from here|note: in instantiation|error)"
    errors = []
    for message, chain, notes in zip(pieces[1::2], chains, pieces[2::2], strict=True):
        lines = re.findall(place, f"{chain}\n{message}", re.MULTILINE)
        own = re.split(r"^In file included|^\S+: In ", notes, flags=re.MULTILINE)[0]
        errors.append(Error(int(["0", *lines][-1]), message, message + own.rstrip()))
    return errors


def launch_messages() -> list[str]:
    header = (INCLUDE / "weft/detail/mistakes.hpp").read_text()
    return re.findall(r'"(weft: [^"]+)"', re.sub(r'"\s+"', "", header))


def main() -> None:
    expected = expected_messages()
    reported = reported_errors(sys.argv[1])
    for line, part in expected.items():
        errors = [error.message for error in reported if error.line == line]
        expect(len(errors) == 1 and part in errors[0], f"only '{part}' for line {line}", errors)
    expect(len(reported) == len(expected), f"{len(expected)} errors", reported)

    for message in launch_messages():
        texts = [error.text for error in reported if message in error.message]
        expect(bool(texts), f"a call that gives '{message}'", reported)
        first = texts[0]
        is_brief = first.startswith(str(SOURCE)) and len(first.splitlines()) <= MAX_LINES
        expect(is_brief, "a few lines that start with the user's own", first)
    print(f"{len(expected)} mismatches refused")


if __name__ == "__main__":
    main()
