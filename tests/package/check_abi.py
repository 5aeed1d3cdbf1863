"""Checks that the public headers refuse C++17, and a standard library that differs from Weft's.

Usage: check_abi.py COMPILER
"""

import re
import sys
import tempfile
from pathlib import Path

from commands import ROOT, expect, run

INCLUDE = ROOT / "include"
STANDARD_TYPES = re.compile(r"#include <(functional|iosfwd|memory|stdexcept|string|vector)>")


def reach(header: Path) -> set[Path]:
    """The header, and those of Weft's that it includes by any route."""
    found, pending = set(), [header]
    while pending:
        path = pending.pop()
        if path not in found:
            found.add(path)
            names = re.findall(r"#include <(weft/.*)>", path.read_text())
            pending += [INCLUDE / name for name in names]
    return found


def preprocess(*flags: str, fails: bool) -> str:
    command = [sys.argv[1], "-std=c++20", "-E", "-o", "/dev/null", f"-I{INCLUDE}", *flags]
    return run(*command, fails=fails)


whole = ["-xc++", str(INCLUDE / "weft/weft.hpp")]
preprocess("-D_GLIBCXX_DEBUG", *whole, fails=False)
output = preprocess("-D_GLIBCXX_USE_CXX11_ABI=0", *whole, fails=True)
expect("build without -D_GLIBCXX_USE_CXX11_ABI=0" in output, "the cure", output)

for header in ["weft", "launch", "parallel_for", "vec", "array"]:
    flags = ["-std=c++17", "-fsyntax-only", f"-I{INCLUDE}", f"-includeweft/{header}.hpp"]
    output = run(sys.argv[1], *flags, "-xc++", "/dev/null", fails=True)
    is_brief = output.count("error:") == 1 and len(output.splitlines()) < 10
    expect(is_brief and "build with -std=c++20" in output, "one error, with the cure", output)

check = INCLUDE / "weft/detail/abi.hpp"
with tempfile.TemporaryDirectory() as library:
    # This is all of libc++ that the check reads.
    Path(library, "version").write_text("#define _LIBCPP_VERSION 190000\n")
    output = preprocess("-nostdinc++", f"-I{library}", "-xc++", str(check), fails=True)
expect("build without -stdlib=libc++" in output, "the cure", output)
output = preprocess("-DWEFT_LIBCXX", "-xc++", str(check), fails=True)
expect("build with clang++ -stdlib=libc++" in output, "the cure", output)

dependent = [
    header
    for header in sorted((INCLUDE / "weft").rglob("*.hpp"))
    if "detail" not in header.relative_to(INCLUDE).parts
    and any(STANDARD_TYPES.search(path.read_text()) for path in reach(header))
]
expect(len(dependent) > 20, "many headers with standard types", dependent)
unchecked = [header.name for header in dependent if check not in reach(header)]
expect(not unchecked, "each of these to include <weft/detail/abi.hpp>", unchecked)
