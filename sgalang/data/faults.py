"""Gathering what is wrong with a table, so that one run reports all of it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sgalang.diagnostics import Diagnostic, SgaError

MOST_SHOWN = 20


class BadCell(Exception):
    """A value that cannot be used. Whoever catches it knows its place."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint


class Faults:
    def __init__(self) -> None:
        self._found: dict[Diagnostic, None] = {}

    def add(self, problem: SgaError) -> None:
        self._found.update(dict.fromkeys(problem.diagnostics))

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except SgaError as problem:
            self.add(problem)

    def raise_any(self) -> None:
        found = list(self._found)
        if len(found) > MOST_SHOWN + 1:
            rest = found[MOST_SHOWN:]
            found[MOST_SHOWN:] = [Diagnostic(f"and {len(rest):,} more faults", rest[0].span)]
        if found:
            raise SgaError(*found)
