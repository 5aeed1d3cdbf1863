"""Reduces a kernel that fails to a small one that fails in the same way."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from pathlib import Path

from generator.kernel import Kernel
from generator.tree import BOOL, Node, Piece, expression, sequence
from toolchain import ROOT, Toolchain, case_source, file_source, run

Edits = dict[Node, Node]

# Starting the compilers costs more than a kernel does, so candidates are built together.
CANDIDATES_AT_ONCE = 12


def kind_of(complaint: str) -> str:
    """A failure's first telling line, without the numbers that shrinking changes."""
    line = re.search(
        r"wrong result|missed fault|false fault|(?:error:|exception|Assertion).{0,60}", complaint
    )
    return re.sub(r"(?:seed|candidate)_\d+|\d+", "", line[0]) if line else "crash"


@dataclass(frozen=True)
class Judge:
    """Says how each variant of a kernel fails, or None where it doesn't."""

    kernel: Kernel
    toolchain: Toolchain
    api: str
    folder: Path

    def __call__(self, sources: Sequence[str]) -> list[str | None]:
        names = [f"candidate_{number}" for number in range(len(sources))]
        cases = [case_source(n, self.kernel, s) for n, s in zip(names, sources, strict=True)]
        file = self.folder / "candidates.cpp"
        file.write_text(file_source(cases))
        if complaint := self.toolchain.translate(file):
            if len(sources) == 1:
                return ["weftc: " + kind_of(complaint)]
            return [self([source])[0] for source in sources]
        program = self.folder / "candidates"
        self.toolchain.link(self.toolchain.compile(file), program)
        return [self.outcome(program, name) for name in names]

    def outcome(self, program: Path, name: str) -> str | None:
        settings = ["WEFT_NUM_THREADS=1", f"WEFT_DEVICE={self.api}"]
        if self.api == "interpreter":
            settings = ["WEFT_DEVICE=cpu", "WEFT_CHECK=1"]
        command = ["any", "env", *settings, str(program), f"--gtest_filter=Random.{name}"]
        result = run(ROOT / "tests/harness/run-test", *command, timeout=60)
        return None if result.returncode == 0 else kind_of(result.stdout)


def nearest_inside(node: Node, wanted: Callable[[Node], bool]) -> Iterator[Node]:
    for child in node.children():
        if wanted(child):
            yield child
        elif not child.is_fence:
            yield from nearest_inside(child, wanted)


def loose_exits(node: Node) -> set[str]:
    """The kinds of exit in `node` that belong to a loop or switch around it."""
    own = " ".join(part for part in node.parts if isinstance(part, str))
    if re.search(r"\b(for|while) \(", own):
        return set()
    exits = set(re.findall(r"break|continue", own)).union(*map(loose_exits, node.children()))
    return exits - {"break"} if "switch (" in own else exits


def replacements(node: Node) -> Iterator[Node]:
    if node.is_statement:
        yield sequence([])
        if any(isinstance(part, str) for part in node.parts):
            for inner in nearest_inside(node, lambda child: child.is_statement):
                if not loose_exits(inner):
                    yield inner
    elif node.type == BOOL:
        yield from (expression(BOOL, "true"), expression(BOOL, "false"))
    elif node.type is not None:
        yield expression(node.type, f"{node.type}(1)")
        yield from nearest_inside(node, lambda child: child.type == node.type)


def has_all_labels(source: str) -> bool:
    return all(f"{label}:" in source for label in re.findall(r"goto (\w+);", source))


def apply(node: Node, edits: Edits) -> Node:
    if node in edits:
        return apply(edits[node], edits)
    parts: list[Piece] = [p if isinstance(p, str) else apply(p, edits) for p in node.parts]
    return replace(node, parts=tuple(parts))


def candidates(kernel: Kernel, edits: Edits) -> Iterator[tuple[Node, Node]]:
    """Yields the edits that shorten the kernel, largest pieces first, as `edits` grows."""
    for statements in (True, False):
        queue = deque([kernel.tree])
        while queue:
            node = queue.popleft()
            for simpler in replacements(node) if node.is_statement == statements else []:
                source = kernel.source(edits | {node: simpler})
                shorter = len(source) < len(kernel.source(edits))
                if node not in edits and shorter and has_all_labels(source):
                    yield node, simpler
            queue.extend(node.children())


def shrink_once(kernel: Kernel, fails: Callable[[Sequence[str]], list[bool]]) -> Edits:
    edits: Edits = {}
    pending = candidates(kernel, edits)
    while batch := list(islice(pending, CANDIDATES_AT_ONCE)):
        verdicts = fails([kernel.source(edits | {node: simpler}) for node, simpler in batch])
        good = list(compress(batch, verdicts))
        # Edits that each keep the failure usually keep it together.
        while len(good) > 1:
            source = kernel.source(edits | dict(reversed(good)))
            if has_all_labels(source) and fails([source])[0]:
                break
            good = good[: len(good) // 2]
        edits.update(reversed(good))
    return edits


def shrink(kernel: Kernel, judge: Callable[[Sequence[str]], list[str | None]]) -> Iterator[str]:
    """Yields ever shorter sources that fail as the kernel does."""
    (failure,) = judge([kernel.source()])
    if failure is None:
        raise SystemExit(f"seed {kernel.seed} does not fail")

    def fails(sources: Sequence[str]) -> list[bool]:
        return [outcome == failure for outcome in judge(sources)]

    yield f"// {failure}\n{kernel.source()}"
    while edits := shrink_once(kernel, fails):
        kernel = replace(kernel, tree=apply(kernel.tree, edits))
        yield f"// {failure}\n{kernel.source()}"
