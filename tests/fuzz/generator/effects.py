"""Statements without control flow."""

from .careless import careless
from .expressions import condition, convert, index, spell, value, window
from .positions import INDEX_TYPES, border, small_uniform, strided, uniform
from .scope import Scope
from .tree import F32, I8, U8, U16, U32, U64, Node, Piece, expression, joined, statement

DEPTH = 2


def store(scope: Scope, result: Node) -> Node:
    """Assigns `result`, which may have side effects, to a variable that needs no index."""
    place = scope.random.choice([p for p in scope.places if p.writable and len(p.path) == 1])
    return statement(f"{place.path[0]} = @;", convert(scope, result, place.type))


def assign(scope: Scope) -> Node:
    place = scope.random.choice([place for place in scope.places if place.writable])
    operators = ["=", "=", "="]
    if not place.type.real:
        # A narrower operand or a bit-field becomes an int, which a sum could overflow.
        wraps = not place.type.signed and place.type.bits >= 32 and "." not in str(place.path)
        operators += ["^=", "^=", "|="] + (["+=", "-=", "*="] if wraps else [])
    target = spell(scope, place.path, 1)
    operator = scope.random.choice(operators)
    return statement(f"@ {operator} @;", target, value(scope, place.type, DEPTH))


def observe(scope: Scope) -> Node:
    return statement("mix(hash, @);", value(scope, scope.unit.any_type(), DEPTH))


def probe(scope: Scope) -> Node:
    """The cpu device relies on a guessed stride only where that steers a branch or an access."""
    depth = scope.random.randint(1, 3)
    if scope.chance(0.6):
        # A read keeps the optimiser from turning the branch into a selection.
        word = str(scope.random.randrange(1000))
        return statement("if (@) {\nmix(hash, input[@]);\n}", border(scope, depth), word)
    index = strided(scope, scope.random.choice(INDEX_TYPES), depth)
    if scope.chance(0.5):
        return statement("mix(hash, input[@ & 0x1FFF]);", index)
    return statement("if (const u64 i = @; i < 9000) {\nmix(hash, input[i]);\n}", index)


def walk(scope: Scope) -> Node:
    name, type = scope.random.choice(scope.walkers)
    if scope.chance(0.2):
        return statement(f"{name} = @;", strided(scope, type, 1))
    step = uniform(scope, type) if scope.chance(0.3) else small_uniform(scope, type)
    if scope.chance(0.15):
        return statement(f"{name} = @;", step)
    return statement(f"{name} = u{type.bits}({name}) + u{type.bits}(@);", step)


def call(scope: Scope) -> Node | None:
    usable = [h for h in scope.unit.helpers if h.passed and scope.has.issuperset(h.passed)]
    if not usable:
        return None
    helper = scope.random.choice(usable)
    if not scope.afford(helper.iterations):
        return None
    arguments: list[Piece] = [value(scope, scalar, 1) for scalar in helper.scalars]
    for name in helper.passed:
        # So one parameter may lead to a buffer in one call, and to a local array in the next.
        is_swapped = name == "source" and "held" in scope.has and scope.chance(0.2)
        arguments.append("held" if is_swapped else name)
    if helper.reference:
        # A member may be a bit-field, or packed.
        places = [p for p in scope.places if p.writable and "." not in str(p.path)]
        places = [place for place in places if place.type == helper.reference]
        if not places:
            return None
        arguments.append(spell(scope, scope.random.choice(places).path, 0))
    if helper.returns_record:
        return statement(f"record = {helper.name}(@);", joined(arguments))
    return store(scope, expression(helper.result, f"{helper.name}(@)", joined(arguments)))


def repoint(scope: Scope) -> Node | None:
    if "reader" not in scope.has:
        return None
    target = scope.random.choice([("pointer",), ("reader",), ("pointers[", 2, "]")])
    source = window(scope, writable=target != ("reader",))
    return statement("@ = @;", spell(scope, target, 0), source)


def move_bytes(scope: Scope) -> Node | None:
    if "reader" not in scope.has or not scope.afford(24):
        return None
    target = (window(scope, writable=True), index(scope, 5, 0))
    length = index(scope, 13, 0)
    if scope.chance(0.3):
        return statement("std::memset(bytes(@) + @, @, @);", *target, value(scope, U8, 1), length)
    source = (window(scope, writable=False), index(scope, 5, 0))
    return statement("std::memmove(bytes(@) + @, bytes(@) + @, @);", *target, *source, length)


def load_unaligned(scope: Scope) -> Node | None:
    if "reader" not in scope.has:
        return None
    type = scope.random.choice([U16, U32, U64])
    source = (window(scope, writable=False), index(scope, 9, 0))
    return store(scope, expression(type, f"load<{type}>(bytes(@) + @)", *source))


def copy_record(scope: Scope) -> Node | None:
    if "records" not in scope.has or not scope.afford(100):
        return None
    template = scope.random.choice(
        ["record = records[@];", "records[@] = record;", "std::swap(record, records[@]);"]
    )
    if scope.chance(0.25):
        choice = (index(scope, 3, 0), condition(scope, 0), index(scope, 3, 0))
        return statement("records[@] = @ ? record : records[@];", *choice)
    return statement(template, index(scope, 3, 1))


def set_variant(scope: Scope) -> Node | None:
    if "variant" not in scope.has:
        return None
    type = scope.random.choice([I8, U16, U64, F32])
    return statement("variant.set(@);", value(scope, type, DEPTH))


def run_algorithm(scope: Scope) -> Node | None:
    if not scope.arrays:
        return None
    name, type, count = scope.random.choice(scope.arrays)
    if not scope.afford(count * count + count * type.bits // 8):
        return None
    end, middle = f"{name} + {count}", index(scope, count, 0)
    if scope.chance(0.3):
        return statement(f"std::fill({name} + @, {end}, @);", middle, value(scope, type, 1))
    if scope.chance(0.4):
        found = scope.random.choice(["min_element", "max_element"])
        return store(
            scope, expression(U32, f"u32(std::{found}({name} + @, {end}) - {name})", middle)
        )
    template = scope.random.choice([f"reverse({name} + @, {end})", f"swap({name}[0], {name}[@])"])
    return statement(f"std::{template};", middle)


def update_totals(scope: Scope) -> Node | None:
    """Each word of `totals` sees one kind of operation, so the threads' order doesn't matter."""
    if "totals" not in scope.has:
        return None
    offset, operation = scope.random.choice(list(enumerate(["add", "min", "max"])))
    template = f"weft::atomic_{operation}(totals[{4 * offset} + @], @);"
    return statement(template, index(scope, 4, 0), value(scope, U32, 1))


def effect(scope: Scope) -> Node:
    return scope.choose(
        [
            (10, lambda: assign(scope)),
            (2, lambda: observe(scope)),
            (3 + 9 * ("calls" in scope.unit.features), lambda: call(scope)),
            (3, lambda: repoint(scope)),
            (1, lambda: move_bytes(scope)),
            (0.7, lambda: load_unaligned(scope)),
            (1.5, lambda: copy_record(scope)),
            (2, lambda: set_variant(scope)),
            (1, lambda: run_algorithm(scope)),
            (1, lambda: update_totals(scope)),
            (14 * ("source" in scope.has), lambda: careless(scope)),
            (14 * ("input" in scope.has), lambda: probe(scope)),
            (12 * bool(scope.walkers), lambda: walk(scope)),
        ]
    )
