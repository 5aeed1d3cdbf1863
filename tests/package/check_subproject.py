"""Checks the build that a parent project plans for Weft, which would take minutes to carry out."""

import tempfile

from commands import HERE, expect, run

with tempfile.TemporaryDirectory() as build:
    run("cmake", "-G", "Ninja", "-S", HERE / "subproject", "-B", build)
    commands = run("ninja", "-C", build, "-t", "commands", "app").splitlines()

steps = [i for i, line in enumerate(commands) if "weftc " in line and "saxpy/main.cpp" in line]
expect(len(steps) == 1, "one run of weftc on the parent's source", steps)
earlier = commands[: steps[0]]
expect(any("/weftc " in line and " -o " in line for line in earlier), "weftc built first", earlier)
strict = [line for line in commands if "-Werror" in line]
expect(not strict, "no -Werror in a subproject", strict)
