"""Checks that each launch in mismatches.cpp is refused with its own message and no other error.

Usage: check_mismatches.py COMPILER
"""

import re
import subprocess
import sys

from commands import HERE, ROOT, expect

SOURCE = HERE / "mismatches.cpp"
INCLUDE = ROOT / "include"


def expected_messages() -> dict[int, str]:
    """Maps the line of each launch to a part of its message."""
    lines = enumerate(SOURCE.read_text().splitlines(), start=1)
    return {n + 1: text.split("// refused: ")[1] for n, text in lines if "// refused: " in text}


def reported_messages(compiler: str) -> list[tuple[int, str]]:
    """Pairs each error with the outermost line of the source that led to it."""
    is_clang = "clang" in compiler
    command = [compiler, "-std=c++20", "-fsyntax-only", f"-I{INCLUDE}", str(SOURCE)]
    command += ["-ferror-limit=0", "-ftemplate-backtrace-limit=0"] if is_clang else []
    output = subprocess.run(command, capture_output=True, text=True, check=False).stderr

    # The chain of instantiations follows an error in clang and precedes it in g++.
    pieces = re.split(r"^\S.*?: (?:fatal )?error: (.*)$", output, flags=re.MULTILINE)
    chains = pieces[2::2] if is_clang else pieces[:-1:2]
    place = rf"^{re.escape(str(SOURCE))}:(\d+):\d+: +(?:required from here|note: in instantiation)"
    lines = [int(["0", *re.findall(place, chain, re.MULTILINE)][-1]) for chain in chains]
    return list(zip(lines, pieces[1::2], strict=True))


def declared_messages() -> list[str]:
    messages = []
    for name in ["binding", "launcher", "signature"]:
        header = (INCLUDE / f"weft/detail/{name}.hpp").read_text()
        messages += re.findall(r'"(weft: [^"]+)"', re.sub(r'"\s+"', "", header))
    return messages


def main() -> None:
    expected = expected_messages()
    reported = reported_messages(sys.argv[1])
    for line, part in expected.items():
        errors = [message for where, message in reported if where == line]
        expect(len(errors) == 1 and part in errors[0], f"only '{part}' for line {line}", errors)
    expect(len(reported) == len(expected), f"{len(expected)} errors", reported)

    silent = [text for text in declared_messages() if all(text not in e for _, e in reported)]
    expect(not silent, "a launch for every message", silent)
    print(f"{len(expected)} mismatches refused")


if __name__ == "__main__":
    main()
