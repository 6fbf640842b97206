"""A document as plain text for the terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from itertools import zip_longest

import click

from sgalang.diagnostics import printable
from sgalang.report import document as doc

WIDTH = 100
_NARROWEST = 16  # letters, of a column of words that has to wrap
_KEYBOARD = str.maketrans({"→": "->", "↔": "<->", "−": "-", "–": "-", "\u00a0": " "})


def as_text(document: doc.Document) -> str:
    lines = [*_heading(document.title, 0), *_wrapped(document.subtitle, 0)]
    for section in (document.summary, *document.sections):
        lines += _block(section, 0)
    return "\n".join(lines).strip("\n")


def section_text(section: doc.Section) -> str:
    return as_text(doc.Document("", "", section))


def _block(block: doc.Block, indent: int) -> Iterator[str]:
    match block:
        case _ if not block:
            return
        case doc.Section(title, blocks):
            yield from _heading(title, indent)
            for each in blocks:
                yield from _block(each, indent + 2 * bool(title))
        case doc.Paragraph(text, "caution"):
            lead, *rest = doc.runs(text)
            if lead.style == "strong":
                lead = doc.Run(lead.text.upper().removesuffix(". ") + ": ")
            yield from _wrapped([lead, *rest], indent)
        case doc.Paragraph(text):
            yield from _wrapped(text, indent)
        case doc.Bullets(items, numbered):
            for at, item in enumerate(items, 1):
                yield from _wrapped([f"{at}. " * numbered, item], indent)
        case doc.Table(caption):  # what follows the first sentence is for readers of a report
            yield from _wrapped(caption.partition(". ")[0], indent)
            yield from _table(block, indent + 2 * bool(caption))
        case doc.Figure(table=table):
            yield from _block(table, indent)
        case doc.Entry(title=title):
            yield from _wrapped(title, indent)
            for term, fact in block.stated:
                yield from _wrapped([f"{term.lower()}: ", fact], indent + 2 * bool(title))
        case doc.Commands(lines):
            yield from (" " * indent + printable(line) for line in lines)


def _lines(text: doc.Text) -> list[str]:
    parts = (
        run if run.style == "break" else printable(run.text.translate(_KEYBOARD))
        for run in doc.runs(text)
    )
    return doc.plain_text(list(parts)).split("\n")


def _heading(title: str, indent: int) -> list[str]:
    return ["", " " * indent + click.style(_lines(title)[0], bold=True)] if title else []


def _wrapped(text: doc.Text, indent: int) -> list[str]:
    lines = (piece for line in _lines(text) for piece in _cut(line, WIDTH - indent - 2))
    return [" " * (indent + 2 * bool(at)) + line for at, line in enumerate(lines)]


def _cut(line: str, width: int) -> list[str]:
    """Names stay whole, so that they can be copied."""
    return textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)


def _table(table: doc.Table, indent: int) -> Iterator[str]:
    columns = table.columns
    cells = [[[each.head], *map(_lines, each.cells)] for each in columns]
    widths = [max(len(line) for cell in column for line in cell) for column in cells]
    while sum(widths) + 2 * len(widths) + indent > WIDTH + 2 and max(widths) > _NARROWEST:
        widths[widths.index(max(widths))] -= 1
    cells = [
        [[piece for line in cell for piece in _cut(line, width)] for cell in column]
        for column, width in zip(cells, widths, strict=True)
    ]
    widths = [max((len(line) for cell in column for line in cell), default=0) for column in cells]
    for row in zip(*cells, strict=True):
        for line in zip_longest(*row, fillvalue=""):
            placed = zip(line, widths, columns, strict=True)
            texts = (t.rjust(w) if column.figures else t.ljust(w) for t, w, column in placed)
            yield (" " * indent + "  ".join(texts)).rstrip()
