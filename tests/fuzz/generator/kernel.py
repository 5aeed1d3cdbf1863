"""A whole kernel, with its structs and helper functions, from a seed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

from . import tree
from .control import region
from .expressions import value
from .scope import Helper, Place, Scope, Unit
from .tiles import together
from .tree import (
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    Node,
    definition,
    expression,
    sequence,
    statement,
    text,
)
from .variables import declare, declare_locals, define_record, observe_all

FEATURES = ["arrays", "atomics", "gotos", "helpers", "pointers", "records", "switches", "unions"]
TILES = [(32,), (64,), (128,), (256,), (48,), (7,), (1,), (8, 8), (16, 2), (5, 3, 2)]
COMMON_PARAMETERS = "const Settings& settings, Input input, Words scratch, Words totals"

# Backward jumps can run a function's loops three times over.
KERNEL_ITERATIONS = 2500
HELPER_ITERATIONS = 40


@dataclass(frozen=True)
class Kernel:
    seed: int
    tree: Node
    # The function of case.hpp that describes its launch, and the C++ for its space.
    launcher: str
    space: str

    def source(self, edits: Mapping[Node, Node] | None = None) -> str:
        return indent(self.tree.render(edits))


def define_helper(unit: Unit) -> None:
    scope = Scope(unit, HELPER_ITERATIONS)
    result = unit.any_type()
    scalars = [unit.any_type() for _ in range(unit.random.randint(1, 3))]
    scope.places = [Place(scalar, (unit.name("x"),)) for scalar in scalars]
    parameters = [f"{place.type} {place.path[0]}" for place in scope.places]

    passed = {}
    if scope.chance(0.6):
        passed["hash"] = "u64&"
        if unit.records:
            passed["record"] = unit.records[-1].name + unit.random.choice(["&", ""])
        if "pointers" in unit.features:
            passed["pointer"] = "u32*"
    else:
        scope.declarations.append(definition("hash", "u64 hash = 0;\n"))
    parameters += [f"{type} {name}" for name, type in passed.items()]
    scope.has = {"hash", *passed}
    scope.places.append(Place(U64, ("hash",), writable=False))
    declare_locals(scope, unit.random.randint(0, 2))

    def leave() -> Node:
        return text("return @;\n", value(scope, result, 2))

    body = region(scope, unit.random.randint(1, 6), leave)
    ending = leave()
    pieces = (*scope.declarations, body, ending)
    name = unit.name("helper")
    head = f"{result} {name}({', '.join(parameters)})"
    unit.definitions.append(definition(name, head + " {\n" + "@" * len(pieces) + "}\n", *pieces))
    used = 3 * (HELPER_ITERATIONS - scope.iterations)
    unit.helpers.append(Helper(name, result, scalars, list(passed), used))


def kernel_scope(unit: Unit, number: str) -> Scope:
    """The variables of a kernel in which `number` is the thread's own."""
    scope = Scope(unit, KERNEL_ITERATIONS)
    scope.declarations += [
        definition("id", f"const u32 id = {number};\n"),
        definition("hash", "u64 hash = 0;\n"),
        definition("own", "u32* const own = &scratch[id * 8];\n"),
    ]
    scope.has = {"hash"} | ({"totals"} if "atomics" in unit.features else set())
    for offset in range(unit.random.randint(2, 4)):
        type = unit.any_type()
        declare(scope, type, expression(type, f"take<{type}>(input, id * 16 + {4 * offset})"))
    scope.places += [
        Place(U32, ("id",), writable=False),
        Place(U32, ("own[", 8, "]")),
        Place(U32, ("input[", 1024, "]"), writable=False),
    ]
    settings = [(I8, "small"), (I64, "large"), (U16, "medium")]
    type, member = unit.random.choice(settings)
    scope.places.append(Place(type, (f"settings.{member}",), writable=False))
    scope.windows.append(("(own + ", 5, ")"))
    scope.constant_windows += [("(input.data() + ", 1000, ")"), ("(settings.words + ", 3, ")")]
    return scope


