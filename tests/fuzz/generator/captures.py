"""Random structs, and random closures that capture them.

A case gives every member a value of its own, and launches a loop that hashes some of them. The
expected hash is worked out here, so a member that is read from the wrong place changes it.
"""

import random
from dataclasses import dataclass, field

NUMBERS = ["char", "unsigned char", "short", "int", "unsigned", "long long", "float", "double"]
UNUSED = ["std::string", "std::vector<int>", "std::map<int, int>", "Empty", "const void*"]
THREADS = 3
HASH = "unsigned long long"

PRELUDE = """#include <gtest/gtest.h>

#include <map>
#include <string>

#include <weft/weft.hpp>

namespace {

struct Empty {};
"""


@dataclass(frozen=True)
class Leaf:
    """A number that a kernel can read. In the patterns, {0} is its object and {1} its value."""

    read: str
    write: str
    limit: int = 100
    # A copy of its object still refers to the same number.
    is_shared: bool = False

    def within(self, path: str) -> "Leaf":
        inner = "{0}" + path
        read, write = (text.replace("{0}", inner) for text in (self.read, self.write))
        return Leaf(read, write, self.limit, self.is_shared)


@dataclass
class Type:
    # In the declaration, {0} is the name.
    declaration: str
    leaves: list[Leaf] = field(default_factory=list)
    holds_vec: bool = False
    name: str = ""


