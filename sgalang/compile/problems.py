"""Carry on after a fault, so that one pass finds them all and reports each once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar, cast

from sgalang.diagnostics import Diagnostic, SgaError, Span, error
from sgalang.records import record

T = TypeVar("T")
U = TypeVar("U")
_NESTED_LOOKUPS = 8
_MOST_ALIKE = 3  # more with one place and one fix have one cause, and are told as one
_MOST_ERRORS = 200


class Reported(Exception):
    """This cannot go on, for a fault that has been reported already."""


class GiveUp(Exception):
    """Nothing more can be compiled."""


class _TooDeep(Exception):
    pass


@record()
class Step:
    """Something that is worked out once, and may need others."""

    key: Hashable
    name: str
    span: Span
    is_node: bool = False


class Problems:
    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self._found = {(d.message, d.span): d for d in diagnostics}
        self._alike: dict[tuple[Span | None, str], dict[tuple[str, Span | None], Diagnostic]] = {}
        self._done: dict[Hashable, Any] = {}
        self._chain: dict[Hashable, tuple[Step, Callable[[], Any]]] = {}
        self._depth = 0

    def add(self, *diagnostics: Diagnostic) -> None:
        for diagnostic in diagnostics:
            key = diagnostic.message, diagnostic.span
            alike = self._alike.setdefault((diagnostic.span, diagnostic.hint), {})
            alike.setdefault(key, diagnostic)
            if len(alike) <= _MOST_ALIKE or not diagnostic.hint:
                self._found.setdefault(key, diagnostic)
        if len(self._found) > _MOST_ERRORS and len(self.errors) > _MOST_ERRORS:
            self._found["", None] = Diagnostic(f"stopped after {_MOST_ERRORS} errors")
            raise GiveUp

    def once_at(self, span: Span, message: str, hint: str) -> Exception:
        """For a fault that each member of a series would meet in its own words."""
        return Reported() if (span, hint) in self._alike else error(message, span, hint)

    @property
    def errors(self) -> list[Diagnostic]:
        return [found for found in self._found.values() if found.severity == "error"]

    def in_order(self) -> list[Diagnostic]:
        def place(found: Diagnostic) -> tuple[bool, str, int]:
            span = found.span
            return (False, span.source.name, span.start) if span else (True, "", 0)

        shown = dict(self._found)
        for (_, hint), alike in self._alike.items():
            if hint and len(alike) > _MOST_ALIKE:
                (key, first), *others = alike.items()
                for other, _ in others:
                    shown.pop(other, None)
                shown[key] = replace(
                    first, message=f"{first.message} (and {len(others):,} more like it)"
                )
        return sorted(shown.values(), key=place)

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except SgaError as fault:
            self.add(*fault.diagnostics)
        except Reported:
            pass

    def each(self, items: Iterable[T], work: Callable[[T], U]) -> list[U]:
        """All the results; if any item fails, the others are still tried."""
        results, failed = [], False
        for item in items:
            try:
                results.append(work(item))
            except SgaError as fault:
                self.add(*fault.diagnostics)
                failed = True
            except Reported:
                failed = True
        if failed:
            raise Reported
        return results

    def once(self, step: Step, work: Callable[[], T]) -> T:
        """The result of `work`, remembered. Chains of any length keep the call stack short."""
        if step.key not in self._done:
            if step.key in self._chain:
                raise self._cycle(step)
            self._chain[step.key] = step, work
            if self._depth >= _NESTED_LOOKUPS:
                raise _TooDeep
            if self._depth:
                self._finish(step.key)
            while not self._depth and self._chain:
                try:
                    self._finish(next(reversed(self._chain)))
                except _TooDeep:
                    continue
        result = self._done[step.key]
        if result is Reported:
            raise Reported
        return cast(T, result)

    def _finish(self, key: Hashable) -> None:
        step, work = self._chain[key]
        result: Any = Reported
        self._depth += 1
        try:
            with self.caught():
                result = work()
        except RecursionError:
            if self._depth > 1:
                raise _TooDeep from None
            hint = "give some of its parts names of their own"
            self.add(Diagnostic(f"`{step.name}` is nested too deeply", step.span, hint))
        finally:
            self._depth -= 1
        del self._chain[key]
        self._done[key] = result

    def cycle_of_members(self, names: Sequence[str], span: Span) -> Exception:
        shown = [*names[:5], *["…"][: len(names) > 5], names[0]]
        path = " needs ".join(f"`{name}`" for name in shown)
        hint = "let each member read only earlier ones, and give the first a value of its own"
        return self.once_at(span, f"these members form a cycle: {path}", hint)

    def _cycle(self, again: Step) -> Exception:
        steps = [step for step, _ in self._chain.values()]
        loop = steps[[step.key for step in steps].index(again.key) :]
        names = list(dict.fromkeys(step.name for step in loop))
        if all("[" in name for name in names):
            return self.cycle_of_members(names, again.span)
        if not all(step.is_node for step in loop):
            path = " needs ".join(f"`{name}`" for name in [*names, again.name])
            hint = "state one of them on its own; for another population's value, write `base.name`"
            return error(f"these form a cycle: {path}", again.span, hint)
        first, *rest = [again.name, *reversed(names[1:])]
        unrolled = " -> ".join([f"{first}_before", *rest, f"{first}_after"])
        hint = f"a cause comes before its effect, so give each time its own node: {unrolled}"
        hint += f";\nor use an index, and read `{first}[t - 1]`"
        return error(
            f"the arrows form a cycle: {' -> '.join([first, *rest, first])}", again.span, hint
        )