def finish(scope: Scope, head: str, body: Node, result: str) -> Node:
    observed = sequence(observe_all(scope))
    function = Node((head + " {\n", *scope.declarations, body, observed, result + " = hash;\n}\n"))
    return Node((*scope.unit.definitions, function))


def independent_kernel(seed: int, unit: Unit, size: int) -> Kernel:
    scope = kernel_scope(unit, "thread.index()")
    scope.places += [Place(U8, ("byte",), writable=False), Place(U16, ("pair",))]
    scope.places.append(Place(U64, ("thread.x()",), writable=False))
    declare_locals(scope, unit.random.randint(0, 3))
    body = region(scope, size, lambda: statement("result = hash;\nreturn;"))
    head = (
        f"void kernel(const weft::Thread& thread, {COMMON_PARAMETERS},\n"
        "const u8& byte, u16& pair, u64& result)"
    )
    extents = unit.random.choice(["256", "97", "203", "13, 11", "32, 4", "5, 4, 7"])
    launcher = unit.random.choice(["independent"] * 3 + ["specialised"])
    return Kernel(seed, finish(scope, head, body, "result"), launcher, f"weft::Space({extents})")


def cooperative_kernel(seed: int, unit: Unit, size: int) -> Kernel:
    tile = unit.random.choice(TILES)
    tile_size = math.prod(tile)
    scope = kernel_scope(unit, "thread.tile_index() * thread.tile_size() + thread.local_index()")
    scope.declarations += [
        definition("local", "const u32 local = thread.local_index();\n"),
        definition("tile_number", "const u32 tile_number = thread.tile_index();\n"),
        definition("shared", f"u32* const shared = words.data() + {4 * tile_size};\n"),
        definition(
            "board",
            f"u32* const board = &scratch[scratch.size() / 2 + tile_number * {tile_size}];\n",
        ),
        definition("own_tile", "u32* const own_tile = fill_window(&words[local * 4], id);\n"),
    ]
    scope.windows.append(("own_tile",))
    scope.places.append(Place(U32, ("own_tile[", 4, "]")))
    for query in unit.random.sample(["in_bounds", "local_x", "local_y", "tile_x", "y"], 2):
        scope.places.append(Place(U64, (f"u64{{thread.{query}()}}",), writable=False))
    declare_locals(scope, unit.random.randint(0, 3))
    body = together(scope, size, tile_size)
    head = (
        f"void kernel(const weft::TileThread& thread, {COMMON_PARAMETERS},\n"
        "std::span<u64> results, weft::TileMem<u32> words, weft::TileMem<u64> wide)"
    )
    extents = [3 * tile[0] - unit.random.randrange(tile[0]), *tile[1:]]
    space = f"weft::Space({', '.join(map(str, extents))}).tile({', '.join(map(str, tile))})"
    return Kernel(seed, finish(scope, head, body, "results[id]"), "cooperative", space)


def generate(seed: int) -> Kernel:
    random = Random(seed)
    features = {feature for feature in FEATURES if random.random() < 0.45}
    integers = random.sample([U8, I8, U16, I16, U32, I32, U64, I64], random.randint(2, 5))
    integers += [type for type in (tree.U128, tree.I128) if random.random() < 0.12]
    reals = [type for type in (tree.F32, tree.F64) if random.random() < 0.3]
    unit = Unit(random, features, integers, reals)
    for _ in range(random.randint(1, 2) * ("records" in features)):
        define_record(unit)
    for _ in range(random.randint(1, 2) * ("helpers" in features)):
        define_helper(unit)
    make = cooperative_kernel if random.random() < 0.3 else independent_kernel
    return make(seed, unit, random.choice([3, 8, 12, 16, 24]))


def indent(source: str) -> str:
    lines, depth = [], 0
    for line in source.splitlines():
        lines.append("    " * (depth - line.startswith("}")) + line)
        depth += line.count("{") - line.count("}")
    return "\n".join(lines) + "\n"
