"""The structs of a kernel, and the variables at the top of each function."""

from .careless import HELD_LENGTH
from .expressions import literal, load, plain, spell, value
from .positions import INDEX_TYPES, coordinate, small_uniform
from .scope import Place, Record, Scope, Unit
from .tree import U8, U32, Node, Scalar, definition, joined, statement

COORDINATES = ("thread.y()", "thread.z()", "thread.index()", "thread.x()", "thread.x()")


def define_record(unit: Unit) -> None:
    random = unit.random
    packed = random.random() < 0.2
    lines: list[str] = []
    members: list[Place] = []
    for _ in range(random.randint(2, 6)):
        name, type = unit.name("m"), unit.any_type()
        form = random.choice(["plain", "plain", "array", "bits", "bits", "aligned", "nested"])
        if form == "bits" and not type.real and type.bits <= 64:
            for suffix in "abc"[: random.randint(1, 3)]:
                lines.append(f"{type} {name}{suffix} : {random.randint(1, type.bits)};")
                members.append(Place(type, (f".{name}{suffix}",)))
        elif form == "array" and not packed:
            count = random.randint(2, 4)
            lines.append(f"{type} {name}[{count}];")
            members.append(Place(type, (f".{name}[", count, "]")))
        elif form == "nested" and unit.records and not packed:
            inner = random.choice(unit.records)
            lines.append(f"{inner.name} {name};")
            members += [Place(m.type, (f".{name}", *m.path)) for m in inner.members]
        else:
            alignment = "alignas(16) " if form == "aligned" and not packed else ""
            lines.append(f"{alignment}{type} {name};")
            members.append(Place(type, (f".{name}",)))
    record = Record(unit.name("Record"), members)
    unit.records.append(record)
    head = f"struct {'[[gnu::packed]] ' if packed else ''}{record.name}"
    unit.definitions.append(definition(record.name, head + " {\n" + "\n".join(lines) + "\n};\n"))


def declare(scope: Scope, type: Scalar, initial: Node, prefix: str = "v") -> str:
    name = scope.unit.name(prefix)
    scope.declarations.append(definition(name, f"{type} {name} = @;\n", initial))
    scope.places.append(Place(type, (name,)))
    return name


def declare_array(scope: Scope, type: Scalar, count: int) -> str:
    name = scope.unit.name("a")
    given = scope.random.choice([0, 2, count])
    make = scope.random.choice([literal, plain])
    elements = joined(make(scope, type) for _ in range(given))
    scope.declarations.append(definition(name, f"{type} {name}[{count}] = {{@}};\n", elements))
    scope.places.append(Place(type, (f"{name}[", count, "]")))
    scope.arrays.append((name, type, count))
    return name


def expose_record(scope: Scope, record: Record, *path: str | int) -> None:
    members = scope.random.sample(record.members, min(4, len(record.members)))
    scope.places += [Place(member.type, (*path, *member.path)) for member in members]


def declare_records(scope: Scope) -> None:
    record = scope.unit.records[-1]
    scope.declarations.append(definition("records", f"{record.name} records[3]{{}};\n"))
    expose_record(scope, record, "records[", 3, "]")
    if "record" not in scope.has:
        scope.declarations.append(definition("record", f"{record.name} record{{}};\n"))
    expose_record(scope, record, "record")
    scope.has |= {"record", "records"}


def declare_pointers(scope: Scope) -> None:
    words = declare_array(scope, U32, 6)
    scope.windows.append((f"({words} + ", 3, ")"))

    def initial() -> Node:
        return spell(scope, scope.random.choice(scope.windows), -1)

    if "pointer" not in scope.has:
        scope.declarations.append(definition("pointer", "u32* pointer = @;\n", initial()))
    scope.declarations += [
        definition("reader", "const u32* reader = @;\n", initial()),
        definition("pointers", "u32* pointers[2] = {@, @};\n", initial(), initial()),
    ]
    scope.has |= {"pointer", "reader"}
    scope.windows += [("pointer",), ("pointers[", 2, "]")]
    scope.constant_windows += [("reader",), ("(table + ", 13, ")")]
    scope.places += [
        Place(U32, ("pointer[", 4, "]")),
        Place(U32, ("pointers[", 2, "][", 4, "]")),
        Place(U8, ("bytes(pointer)[", 16, "]")),
        Place(U32, ("reader[", 4, "]"), writable=False),
    ]


