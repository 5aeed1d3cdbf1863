"""What the code of one generated function may use."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import TypeVar

from .tree import U32, Node, Scalar

T = TypeVar("T")


@dataclass(frozen=True)
class Place:
    """An object that holds a number. An integer in `path` stands for any index below it."""

    type: Scalar
    path: tuple[str | int, ...]
    writable: bool = True


@dataclass(frozen=True)
class Record:
    name: str
    members: Sequence[Place]


@dataclass(frozen=True)
class Helper:
    name: str
    result: Scalar
    scalars: Sequence[Scalar]
    # The caller's variables that follow the scalars. With any, the helper has side effects.
    passed: Sequence[str]
    iterations: int
    # The type of a last parameter, which is a reference to a number.
    reference: Scalar | None = None
    returns_record: bool = False


@dataclass
class Unit:
    """What all the functions of one kernel share."""

    random: Random
    # Each kernel uses only some features, which makes each of those far more frequent in it.
    features: set[str]
    integers: list[Scalar]
    reals: list[Scalar]
    # The element types of `source` and `target`.
    source: str = "u32"
    target: str = "u32"
    # A thread owns `slot_width` elements of `target`, from its variable `slot` on.
    slot_type: Scalar = U32
    slot_width: int = 1
    records: list[Record] = field(default_factory=list)
    helpers: list[Helper] = field(default_factory=list)
    definitions: list[Node] = field(default_factory=list)
    serial: Iterator[int] = field(default_factory=itertools.count)

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self.serial)}"

    def any_type(self) -> Scalar:
        return self.random.choice(self.integers + self.reals)


@dataclass
class Scope:
    unit: Unit
    # The loop iterations still allowed. lavapipe ends a thread's loops after 65,535 in all.
    iterations: int
    # How often, at most, the code being written runs.
    repeats: int = 1
    declarations: list[Node] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    # Addresses with at least four 32-bit words behind them, in the form of `Place.path`.
    windows: list[tuple[str | int, ...]] = field(default_factory=list)
    constant_windows: list[tuple[str | int, ...]] = field(default_factory=list)
    arrays: list[tuple[str, Scalar, int]] = field(default_factory=list)
    # The function's variables with a fixed role, such as `pointer` and `totals`.
    has: set[str] = field(default_factory=set)
    # Small numbers that step from one thread or iteration to the next.
    coordinates: list[str] = field(default_factory=list)
    # Variables that hold such numbers. Each keeps its stride until only some threads change it.
    walkers: list[tuple[str, Scalar]] = field(default_factory=list)

    @property
    def random(self) -> Random:
        return self.unit.random

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def afford(self, iterations: int) -> bool:
        """Takes a loop's iterations from the allowance, if they fit in it."""
        if iterations * self.repeats > self.iterations:
            return False
        self.iterations -= iterations * self.repeats
        return True

    def choose(self, options: Sequence[tuple[float, Callable[[], T | None]]]) -> T:
        """Calls options, picked by weight, until one gives a result."""
        while True:
            (option,) = self.random.choices([f for _, f in options], [w for w, _ in options])
            if (result := option()) is not None:
                return result
