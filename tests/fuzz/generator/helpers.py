"""The functions that a kernel calls, which may call the earlier ones."""

from .control import region
from .expressions import value
from .scope import Helper, Place, Scope, Unit
from .tree import U64, Node, definition, text
from .variables import COORDINATES, declare_locals

HELPER_ITERATIONS = 40


def pass_ranges(scope: Scope) -> dict[str, str]:
    """The parameters with which a function can index as its kernel does."""
    unit = scope.unit
    scope.coordinates = list(COORDINATES)
    passed = {
        "thread": "const weft::Thread&",
        "settings": unit.random.choice(["const Settings&", "Settings"]),
        "input": "Input",
        "source": f"std::span<const {unit.source}>",
        "target": unit.random.choice(["std::span<@>", "const std::span<@>&"]),
        "slot": unit.slot_type.name,
    }
    passed["target"] = passed["target"].replace("@", unit.target)
    return passed | ({"grid": "Grid"} if "grids" in unit.features else {})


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
    has_calls = "calls" in unit.features
    if passed and "indices" in unit.features and scope.chance(0.7):
        passed |= pass_ranges(scope)
    parameters += [f"{type} {name}" for name, type in passed.items()]
    reference = unit.any_type() if has_calls and passed and scope.chance(0.5) else None
    if reference:
        scope.places += [Place(reference, ("referred",))] * 2
        parameters.append(f"{reference}& referred")
    returns_record = has_calls and "record" in passed and scope.chance(0.4)
    scope.has = {"hash", *passed}
    scope.places.append(Place(U64, ("hash",), writable=False))
    declare_locals(scope, unit.random.randint(0, 2))

    def leave() -> Node:
        if returns_record:
            return text("return record;\n")
        return text("return @;\n", value(scope, result, 2))

    body = region(scope, unit.random.randint(1, 3 if has_calls else 6), leave)
    ending = leave()
    pieces = (*scope.declarations, body, ending)
    name = unit.name("helper")
    attribute = "[[gnu::noinline]] " if has_calls and scope.chance(0.6) else ""
    returned = unit.records[-1].name if returns_record else result.name
    head = f"{attribute}{returned} {name}({', '.join(parameters)})"
    unit.definitions.append(definition(name, head + " {\n" + "@" * len(pieces) + "}\n", *pieces))
    used = 3 * (HELPER_ITERATIONS - scope.iterations)
    # A call counts as an iteration, which bounds the size of the tree of calls.
    used += has_calls
    unit.helpers.append(
        Helper(name, result, scalars, list(passed), used, reference, returns_record)
    )
