"""Statements without control flow."""

from .expressions import condition, convert, index, spell, value, window
from .scope import Scope
from .tree import F32, I8, U8, U16, U32, U64, Node, expression, joined, statement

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


def call(scope: Scope) -> Node | None:
    usable = [h for h in scope.unit.helpers if h.passed and scope.has.issuperset(h.passed)]
    if not usable:
        return None
    helper = scope.random.choice(usable)
    if not scope.afford(helper.iterations):
        return None
    arguments = joined([*(value(scope, scalar, 1) for scalar in helper.scalars), *helper.passed])
    return store(scope, expression(helper.result, f"{helper.name}(@)", arguments))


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
            (3, lambda: call(scope)),
            (3, lambda: repoint(scope)),
            (1, lambda: move_bytes(scope)),
            (0.7, lambda: load_unaligned(scope)),
            (1.5, lambda: copy_record(scope)),
            (2, lambda: set_variant(scope)),
            (1, lambda: run_algorithm(scope)),
            (1, lambda: update_totals(scope)),
        ]
    )
