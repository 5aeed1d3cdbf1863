"""Accesses and divisions that are right in some launches, and must fault in others.

Weft need not report an access that has no effect. So whatever is read here goes into the hash, and
whatever is written can be seen.
"""

from .expressions import value
from .positions import INDEX_TYPES, affine, coordinate, fenced, small_uniform, strided
from .scope import Scope
from .tree import I32, I64, U32, U64, Node, Scalar, sequence, statement, text

HELD_LENGTH = 5


def wild(scope: Scope, type: Scalar) -> Node:
    return (
        strided(scope, type, scope.random.randint(0, 2))
        if scope.chance(0.8)
        else value(scope, type, 1)
    )


def bounded_index(scope: Scope, type: Scalar, size: str, is_long: bool) -> tuple[Node, str]:
    """An index, and a test of it under the name `@`. Together they mostly keep it below `size`."""
    random = scope.random
    unsigned = U32 if type.bits == 32 else U64
    slack = " + settings.slack" if scope.chance(0.3) else ""
    limit = f"{type}({size}{slack})"
    loose = affine(scope, type) if scope.chance(0.5) else wild(scope, type)
    lower = "@ >= 0 && " if type.signed else ""
    options = [
        (6 * is_long, (affine(scope, type), "true")),
        (1 * is_long, (fenced(type, f"@ & {random.choice([15, 31, 30])}", loose), "true")),
        (2, (fenced(type, f"{unsigned}(@) % divisor({unsigned}({limit}))", loose), "true")),
        (
            2,
            (fenced(type, f"std::max(std::min(@, {type}({limit} - 1)), {type}(0))", loose), "true"),
        ),
        (3, (loose, f"{lower}@ < {limit}")),
        (1, (loose, f"{unsigned}(@) < {unsigned}({limit})")),
        (1, (affine(scope, type), f"@ + 1 < {limit}")),
        (1, (affine(scope, type), f"@ > 0 && @ < {limit} - 1")),
    ]
    (chosen,) = random.choices([pair for _, pair in options], [weight for weight, _ in options])
    return chosen


def under_test(type: Scalar, index: Node, test: str, body: Node) -> Node:
    """`body` calls the index `i`."""
    inside = Node((body,), is_fence=True)
    head = f"if (const {type} i = @; {test.replace('@', 'i')})"
    return statement(head + " {\n@}", Node((index,)), inside)


def member(scope: Scope, element: str) -> str:
    names = [".first", ".second", ".third", ".fourth"]
    return scope.random.choice(names) if element == "Triple" else ""


def read_range(scope: Scope, name: str, element: str, is_long: bool) -> Node:
    type = scope.random.choice(INDEX_TYPES)
    index, test = bounded_index(scope, type, f"{name}.size()", is_long)
    steps = [""]
    if "> 0" in test:
        steps = [" - 1", "", " + 1"]
    elif "+ 1 <" in test:
        steps = ["", " + 1"]
    elif is_long and test == "true" and scope.chance(0.2):
        steps = scope.random.sample(["", " + 1", " + 2", " + 3"], scope.random.randint(2, 4))
    reads = (statement(f"mix(hash, at({name}, i{s}){member(scope, element)});") for s in steps)
    return under_test(type, index, test, sequence(reads))


def read_part(scope: Scope) -> Node | None:
    if "straight" in scope.unit.features or not scope.afford(7):
        return None
    first = affine(scope, scope.random.choice(INDEX_TYPES))
    count = small_uniform(scope, U32) if scope.chance(0.5) else value(scope, U32, 0)
    use = f"mix(hash, element{member(scope, scope.unit.source)});"
    return statement(
        f"for (const auto& element : part(source, @, @ % 7)) {{\n{use}\n}}", first, count
    )


def read_grid(scope: Scope) -> Node | None:
    if "grid" not in scope.has:
        return None
    type = scope.random.choice(INDEX_TYPES)
    column, test = bounded_index(scope, type, "grid.extent(1)", is_long=False)
    if scope.chance(0.5):
        column, test = text(f"{type}(thread.x()) + @", small_uniform(scope, type)), "true"
    row = scope.random.choice(["thread.y()", "thread.z() + settings.counts[1]", "i32(i % 3)", "0"])
    return under_test(type, column, test, statement(f"mix(hash, at(grid, {row}, i));"))


def write_target(scope: Scope) -> Node:
    unit = scope.unit
    type = unit.slot_type
    width = unit.slot_width
    index = text(f"slot + {type}(@ % {width})", value(scope, U32, 0))
    steps = [0]
    if scope.chance(0.7):
        index = text("slot")
        steps = scope.random.sample(range(width), scope.random.randint(1, width))
    accesses = []
    for step in steps:
        place = f"at(target, i + {step}){member(scope, unit.target)}"
        if scope.chance(0.2):
            accesses.append(statement(f"mix(hash, {place});"))
        accesses.append(statement(f"{place} = hash + @;", value(scope, U64, 1)))
    test = scope.random.choice(["true", "true", "u64(@) < target.size()"])
    return under_test(type, index, test, sequence(accesses))


def write_held(scope: Scope) -> Node | None:
    if "held" not in scope.has:
        return None
    type = scope.random.choice(INDEX_TYPES)
    index, test = bounded_index(scope, type, "held.size()", is_long=False)
    name = member(scope, scope.unit.source)
    seen = f"held[settings.counts[0] % {HELD_LENGTH}]{name}"
    store = statement(f"at(held, i){name} = hash + @;\nmix(hash, {seen});", value(scope, U64, 0))
    return under_test(type, index, test, store)


def raise_total(scope: Scope) -> Node | None:
    if "totals" not in scope.has:
        return None
    update = "weft::atomic_max(at(totals, 8 + @ % (4 + settings.slack)), @ | 1);"
    return statement(update, wild(scope, U32), value(scope, U32, 0))


def divide(scope: Scope) -> Node:
    type = scope.random.choice([I32, U32, I64, U64])
    divisor = scope.random.choice(
        [
            text(f"@ | {type}(settings.slack ^ 1)", wild(scope, type)),
            text("@ + @", coordinate(scope, type), small_uniform(scope, type)),
            text("@", small_uniform(scope, type)),
        ]
    )
    operator = scope.random.choice("/%")
    return statement(f"mix(hash, {type}(hash >> 33) {operator} divisor({type}(@)));", divisor)


def careless(scope: Scope) -> Node:
    source = scope.unit.source
    return scope.choose(
        [
            (6, lambda: read_range(scope, "source", source, is_long=True)),
            (1 * ("held" in scope.has), lambda: read_range(scope, "held", source, is_long=False)),
            (0.5, lambda: read_range(scope, "Input(table)", "u32", is_long=False)),
            (1, lambda: read_part(scope)),
            (4, lambda: read_grid(scope)),
            (3, lambda: write_target(scope)),
            (1.5, lambda: write_held(scope)),
            (0.5, lambda: raise_total(scope)),
            (0.7, lambda: divide(scope)),
        ]
    )
