"""A whole kernel, with its structs and helper functions, from a seed."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from . import tree
from .control import region
from .helpers import define_helper
from .scope import Place, Scope, Unit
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
)
from .variables import declare, declare_locals, declare_ranges, define_record, observe_all

FEATURES = ["arrays", "atomics", "gotos", "helpers", "pointers", "records", "switches", "unions"]
TILES = [(32,), (64,), (128,), (256,), (48,), (7,), (1,), (8, 8), (16, 2), (5, 3, 2)]
ODD_TILES = [(9,), (17,), (33,), (100,), (13, 3), (3, 5), (20, 4), (1, 9), (9, 2, 2), (2, 3, 4)]
ELEMENTS = ["u8", "u16", "u32", "u32", "u64", "Triple"]

# NVIDIA's compilers got these wrong, in ways that no smaller C++ has shown. They keep their text:
# a new feature is chosen by a second stream of numbers, and draws none while it is off.
PINNED_SEEDS = (429, 837, 4054, 4377)
LATER_FEATURES = {"calls": 0.3, "indices": 0.5, "odd tiles": 0.5, "small": 0.6}

# Backward jumps can run a function's loops three times over.
KERNEL_ITERATIONS = 2500


@dataclass(frozen=True)
class Parameter:
    declaration: str
    # Its argument in a launch and in a direct call, where `m` is the `Memory` of case.hpp.
    launched: str
    called: str = ""

    def name(self) -> str:
        return self.declaration.split()[-1]


@dataclass(frozen=True)
class Kernel:
    seed: int
    # The definitions and the body. `PARAMETERS` stands for those of `parameters` that it uses.
    tree: Node
    parameters: Sequence[Parameter]
    space: str
    # The element types of `source` and `target`.
    elements: tuple[str, str]

    def source(self, edits: Mapping[Node, Node] | None = None) -> str:
        code = self.tree.render(edits)
        declarations = ", ".join(p.declaration for p in self.parameters_of(code))
        return indent(code.replace("PARAMETERS", declarations))

    def parameters_of(self, source: str) -> list[Parameter]:
        """A pinned kernel has even those that it doesn't use."""
        body = source.partition(" kernel(")[2]
        used = [p for p in self.parameters if re.search(rf"\b{p.name()}\b", body)]
        return list(self.parameters) if self.seed in PINNED_SEEDS else used


def kernel_scope(unit: Unit, number: str) -> Scope:
    """The variables of a kernel in which `number` is the thread's own."""
    scope = Scope(unit, KERNEL_ITERATIONS)
    scope.declarations += [
        definition("id", f"const u32 id = {number};\n"),
        definition("hash", "u64 hash = 0;\n"),
        definition("own", "u32* const own = &scratch[id * 8];\n"),
    ]
    scope.has = {"hash"} | ({"totals"} if "atomics" in unit.features else set())
    is_small = "small" in unit.features
    for offset in range(1 if is_small else unit.random.randint(2, 4)):
        type = unit.any_type()
        declare(scope, type, expression(type, f"take<{type}>(input, id * 16 + {4 * offset})"))
    scope.places.append(Place(U32, ("id",), writable=False))
    if not is_small:
        scope.places.append(Place(U32, ("own[", 8, "]")))
        scope.places.append(Place(U32, ("input[", 1024, "]"), writable=False))
    settings = [(I8, "small"), (I64, "large"), (U16, "medium")]
    type, member = unit.random.choice(settings)
    scope.places.append(Place(type, (f"settings.{member}",), writable=False))
    scope.windows.append(("(own + ", 5, ")"))
    scope.constant_windows += [("(input.data() + ", 1000, ")"), ("(settings.words + ", 3, ")")]
    return scope


def common_parameters(unit: Unit, is_constant: bool) -> list[Parameter]:
    settings = "weft::constant(m.settings)" if is_constant else "m.settings"
    parameters = [
        Parameter("const Settings& settings", settings, "m.settings"),
        Parameter("Input input", "m.input"),
        Parameter("Words scratch", "m.scratch"),
        Parameter("Words totals", "m.totals"),
    ]
    if "indices" in unit.features:
        parameters += [
            Parameter(f"std::span<const {unit.source}> source", f"inside<{unit.source}>(m.source)"),
            Parameter(f"std::span<{unit.target}> target", f"inside<{unit.target}>(m.target)"),
            Parameter("Grid grid", "grid_of(m)"),
        ]
    return parameters


def finish(scope: Scope, head: str, body: Node, result: str) -> Node:
    observed = sequence(observe_all(scope))
    function = Node((head + " {\n", *scope.declarations, body, observed, result + " = hash;\n}\n"))
    return Node((*scope.unit.definitions, function))


