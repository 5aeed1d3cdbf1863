"""C++ text as a tree, so that the shrinker knows which pieces it may replace."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Scalar:
    name: str
    bits: int
    signed: bool = False
    real: bool = False

    def __str__(self) -> str:
        return self.name


BOOL = Scalar("bool", 1)
U8, U16, U32, U64, U128 = (Scalar(f"u{bits}", bits) for bits in (8, 16, 32, 64, 128))
I8, I16, I32, I64, I128 = (Scalar(f"i{bits}", bits, signed=True) for bits in (8, 16, 32, 64, 128))
F32 = Scalar("float", 32, signed=True, real=True)
F64 = Scalar("double", 64, signed=True, real=True)


@dataclass(frozen=True, eq=False)
class Node:
    """An expression of `type`, a statement, or, if neither, text that must stay as it is."""

    parts: tuple["Node | str", ...]
    type: Scalar | None = None
    is_statement: bool = False
    # What it holds is well defined only in this place, and must not be lifted out.
    is_fence: bool = False
    # The name that it declares. It is left out unless the parts that follow it use that name.
    defines: str = ""

    def children(self) -> Iterator["Node"]:
        return (part for part in self.parts if isinstance(part, Node))

    def render(self, edits: Mapping["Node", "Node"] | None = None) -> str:
        if edits and self in edits:
            return edits[self].render(edits)
        rest = ""
        for part in reversed(self.parts):
            if isinstance(part, str):
                rest = part + rest
            elif not part.defines or re.search(rf"\b{part.defines}\b", rest):
                rest = part.render(edits) + rest
        return rest


Piece = Node | str


def text(template: str, *pieces: Piece) -> Node:
    """Puts a piece in place of each `@`."""
    first, *rest = template.split("@")
    parts: list[Piece] = [first]
    for piece, following in zip(pieces, rest, strict=True):
        parts += [piece, following]
    return Node(tuple(parts))


def expression(type: Scalar, template: str, *pieces: Piece) -> Node:
    return Node(text(template, *pieces).parts, type)


def statement(template: str, *pieces: Piece) -> Node:
    return Node(text(template + "\n", *pieces).parts, is_statement=True)


def definition(name: str, template: str, *pieces: Piece) -> Node:
    return Node(text(template, *pieces).parts, defines=name)


def sequence(statements: Iterable[Node]) -> Node:
    return Node(tuple(statements), is_statement=True)


def joined(pieces: Iterable[Piece]) -> Node:
    return Node(tuple(part for piece in pieces for part in (", ", piece))[1:])