def declare_locals(scope: Scope, count: int) -> None:
    """Gives a function `count` scalars, and what the kernel's features call for."""
    unit = scope.unit
    for _ in range(count):
        type = unit.any_type()
        declare(scope, type, value(scope, type, 1))
    if "arrays" in unit.features:
        for _ in range(scope.random.randint(1, 2)):
            declare_array(scope, unit.any_type(), scope.random.randint(2, 7))
        scope.places.append(Place(U32, ("table[", 16, "]"), writable=False))
    if unit.records:
        declare_records(scope)
    if "pointers" in unit.features:
        declare_pointers(scope)
    if "unions" in unit.features:
        scope.declarations.append(definition("variant", "Variant variant;\n"))
        scope.has.add("variant")
    scope.declarations.append(definition("fuel", "int fuel = 2;\n"))


def declare_ranges(scope: Scope, is_cooperative: bool) -> None:
    """Gives a kernel what `careless.py` indexes."""
    unit = scope.unit
    type = unit.slot_type
    # Each is another number in every thread.
    numbers = [f"{type}(id)", f"{type}(id ^ 5)", f"({type}(id) + settings.offsets[0])"]
    scope.coordinates = list(COORDINATES)
    if is_cooperative:
        scope.coordinates += ["thread.local_x()", "thread.local_index()"]
    else:
        x, width, size = (f"{type}(thread.{query}())" for query in ("x", "width", "size"))
        row = f"{type}(thread.y() + thread.z() * thread.height())"
        numbers += [
            f"({size} - 1 - {type}(thread.index()))",
            f"({row} * ({width} + {type}(settings.counts[1])) + {x})",
            f"({x} * {type}(thread.height() * thread.depth()) + {row})",
        ]
    slot = f"{unit.random.choice(numbers)} * {unit.slot_width}"
    scope.declarations.append(definition("slot", f"const {type} slot = {slot};\n"))
    scope.has |= {"thread", "settings", "input", "source", "target", "slot"}
    if "grids" in unit.features:
        scope.has.add("grid")
    for start in unit.random.sample([coordinate, coordinate, small_uniform, small_uniform], 2):
        name, walking = unit.name("w"), unit.random.choice(INDEX_TYPES)
        scope.declarations.append(
            definition(name, f"{walking} {name} = @;\n", start(scope, walking))
        )
        scope.walkers.append((name, walking))
    if scope.chance(0.4):
        element = "{@, u16(@), u16(@ + 1), ~@}" if unit.source == "Triple" else f"{unit.source}(@)"
        values = (element.replace("@", f"(id * {3 + 2 * i})") for i in range(HELD_LENGTH))
        scope.declarations += [
            definition("kept", f"{unit.source} kept[] = {{{', '.join(values)}}};\n"),
            definition("held", f"const std::span<{unit.source}> held(kept);\n"),
        ]
        scope.has.add("held")


def observe_all(scope: Scope) -> list[Node]:
    """Statements that mix the function's variables into its hash."""
    statements = []
    for place in scope.places:
        if place.writable:
            for _ in range(1 if len(place.path) == 1 else 2):
                statements.append(statement("mix(hash, @);", load(scope, place, -1)))
    statements += [
        statement(f"mix(hash, {name});") for name, _ in scope.walkers if scope.chance(0.5)
    ]
    if "variant" in scope.has:
        statements.append(statement("mix(hash, variant.value());"))
    return statements