def independent_kernel(seed: int, unit: Unit, size: int) -> Kernel:
    scope = kernel_scope(unit, "thread.index()")
    scope.places += [Place(U8, ("byte",), writable=False), Place(U16, ("pair",))]
    scope.places.append(Place(U64, ("thread.x()",), writable=False))
    if "indices" in unit.features:
        declare_ranges(scope, is_cooperative=False)
    declare_locals(scope, unit.random.randint(0, 3))
    body = region(scope, size, lambda: statement("result = hash;\nreturn;"))
    extents = unit.random.choice(["256", "97", "203", "13, 11", "32, 4", "5, 4, 7"])
    parameters = [
        *common_parameters(unit, unit.random.choice([False, False, False, True])),
        Parameter("const u8& byte", "m.bytes", "m.bytes[thread.index()]"),
        Parameter("u16& pair", "m.pairs", "m.pairs[thread.index()]"),
        Parameter("u64& result", "m.results", "m.results[thread.index()]"),
    ]
    code = finish(scope, "void kernel(const weft::Thread& thread, PARAMETERS)", body, "result")
    return Kernel(seed, code, parameters, f"weft::Space({extents})", (unit.source, unit.target))


def cooperative_kernel(seed: int, unit: Unit, size: int) -> Kernel:
    tile = unit.random.choice(ODD_TILES if "odd tiles" in unit.features else TILES)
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
    if "indices" in unit.features:
        declare_ranges(scope, is_cooperative=True)
    declare_locals(scope, unit.random.randint(0, 3))
    body = together(scope, size, tile_size)
    extents = [3 * tile[0] - unit.random.randrange(tile[0]), *tile[1:]]
    space = f"weft::Space({', '.join(map(str, extents))}).tile({', '.join(map(str, tile))})"
    words, wide = f"weft::tile_mem<u32>({5 * tile_size})", f"weft::tile_mem<u64>({tile_size})"
    parameters = [
        *common_parameters(unit, "indices" in unit.features and scope.chance(0.25)),
        Parameter("std::span<u64> results", "m.results"),
        Parameter("weft::TileMem<u32> words", words, "thread.words()"),
        Parameter("weft::TileMem<u64> wide", wide, "thread.wide()"),
    ]
    # The oracle calls it with a thread of its own.
    head = "template <class Self>\nvoid kernel(const Self& thread, PARAMETERS)"
    code = finish(scope, head, body, "results[id]")
    return Kernel(seed, code, parameters, space, (unit.source, unit.target))


def add_later_features(unit: Unit, random: Random) -> None:
    unit.features |= {name for name, share in LATER_FEATURES.items() if random.random() < share}
    if "small" in unit.features:
        # These are all about indices, and several times quicker to build.
        unit.features &= {"calls", "odd tiles", "small", "atomics", "gotos", "switches"}
        unit.features |= {"indices", "straight"} if random.random() < 0.4 else {"indices"}
        unit.integers = [type for type in unit.integers if type.bits <= 64]
    if "straight" in unit.features:
        unit.features.discard("gotos")
    if random.random() < 0.3:
        unit.features.add("grids")
    unit.source, unit.target = random.choices(ELEMENTS, k=2)
    unit.slot_type = random.choice([I32, U32, I64, U64])
    unit.slot_width = random.choice([1, 1, 1, 2, 3, 4])


def generate(seed: int) -> Kernel:
    random = Random(seed)
    features = {feature for feature in FEATURES if random.random() < 0.45}
    integers = random.sample([U8, I8, U16, I16, U32, I32, U64, I64], random.randint(2, 5))
    integers += [type for type in (tree.U128, tree.I128) if random.random() < 0.12]
    reals = [type for type in (tree.F32, tree.F64) if random.random() < 0.3]
    unit = Unit(random, features, integers, reals)
    if seed not in PINNED_SEEDS:
        add_later_features(unit, Random(f"later {seed}"))
    for _ in range(random.randint(1, 2) * ("records" in features)):
        define_record(unit)
    for _ in range(random.randint(1, 2) * ("helpers" in features) + 3 * ("calls" in features)):
        define_helper(unit)
    is_small = "small" in features
    is_cooperative = random.random() < (0.2 if is_small else 0.3)
    make = cooperative_kernel if is_cooperative else independent_kernel
    return make(seed, unit, random.choice([3, 5, 8, 12] if is_small else [3, 8, 12, 16, 24]))


def indent(source: str) -> str:
    lines, depth = [], 0
    for line in source.splitlines():
        lines.append("    " * (depth - line.startswith("}")) + line)
        depth += line.count("{") - line.count("}")
    return "\n".join(lines) + "\n"
