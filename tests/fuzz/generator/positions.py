"""Integers that follow from a thread's position, whose strides and ranges Weft works out."""

from .scope import Scope
from .tree import BOOL, I8, I16, I32, I64, U8, U16, U32, U64, Node, Scalar, expression, text

INDEX_TYPES = [I32, I32, U32, U64, I64]


def fenced(type: Scalar, template: str, *pieces: Node) -> Node:
    """An expression that bounds its pieces, so that none of them may take its place."""
    return expression(type, f"{type}(@)", Node(text(template, *pieces).parts, is_fence=True))


def small_uniform(scope: Scope, type: Scalar) -> Node:
    pair = scope.random.randrange(2)
    choices = [f"settings.offsets[{pair}]", f"settings.counts[{pair}]", scope.random.randrange(5)]
    return expression(type, f"{type}({scope.random.choice(choices)})")


def coordinate(scope: Scope, type: Scalar) -> Node:
    # The last are the counters of the loops around this code.
    name = scope.coordinates[-1] if scope.chance(0.3) else scope.random.choice(scope.coordinates)
    return expression(type, f"{type}({name})")


def affine(scope: Scope, type: Scalar) -> Node:
    """An index as programs write it. It is too small to overflow, but may be negative."""
    random = scope.random

    def term() -> Node:
        factor = random.choice(["", "", "", " * 2", " * 3", " / 2", " >> 2", " % 5"])
        return expression(type, f"(@{factor})", coordinate(scope, type))

    width = f"{type}(thread.width())"
    template = random.choice(
        [
            "@",
            "@ + @",
            f"{type}(thread.y()) * {width} + @",
            f"{type}(thread.x()) * {type}(settings.counts[0]) + @",
            f"{type}(thread.size()) - 1 - @",
        ]
    )
    terms = [
        coordinate(scope, type) if "size" in template else term()
        for _ in range(template.count("@"))
    ]
    total = expression(type, f"({template})", *terms)
    if scope.chance(0.5):
        return total
    return expression(type, f"(@ {random.choice('++++-')} @)", total, small_uniform(scope, type))


def uniform(scope: Scope, type: Scalar) -> Node:
    random = scope.random
    power = 1 << random.choice([4, 6, 7, 8, 15, 16, 31, 31, 32, 32, 63, 64])
    choices = [
        *[f"settings.edges[{random.randrange(3)}]"] * 3,
        f"{(power - random.randrange(100)) % (1 << 64):#x}",
        f"thread.width() - {random.randrange(20)}",
        f"settings.offsets[{random.randrange(2)}]",
        random.randrange(130),
    ]
    return expression(type, f"{type}({random.choice(choices)})")


def strided(scope: Scope, type: Scalar, depth: int) -> Node:
    """A number that mostly rises or falls by a fixed step along a row, and may wrap within it."""
    random = scope.random
    wrapping = f"u{max(type.bits, 32)}"

    def inner() -> Node:
        return strided(scope, type, depth - 1)

    def other() -> Node:
        return inner() if scope.chance(0.25) else uniform(scope, type)

    def apply(template: str, *pieces: Node) -> Node:
        return expression(type, f"{type}({template})", *pieces)

    def add(first: Node, second: Node) -> Node:
        operands = (first, second) if scope.chance(0.7) else (second, first)
        return apply(f"{wrapping}(@) {random.choice('++-')} {wrapping}(@)", *operands)

    if depth <= 0:
        if scope.walkers and scope.chance(0.5):
            return apply(random.choice(scope.walkers)[0])
        start = coordinate(scope, type)
        return add(start, uniform(scope, type)) if scope.chance(0.6) else start

    def scale() -> Node:
        factor = random.choice(
            [2, 3, 4, 8, 12, -1, -2, -4, 256, 1 << 13, 1 << 16, 1 << 28, 1 << 48]
        )
        return apply(f"{wrapping}(@) * {wrapping}({factor})", inner())

    def shift() -> Node:
        count = random.choice([1, 2, 3, 5, 6, 7, type.bits // 2, type.bits - 1])
        return apply(f"@ {random.choice(['<<', '>>', '>>'])} {count}", inner())

    def mask() -> Node:
        low = random.choice([0, 0, 1, 2, 5, 6])
        high = random.choice([7, 8, 10, 16, 31, 32, 63, 64])
        return apply(f"@ {random.choice('&&&&|^')} {type}({(1 << high) - (1 << low):#x})", inner())

    def divide() -> Node:
        if scope.chance(0.5):
            return apply(f"@ {random.choice('/%')} {random.choice([3, 37, 64, 100, -70])}", inner())
        return apply(f"{random.choice(['quotient', 'modulo'])}(@, @)", inner(), other())

    def convert() -> Node:
        source = random.choice([I32, U32, I32, U32, I64, U64, I16, U16, I8, U8])
        return apply("@", strided(scope, source, depth - 1))

    return scope.choose(
        [
            (3, lambda: add(inner(), other())),
            (2, scale),
            (2, shift),
            (2, mask),
            (0.5, lambda: apply(random.choice(["~@", f"{wrapping}(@) * 4 | 1"]), inner())),
            (2, lambda: apply(f"std::{random.choice(['min', 'max'])}(@, @)", inner(), other())),
            (2, divide),
            (4, convert),
            (2, lambda: apply("@ ? @ : @", border(scope, depth - 1), inner(), other())),
        ]
    )


def border(scope: Scope, depth: int) -> Node:
    """A condition on which most neighbouring threads agree."""
    if scope.chance(0.2):
        # All agree on this one, unless it reads a variable or a counter that differs.
        names = [name for name, _ in scope.walkers] + [scope.coordinates[-1], "settings.counts[0]"]
        return expression(
            BOOL, f"((u32({scope.random.choice(names)}) + @) % 3 == 0)", small_uniform(scope, U32)
        )
    type = scope.random.choice(INDEX_TYPES)
    operator = scope.random.choice(["<", "<=", ">", ">=", "==", "!="])
    right = strided(scope, type, 0) if scope.chance(0.25) else uniform(scope, type)
    return expression(BOOL, f"(@ {operator} @)", strided(scope, type, depth), right)
