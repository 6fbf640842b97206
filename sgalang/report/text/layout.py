"""Plain text for the terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

import click

from sgalang.diagnostics import printable

WIDTH = 100


def heading(text: str) -> list[str]:
    return ["", click.style(printable(text), bold=True)]


def wrapped(text: str, indent: int = 2) -> list[str]:
    return textwrap.wrap(
        printable(text), WIDTH, initial_indent=" " * indent, subsequent_indent=" " * (indent + 2)
    )


def table(rows: Sequence[Sequence[str]], right: Sequence[int] = (), indent: int = 2) -> list[str]:
    """Columns side by side; those in `right` are set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        " " * indent
        + "  ".join(
            printable(cell).rjust(width) if at in right else printable(cell).ljust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
