"""Checks the shrinker against a made-up bug: any goto inside a switch."""

import re
from collections.abc import Sequence

from generator.kernel import generate
from shrink import has_all_labels, shrink


def has_bug(source: str) -> bool:
    return re.search(r"^( +)switch .*\n(\1 .*\n)*\1 +goto", source, re.MULTILINE) is not None


def judge(sources: Sequence[str]) -> list[str | None]:
    assert all(map(has_all_labels, sources)), "a candidate jumps to a label that it lacks"
    return ["bug" if has_bug(source) else None for source in sources]


kernel = next(k for k in map(generate, range(1000)) if has_bug(k.source()))
assert kernel.source() == generate(kernel.seed).source(), "a seed must always give one kernel"
first, *_, last = shrink(kernel, judge)
print(f"seed {kernel.seed} shrank from {len(first)} characters to:\n{last}")
assert has_bug(last)
assert last.count("goto") == 1 and last.count("switch") == 1
assert "mix(" not in last and "for (" not in last