class Case:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.random = random.Random(seed)
        self.count = 0
        self.declarations: list[str] = []
        self.structs: list[Type] = []

    def name(self, stem: str) -> str:
        self.count += 1
        return f"{'_' if self.random.random() < 0.1 else ''}{stem}{self.count}"

    def number(self) -> Type:
        return Type(f"{self.random.choice(NUMBERS)} {{0}}{{{{}}}}", [Leaf("{0}", "{0} = {1}")])

    def array(self) -> Type:
        kind = self.random.choice(NUMBERS)
        length = self.random.randint(THREADS, 5)
        form = self.random.choice(
            [f"{kind} {{0}}[{length}]", f"std::array<{kind}, {length}> {{0}}"]
        )
        every = "for (auto& element : {0}) element = {1}"
        return Type(form + "{{}}", [Leaf(self.random.choice(["{0}[i]", "{0}[1]"]), every)])

    def handle(self) -> Type:
        kind = self.random.choice(NUMBERS)
        vec = f"weft::Vec<{kind}>({THREADS})"
        element = Leaf("{0}[i]", "{0}.fill({1})", is_shared=True)
        return self.random.choice(
            [
                Type(f"weft::Vec<{kind}> {{0}} = {vec}", [element], holds_vec=True),
                Type(f"weft::Slice<{kind}> {{0}} = {vec}.slice(0, {THREADS})", [element]),
                Type(
                    f"weft::Field<{kind}, 2> {{0}} = weft::Field<{kind}, 2>({{{{{THREADS}, 2}}}})",
                    [Leaf("{0}(i, 1)", "{0}.fill({1})", is_shared=True)],
                ),
                Type(f"weft::Param<{kind}> {{0}}", [Leaf("{0}.get()", "{0}.set({1})", 100, True)]),
            ]
        )

    def variable(self) -> Type:
        makers = [self.number, self.number, self.array, self.handle]
        if self.structs and self.random.random() < 0.4:
            return self.random.choice(self.structs)
        return self.random.choice(makers)()

    def member(self) -> Type:
        roll = self.random.random()
        if roll < 0.12:
            width = self.random.randint(2, 7)
            return Type(f"unsigned {{0}} : {width} = 0", [Leaf("{0}", "{0} = {1}", 1 << width)])
        if roll < 0.24:
            return Type(f"[[no_unique_address]] {self.random.choice(UNUSED)} {{0}}{{{{}}}}")
        if roll < 0.3:
            number = self.number()
            return Type("alignas(16) " + number.declaration, number.leaves)
        return self.variable()

    def add_struct(self) -> None:
        name = f"S{len(self.structs)}"
        struct = Type(name + " {0}", name=name)
        heading = f"struct {name}"
        if self.structs and self.random.random() < 0.4:
            base = self.random.choice(self.structs)
            heading += f" : {base.name}"
            struct.leaves += base.leaves
            struct.holds_vec = base.holds_vec
        lines = [self.random.choice(["", "", f"{name}() {{}}", f"virtual ~{name}() = default;"])]
        for member in [self.member() for _ in range(self.random.randint(1, 4))]:
            member_name = self.name("m")
            lines.append(member.declaration.format(member_name) + ";")
            struct.leaves += [leaf.within("." + member_name) for leaf in member.leaves]
            struct.holds_vec |= member.holds_vec
        self.declarations.append(heading + " {\n    " + "\n    ".join(lines) + "\n};")
        self.structs.append(struct)

    def assign(self, variables: dict[str, Type]) -> tuple[list[str], dict[tuple[str, Leaf], int]]:
        values = {
            (name, leaf): self.random.randrange(leaf.limit)
            for name, kind in variables.items()
            for leaf in kind.leaves
        }
        return [leaf.write.format(name, v) + ";" for (name, leaf), v in values.items()], values

    def source(self) -> str:
        for _ in range(self.random.randint(1, 4)):
            self.add_struct()
        variables = {self.name("v"): self.variable() for _ in range(self.random.randint(2, 7))}
        lines = [kind.declaration.format(name) + ";" for name, kind in variables.items()]
        # A capture by value keeps the first values, and any other sees the second.
        first_lines, first = self.assign(variables)
        second_lines, second = self.assign(variables)
        lines += first_lines

        expected = 0
        inner: str | None = None
        for _ in range(self.random.randint(1, 3)):
            names = self.random.sample(list(variables), self.random.randint(1, len(variables)))
            copied = {n for n in names if not variables[n].holds_vec and self.random.random() < 0.5}
            used = [(name, leaf) for name in names for leaf in variables[name].leaves]
            used = self.random.sample(used, min(len(used), self.random.randint(1, 8)))
            body = [f"{HASH} hash = {inner + '(i)' if inner else 0};"]
            for name, leaf in used:
                body.append(f"hash = hash * 131 + static_cast<int>({leaf.read.format(name)});")
                is_first = name in copied and not leaf.is_shared
                expected = (expected * 131 + (first if is_first else second)[name, leaf]) % 2**64
            if inner:
                names.append(inner)
                copied |= {inner} if self.random.random() < 0.5 else set()
            captures = self.capture_list(names, copied)
            inner = self.name("f")
            lines.append(f"const auto {inner} = [{captures}](int i) {{")
            lines += [f"    {line}" for line in [*body, "return hash;"]] + ["};"]

        lines += [*second_lines, f"weft::Vec<{HASH}> out({THREADS});", self.launch(inner)]
        lines.append(f"EXPECT_EQ(out.to_vector(), std::vector({THREADS}, {expected}ULL));")
        test = f"TEST(Captures, seed_{self.seed}) {{\n    " + "\n    ".join(lines) + "\n}"
        return "\n".join([f"namespace seed_{self.seed} {{", *self.declarations, test, "}\n"])

    def capture_list(self, names: list[str], copied: set[str]) -> str:
        """Compilers order the implicit captures differently, and the explicit ones alike."""
        default = self.random.choice(["", "&", "="])
        spelt = [
            name if name in copied else f"&{name}"
            for name in names
            if default != ("=" if name in copied else "&")
        ]
        return ", ".join(filter(None, [default, *spelt]))

    def launch(self, function: str | None) -> str:
        return self.random.choice(
            [
                f"weft::parallel_for({THREADS}, [&](int i) {{ out[i] = {function}(i); }});",
                f"weft::launch({THREADS}, [=](const weft::Thread& t, {HASH}& hash) "
                f"{{ hash = {function}(t.x()); }}, out);",
                f"weft::launch({THREADS}, [](const weft::Thread& t, decltype({function})& f, "
                f"{HASH}& hash) {{ hash = f(t.x()); }}, {function}, out);",
            ]
        )


def captures_source(seeds: range) -> str:
    return "\n".join([PRELUDE, *(Case(seed).source() for seed in seeds), "}  // namespace\n"])
