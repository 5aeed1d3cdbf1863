"""Statements that all the threads of a tile run together, with no races between them."""

from .careless import read_range
from .control import new_counter, region
from .effects import store
from .expressions import value
from .scope import Place, Scope
from .tree import I32, I64, U32, U64, Node, expression, sequence, statement, text


def uniform(scope: Scope, count: int) -> str:
    """A number below `count` on which all threads of a tile agree."""
    source = scope.random.choice(["tile_number", "settings.words[1]", "input[tile_number]"])
    return f"({source} + {scope.random.randrange(9)}) % {count}"


def exchange(scope: Scope, size: int, tile_size: int) -> Node:
    """Each thread publishes a value, and then all may read all until the next sync."""
    type, array = scope.random.choice(
        [
            (U32, "shared"),
            (U32, "board"),
            (U64, "wide"),
            (U32, f"pick({uniform(scope, 2)}, shared, board)"),
        ]
    )
    published = value(scope, type, 2)
    place = Place(type, (f"{array}[", tile_size, "]"), writable=False)
    scope.places += [place] * 4
    neighbour = expression(type, f"{array}[(local + @) % {tile_size}]", value(scope, U32, 1))
    readers = sequence([store(scope, neighbour), region(scope, size - 1, None)])
    if array == "wide" and "source" in scope.has:
        readers = sequence([readers, read_range(scope, "wide", "u64", is_long=False)])
    scope.places = [other for other in scope.places if other is not place]
    template = f"{array}[local] = @;\nthread.sync();\n@thread.sync();"
    return statement(template, published, Node((readers,), is_fence=True))


def accumulate(scope: Scope, tile_size: int) -> Node:
    operation = scope.random.choice(["add", "min", "max"])
    update = f"weft::atomic_{operation}(shared[@ % {min(tile_size, 5)}], @);\n"
    return statement(
        f"shared[local] = @;\nthread.sync();\nif (@ % 4 != 0) {{\n{update}}}\nthread.sync();\n"
        "mix(hash, shared[local]);",
        *(value(scope, U32, 1) for _ in range(4)),
    )


def draw_tickets(scope: Scope) -> Node:
    """Threads draw their tickets in any order, but together they always hold the same ones."""
    return statement(
        "shared[local] = @;\nthread.sync();\n"
        "mix(hash, thread.sum(weft::atomic_add(shared[0], 3)));\nthread.sync();",
        value(scope, U32, 1),
    )


def rotate(scope: Scope) -> Node:
    operands = (value(scope, U32, 1), value(scope, U32, 0))
    return store(scope, expression(U32, "rotate(thread, shared, @, @)", *operands))


def leave_together(scope: Scope) -> Node:
    return statement(f"if ({uniform(scope, 4)} == 0) {{\nresults[id] = hash;\nreturn;\n}}")


def collective(scope: Scope, tile_size: int) -> Node:
    name = scope.random.choice(["sum", "exclusive_sum", "min", "max", "broadcast"])
    # The order in which reals are added is the device's choice.
    type = scope.random.choice(
        [U32, U64] + ([] if "sum" in name else [I32, I64, *scope.unit.reals])
    )
    extra = f", {uniform(scope, tile_size)}" if name == "broadcast" else ""
    operand = text("tame(@)" if type.real else "@", value(scope, type, 2))
    return store(scope, expression(type, f"thread.{name}(@{extra})", operand))


def together(scope: Scope, size: int, tile_size: int, depth: int = 0) -> Node:
    def nest(share: int) -> Node | None:
        if share < 3 or depth == 2 or not scope.afford(3):
            return None
        if scope.chance(0.4):
            arms = [together(scope, share // 2, tile_size, depth + 1) for _ in range(2)]
            return statement(f"if ({uniform(scope, 2)}) {{\n@}} else {{\n@}}", *arms)
        n = new_counter(scope, U32)
        scope.repeats *= 3
        halves = [together(scope, share // 2, tile_size, depth + 1) for _ in range(2)]
        scope.repeats //= 3
        jump = scope.random.choice(["break", "continue"])
        leave = statement(f"if ({n} == {uniform(scope, 5)}) {{\n{jump};\n}}")
        head = f"for ({n} = 0; {n} <= {uniform(scope, 3)}; ++{n})"
        return statement(head + " {\n@@@}", halves[0], leave, halves[1])

    def step(share: int) -> Node:
        return scope.choose(
            [
                (3, lambda: nest(share)),
                (2, lambda: region(scope, share, None)),
                (3, lambda: exchange(scope, share, tile_size)),
                (3, lambda: collective(scope, tile_size) if scope.afford(40) else None),
                (1, lambda: accumulate(scope, tile_size)),
                (0.4, lambda: draw_tickets(scope) if scope.afford(40) else None),
                (2 * ("calls" in scope.unit.features), lambda: rotate(scope)),
                (0.5 * ("odd tiles" in scope.unit.features), lambda: leave_together(scope)),
            ]
        )

    steps = []
    while size > 0:
        share = scope.random.randint(1, min(size, 8))
        size -= share
        steps.append(step(share))
    return sequence(steps)
