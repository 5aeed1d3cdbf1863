"""Branches, loops, switches and jumps, each thread taking its own way."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from .effects import effect
from .expressions import condition, value
from .positions import INDEX_TYPES, affine, fenced, small_uniform
from .scope import Place, Scope
from .tree import (
    I8,
    I16,
    I32,
    I64,
    U8,
    U32,
    U64,
    Node,
    Scalar,
    definition,
    sequence,
    statement,
    text,
)


@dataclass(frozen=True)
class Context:
    """Where a statement stands."""

    depth: int
    # Makes the statement that leaves the function, where that is allowed.
    leave: Callable[[], Node] | None
    can_break: bool = False
    can_continue: bool = False
    placed_labels: list[str] = field(default_factory=list)
    awaited_labels: list[str] = field(default_factory=list)


def region(scope: Scope, size: int, leave: Callable[[], Node] | None) -> Node:
    """About `size` statements whose jumps all stay among them."""
    return closed_block(scope, Context(0, leave), size)


def closed_block(scope: Scope, context: Context, size: int) -> Node:
    body = block(scope, context, size)
    return sequence([body, *(statement(f"{label}:;") for label in context.awaited_labels)])


def block(scope: Scope, context: Context, size: int) -> Node:
    statements = []
    while size > 0:
        share = scope.random.randint(1, size) if scope.chance(0.6) else 1
        size -= share
        if share > 1 and context.depth < 5:
            statements.append(compound(scope, replace(context, depth=context.depth + 1), share))
        else:
            statements += [simple(scope, context) for _ in range(share)]
    return sequence(statements)


def simple(scope: Scope, context: Context) -> Node:
    gotos = "gotos" in scope.unit.features
    return scope.choose(
        [
            (10, lambda: effect(scope)),
            (3, lambda: exit_early(scope, context)),
            (2 * gotos, lambda: jump(scope, context)),
            (2 * gotos, lambda: label(scope, context)),
        ]
    )


def compound(scope: Scope, context: Context, size: int) -> Node:
    loops = "straight" not in scope.unit.features
    return scope.choose(
        [
            (4, lambda: branch(scope, context, size)),
            (5 * loops, lambda: loop(scope, context, size)),
            (3 * ("switches" in scope.unit.features), lambda: switch(scope, context, size)),
            (6 * loops * bool(scope.coordinates), lambda: sweep(scope, context, size)),
        ]
    )


def guarded(scope: Scope, action: Node | str) -> Node:
    return statement("if (@) {\n@}", condition(scope, 1), action)


def exit_early(scope: Scope, context: Context) -> Node | None:
    exits = ["break;\n"] * context.can_break + ["continue;\n"] * context.can_continue
    if context.leave and context.depth > 0 and scope.chance(0.2):
        return guarded(scope, context.leave())
    if not exits:
        return None
    before = [effect(scope)] if scope.chance(0.4) else []
    return guarded(scope, text("@@", sequence(before), scope.random.choice(exits)))


def jump(scope: Scope, context: Context) -> Node:
    if context.placed_labels and scope.chance(0.4):
        target = scope.random.choice(context.placed_labels)
        return statement(f"if (@ && fuel > 0) {{\n--fuel;\ngoto {target};\n}}", condition(scope, 1))
    if not context.awaited_labels or scope.chance(0.6):
        context.awaited_labels.append(scope.unit.name("label"))
    return guarded(scope, f"goto {scope.random.choice(context.awaited_labels)};\n")


def label(scope: Scope, context: Context) -> Node:
    name = context.awaited_labels.pop(0) if context.awaited_labels else scope.unit.name("label")
    context.placed_labels.append(name)
    return statement(f"{name}:;")


def branch(scope: Scope, context: Context, size: int) -> Node:
    test = condition(scope, 2)
    first = scope.random.randint(1, size)
    if first == size:
        return statement("if (@) {\n@}", test, block(scope, context, size - 1))
    arms = (block(scope, context, first), block(scope, context, size - first))
    return statement("if (@) {\n@} else {\n@}", test, *arms)


def new_counter(scope: Scope, type: Scalar) -> str:
    name = scope.unit.name("n")
    scope.declarations.append(definition(name, f"{type} {name} = 0;\n"))
    scope.places.append(Place(type, (name,), writable=False))
    return name


def loop(scope: Scope, context: Context, size: int) -> Node | None:
    """Every way back to the top steps the counter, even after a jump into the body."""
    limit = scope.random.randint(2, 6)
    if not scope.afford(limit + 1):
        return None
    type = scope.random.choice([I32, I32, U32, U64, I64, U8, I16, I8])
    scope.repeats *= limit + 1
    bound = scope.random.choice(
        [text(str(limit)), text(f"{type}(@ % {limit + 1})", value(scope, U32, 1))]
    )
    test = condition(scope, 1)
    n = new_counter(scope, type)
    body = block(scope, replace(context, can_break=True, can_continue=True), size - 1)
    scope.repeats //= limit + 1
    forms = [
        statement(f"for ({n} = 0; {n} < @; ++{n}) {{\n@}}", bound, body),
        statement(f"for ({n} = 1; {n} <= @; {n} += 2) {{\n@}}", bound, body),
        statement(f"{n} = 0;\nwhile (++{n} <= {limit} && @) {{\n@}}", test, body),
        statement(f"{n} = 0;\ndo {{\n@}} while (++{n} < @);", body, bound),
        statement(f"{n} = 0;\nfor (;;) {{\nif (++{n} > @) {{\nbreak;\n}}\n@}}", bound, body),
    ]
    if type.signed:
        forms.append(statement(f"for ({n} = @; {n} > 0; --{n}) {{\n@}}", bound, body))
    return scope.random.choice(forms)


def sweep(scope: Scope, context: Context, size: int) -> Node | None:
    """A loop over a range of indices. No jump leads into it, so its counter is its own."""
    if not scope.afford(8):
        return None
    type = scope.random.choice(INDEX_TYPES)
    k = scope.unit.name("k")
    first = affine(scope, type) if scope.chance(0.5) else small_uniform(scope, type)
    count = small_uniform(scope, U32) if scope.chance(0.5) else value(scope, U32, 0)
    bounds = [first, fenced(type, "@ % 7", count)]
    start = f"{type} {k} = @, end = {k} + @"
    heads = [f"{start}; {k} < end; ++{k}", f"{start}; {k} != end; ++{k}"]
    heads.append(f"{type} end = @, {k} = end + @; {k}-- > end;")
    if type.signed:
        heads += [f"{start}; {k} <= end; {k} += 2", f"{start}; {k} < end - 1; {k} += 3"]
    head = text(scope.random.choice(heads), *bounds)
    if "source" in scope.has and scope.chance(0.15):
        step = f"{k} += {type}(thread.size()) + 600"
        head = text(f"{type} {k} = thread.index(); {k} < {type}(source.size()); {step}")

    scope.repeats *= 8
    scope.coordinates.append(k)
    inner = Context(context.depth, context.leave, can_break=True, can_continue=True)
    body = closed_block(scope, inner, size - 1)
    scope.coordinates.pop()
    scope.repeats //= 8
    return statement("for (@) {\n@}", head, Node((body,), is_fence=True))


def switch(scope: Scope, context: Context, size: int) -> Node:
    random = scope.random
    type = random.choice([I32, I8, U64])
    subject = value(scope, type, 1)
    numbers = random.sample(range(-3 * type.signed, 7), min(size, random.randint(2, 5)))
    labels = [f"case {number}:" for number in numbers]
    if scope.chance(0.7):
        labels[random.randrange(len(labels))] = "default:"
    inner = replace(context, can_break=True)
    cases = []
    for case in labels:
        body = block(scope, inner, max(size // len(labels), 1))
        ending = "break;\n" if scope.chance(0.7) else ""
        cases.append(text(f"{case};\n@{ending}", body))
    # Without the sign, g++ may read a cast as a declaration.
    return statement("switch (+@ % 7) {\n@}", subject, Node(tuple(cases)))
