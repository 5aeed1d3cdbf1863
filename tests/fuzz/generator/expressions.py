"""Expressions without side effects that are defined for all values of their operands."""

from collections.abc import Sequence

from .positions import border, strided
from .scope import Place, Scope
from .tree import BOOL, F32, I32, I64, U32, U64, Node, Piece, Scalar, expression, joined, text


def value(scope: Scope, type: Scalar, depth: int) -> Node:
    if type == BOOL:
        return condition(scope, depth)
    if depth <= 0:
        return literal(scope, type) if scope.chance(0.2) else read(scope, type, 0)

    def operand() -> Node:
        return value(scope, type, depth - 1)

    def select() -> Node:
        return expression(type, "(@ ? @ : @)", condition(scope, depth - 1), operand(), operand())

    has_strides = bool(scope.coordinates) and not type.real and type.bits <= 64
    arithmetic = real_arithmetic if type.real else integer_arithmetic
    return scope.choose(
        [
            (8, lambda: arithmetic(scope, type, depth)),
            (3, lambda: read(scope, type, depth - 1)),
            (2, lambda: convert(scope, value(scope, scope.unit.any_type(), depth - 1), type)),
            (0.3, lambda: convert(scope, condition(scope, depth - 1), type)),
            (1, select),
            (1, lambda: pure_call(scope, type, depth)),
            (6 * has_strides, lambda: strided(scope, type, depth)),
        ]
    )


def literal(scope: Scope, type: Scalar) -> Node:
    random = scope.random
    if type.real:
        return expression(type, f"{type}({random.choice([-1, 1]) * random.randint(1, 999) / 10})")
    power = 1 << random.randrange(type.bits)
    top = 1 << (type.bits - 1)
    number = random.choice(
        [random.randrange(10), random.getrandbits(type.bits), power, power - 1, -power, top, -1]
    ) % (1 << type.bits)
    if number >> 64:
        return expression(type, f"{type}(u128({number >> 64:#x}) << 64 | {number % (1 << 64):#x})")
    return expression(type, f"{type}({number:#x})")


def index(scope: Scope, count: int, depth: int) -> Node:
    if scope.chance(0.3):
        return text(str(scope.random.randrange(count)))
    return text(f"@ % {count}", value(scope, U32, depth) if depth >= 0 else plain(scope, U32))


def spell(scope: Scope, path: Sequence[str | int], depth: int) -> Node:
    return Node(tuple(p if isinstance(p, str) else index(scope, p, depth) for p in path))


def load(scope: Scope, place: Place, depth: int) -> Node:
    # Braces keep `u32(a[i])` from being read as a declaration, and a bit-field from being bound.
    template = "@" if len(place.path) == 1 else f"{place.type}{{@}}"
    return expression(place.type, template, spell(scope, place.path, depth))


def plain(scope: Scope, type: Scalar) -> Node:
    """Reads a variable that needs no index."""
    place = scope.random.choice([place for place in scope.places if len(place.path) == 1])
    return convert(scope, load(scope, place, 0), type)


def read(scope: Scope, type: Scalar, depth: int) -> Node:
    if "variant" in scope.has and scope.chance(0.06):
        return convert(scope, expression(U64, "variant.value()"), type)
    alike = [place for place in scope.places if place.type == type]
    place = scope.random.choice(alike if alike and scope.chance(0.6) else scope.places)
    return convert(scope, load(scope, place, depth - 1), type)


def convert(scope: Scope, node: Node, type: Scalar) -> Node:
    assert node.type is not None
    if node.type == type:
        return node
    if type.real:
        return expression(type, f"tame({type}(@))", node)
    if node.type.real and scope.chance(0.5):
        return expression(type, f"{type}(bits(@))", node)
    if node.type.real:
        return expression(type, f"{type}({scope.random.choice([I32, I64])}(@))", node)
    return expression(type, f"{type}(@)", node)


