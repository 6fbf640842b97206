"""The members of indexes, and of the names that are declared over them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property

from sgalang.records import record


@record(eq=False)
class Index:
    name: str
    labels: tuple[str, ...]
    first: int | None = None  # where its members are whole numbers
    title: str | None = None
    of_sites: bool = False

    @cached_property
    def places(self) -> dict[str, int]:
        return {label: at for at, label in enumerate(self.labels)}

    @property
    def extent(self) -> str:
        if self.first is not None:
            return f"runs from {self.labels[0]} to {self.labels[-1]}"
        return f"has {', '.join(self.labels[:8])}" + ", …" * (len(self.labels) > 8)


@record()
class Position:
    index: Index
    at: int

    @property
    def label(self) -> str:
        return self.index.labels[self.at]

    @property
    def number(self) -> int:
        return self.at + (self.index.first or 0)


@record()
class Member:
    """Which member of the indexed name `series` a declaration is. `variables` name positions."""

    series: str
    variables: tuple[str, ...]
    positions: tuple[Position, ...]

    @property
    def title(self) -> str:
        """For a reader: `year 3, well`."""
        each = self.positions
        return ", ".join(f"{p.index.name} " * (p.index.first is not None) + p.label for p in each)


def member_name(series: str, labels: Iterable[str]) -> str:
    return f"{series}[{','.join(labels)}]"


def every_member(indexes: Iterable[Index]) -> Iterator[tuple[Position, ...]]:
    each = ([Position(index, at) for at in range(len(index.labels))] for index in indexes)
    return itertools.product(*each)
