#!/usr/bin/env python3
"""Measures how much longer <weft/weft.hpp> takes to compile than the standard headers it includes.

Times are the least CPU time of several rounds. With --kernels it measures instead how long each
compiler takes over long kernels, once. Exits with 1 if a time is over its budget.
"""

import argparse
import re
import resource
import subprocess
import sys
from pathlib import Path

import kernel_times

INCLUDE = Path(__file__).resolve().parent.parent / "include"
BUDGET = 0.5


def include(*headers: str) -> str:
    return "".join(f"#include <{header}>\n" for header in headers)


def headers_of(command: list[str], header: str) -> tuple[list[str], list[str]]:
    """Returns the public headers that `header` reaches, innermost first, and the standard ones."""
    text = subprocess.check_output([*command, "-E", "-dI"], input=include(header), text=True)
    own: list[str] = []
    others: set[str] = set()
    current = Path()
    for line in text.splitlines():
        if marker := re.match(r'# \d+ "(.+)"( 2)?', line):
            if marker[2] and current.parent == INCLUDE / "weft":
                own.append(str(current.relative_to(INCLUDE)))
            current = Path(marker[1])
        elif current.is_relative_to(INCLUDE):
            others.update(re.findall(r"^#include <(?!weft/)(.+)>", line))
    return own, sorted(others)


def seconds(command: list[str], sources: list[str], rounds: int) -> list[float]:
    """The sources take turns, so that a busy spell slows them alike."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def measure(source: str) -> float:
        before = spent()
        subprocess.run([*command, "-c", "-o", "/dev/null"], input=source, text=True, check=True)
        return spent() - before

    samples = [[measure(source) for source in sources] for _ in range(rounds)]
    return [min(times) for times in zip(*samples, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default="c++")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--each", action="store_true", help="also give what each header adds")
    parser.add_argument("--kernels", type=Path, metavar="BUILD", help="Weft's build folder")
    parser.add_argument("--only", default="", help="with --kernels, a pattern for their names")
    arguments = parser.parse_args()
    if arguments.kernels:
        tools = kernel_times.Tools(arguments.compiler, INCLUDE, arguments.kernels.resolve())
        return int(not kernel_times.report(tools, arguments.only))

    command = [arguments.compiler, "-std=c++20", "-O2", f"-I{INCLUDE}", "-x", "c++", "-"]
    own, standard = headers_of(command, "weft/weft.hpp")
    counts = range(len(own) + 1) if arguments.each else [0, len(own)]
    times = seconds(command, [include(*standard, *own[:n]) for n in counts], arguments.rounds)

    if arguments.each:
        for header, before, after in zip(own, times, times[1:], strict=False):
            print(f"{after - before:6.2f} s  {header}")
    extra = times[-1] - times[0]
    print(f"{times[0]:6.2f} s  the {len(standard)} standard headers")
    print(f"{times[-1]:6.2f} s  <weft/weft.hpp>: {extra:.2f} s more, of {BUDGET} s allowed")
    return int(extra > BUDGET)


if __name__ == "__main__":
    sys.exit(main())