def integer_arithmetic(scope: Scope, type: Scalar, depth: int) -> Node | None:
    random = scope.random
    unsigned = f"u{type.bits}"
    wrapping = f"u{max(type.bits, 32)}"

    def apply(template: str) -> Node:
        operands = [value(scope, type, depth - 1) for _ in range(template.count("@"))]
        return expression(type, f"{type}({template})", *operands)

    def exact() -> Node:
        """Signed arithmetic that can't overflow, which the compiler is free to rearrange."""
        narrow, wide = random.choice([("i8", I32), ("i16", I32), ("u8", I32), ("i32", I64)])
        return apply(f"{wide}({narrow}(@)) {random.choice('+-*')} {narrow}(@)")

    def shift() -> Node:
        count = random.choice([f"(u32(@) % {type.bits})", str(random.randrange(type.bits))])
        return apply(f"@ {random.choice(['<<', '>>'])} {count}")

    def divide() -> Node | None:
        if type.bits == 128 and not scope.afford(130):
            return None
        if scope.chance(0.5):
            divisor = random.choice([2, 3, 7, 10, 16, 100] + ([-2, -5] if type.signed else []))
            return apply(f"@ {random.choice('/%')} {divisor}")
        return apply(f"{random.choice(['quotient', 'modulo'])}(@, @)")

    def library() -> Node | None:
        if type.bits == 128:
            return None
        count = random.choice(["popcount", "countl_zero", "countr_zero", "countr_one"])
        templates = [
            f"std::{count}({unsigned}(@))",
            f"std::{random.choice(['rotl', 'rotr'])}({unsigned}(@), u8(@))",
            f"__builtin_bswap{max(type.bits, 16)}(@)",
            f"{random.choice(['saturating_add', 'saturating_subtract', 'checked_multiply'])}(@, @)",
            "multiply_high(@, @)",
        ]
        return apply(random.choice(templates))

    return scope.choose(
        [
            (6, lambda: apply(f"{wrapping}(@) {random.choice('++--*')} {wrapping}(@)")),
            (3, lambda: apply(f"@ {random.choice('&|^^')} @")),
            (1, lambda: apply(random.choice(["~@", f"-{wrapping}(@)", "magnitude(@)"]))),
            (1, lambda: apply(f"std::{random.choice(['min', 'max'])}(@, @)")),
            (1, exact),
            (3, shift),
            (2, divide),
            (1.5, library),
        ]
    )


def real_arithmetic(scope: Scope, type: Scalar, depth: int) -> Node:
    first, second = scope.random.choice("+-*"), scope.random.choice("+-*")
    suffix = "F" if type == F32 else ""
    template = scope.random.choice(
        [f"@ {first} @", f"@ {first} @ {second} @", f"-@ {first} @", f"@ * 0.1{suffix} + @"]
    )
    if "indices" in scope.unit.features and scope.chance(0.3):
        exact = [
            "ceil(@)",
            "fabs(@)",
            "floor(@)",
            "rint(@)",
            "trunc(@)",
            "fmin(@, @)",
            "fmax(@, @)",
        ]
        template = "__builtin_" + scope.random.choice(exact).replace("(", suffix.lower() + "(")
    operands = [value(scope, type, depth - 1) for _ in range(template.count("@"))]
    return expression(type, f"tame({template})", *operands)


def pure_call(scope: Scope, type: Scalar, depth: int) -> Node | None:
    helpers = [helper for helper in scope.unit.helpers if not helper.passed]
    if not helpers:
        return None
    helper = scope.random.choice(helpers)
    if not scope.afford(helper.iterations):
        return None
    arguments = joined(value(scope, scalar, depth - 1) for scalar in helper.scalars)
    return convert(scope, expression(helper.result, f"{helper.name}(@)", arguments), type)


def condition(scope: Scope, depth: int) -> Node:
    random = scope.random

    def boolean(template: str, *pieces: Piece) -> Node:
        return expression(BOOL, f"({template})", *pieces)

    def compare() -> Node:
        type = scope.unit.any_type()
        operator = random.choice(["<", "<=", ">", ">=", "<", ">", "==", "!="])
        return boolean(f"@ {operator} @", value(scope, type, depth), value(scope, type, 0))

    def test_bits() -> Node:
        test = random.choice(["& 1) != 0", "& 6) == 2", "% 3) == 0", "& 0x30) != 0"])
        return boolean(f"(@ {test}", value(scope, U32, depth))

    def combine() -> Node | None:
        if depth <= 0:
            return None
        template = random.choice(["@ && @", "@ || @", "@ != @", "!@ && @"])
        return boolean(template, condition(scope, depth - 1), condition(scope, depth - 1))

    def compare_pointers() -> Node | None:
        if "reader" not in scope.has:
            return None
        return boolean(f"pointer {random.choice(['==', '!='])} @", window(scope, writable=False))

    return scope.choose(
        [
            (5, compare),
            (3, test_bits),
            (3, combine),
            (0.5, compare_pointers),
            (12 * bool(scope.coordinates), lambda: border(scope, depth)),
        ]
    )


def window(scope: Scope, writable: bool, depth: int = 1) -> Node:
    """A pointer to four words that may lie in any kind of memory."""
    if depth > 0 and scope.chance(0.4):
        template = scope.random.choice(["(@ ? @ : @)", "pick<WORD>(@, @, @)"])
        return text(
            template.replace("WORD", "u32" if writable else "const u32"),
            condition(scope, 0),
            window(scope, writable, depth - 1),
            window(scope, writable, depth - 1),
        )
    paths = scope.windows + ([] if writable else scope.constant_windows)
    return spell(scope, scope.random.choice(paths), 0)
