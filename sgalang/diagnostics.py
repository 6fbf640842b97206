"""What is wrong with a user's file, where, and how to mend it."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from sgalang.records import record


@record()
class Source:
    """A file's text, with `\\n` line ends. `name` is the path as the user would type it."""

    name: str
    text: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of a source, as offsets into its text."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def place(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


@record()
class Diagnostic:
    message: str
    span: Span | None = None
    hint: str = ""
    related: tuple[tuple[Span, str], ...] = ()
    severity: Literal["error", "warning"] = "error"

    def render(self) -> str:
        head = f"{self.severity}: {self.message}"
        lines = [f"{self.span.place}: {head}", *_excerpt(self.span)] if self.span else [head]
        for span, note in self.related:
            lines += [f"{span.place}: note: {note}", *_excerpt(span)]
        if self.hint:
            lines.append("  fix: " + self.hint.replace("\n", "\n       "))
        return "\n".join(map(printable, "\n".join(lines).split("\n")))


class SgaError(Exception):
    """One or more faults in the user's files or options."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n\n".join(diagnostic.render() for diagnostic in self.diagnostics)


def error(message: str, span: Span | None = None, hint: str = "") -> SgaError:
    return SgaError(Diagnostic(message, span, hint))


def warning(message: str, span: Span | None = None, hint: str = "") -> Diagnostic:
    return Diagnostic(message, span, hint, severity="warning")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A hint that names the nearest known word, or nothing if none is near."""
    by_folded = {name.casefold(): name for name in sorted(known)}
    near = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f"did you mean `{by_folded[near[0]]}`?" if near else ""


def _excerpt(span: Span, width: int = 100) -> list[str]:
    text = span.source.text
    column = span.column - 1
    begin = span.start - column
    stop = text.find("\n", begin)
    line = text[begin : stop if stop >= 0 else len(text)]
    skipped = max(0, column - width // 2) if len(line) > width else 0
    shown = line[skipped : skipped + width]
    marks = max(1, min(span.end - span.start, len(shown) - column + skipped))
    number = str(span.line)
    return [
        f"  {number} | {shown}",
        f"  {' ' * len(number)} | {' ' * (column - skipped)}{'^' * marks}",
    ]


def printable(text: str) -> str:
    """Users' text, without anything that a terminal would take as a command."""
    return "".join(character if character.isprintable() else " " for character in text)
