"""What a report says, apart from how it looks. Every string in it is plain text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field
from typing import Any, Literal

from sgalang.records import record
from sgalang.report.drawing.marks import Drawing

Style = Literal[
    "plain", "strong", "quiet", "flag", "code", "var", "sup", "sub", "link", "headline", "break"
]


@record()
class Run:
    text: str
    style: Style = "plain"
    target: str = ""  # a link's anchor, or a headline figure's key


Text = str | Run | Sequence["Text"]
BREAK = Run("", "break")


def runs(text: Text) -> Iterator[Run]:
    if isinstance(text, str | Run):
        run = Run(text) if isinstance(text, str) else text
        if run.text or run.style == "break":
            yield run
    else:
        for part in text:
            yield from runs(part)


def plain_text(text: Text, line_break: str = "\n") -> str:
    return "".join(line_break if run.style == "break" else run.text for run in runs(text))


def joined(parts: Iterable[Text], between: Text = ", ") -> Text:
    said = (part for part in parts if any(runs(part)))
    return [[between if at else "", part] for at, part in enumerate(said)]


def first_of(parts: Sequence[Text], most: int) -> Text:
    return joined([*parts[:most], f"and {len(parts) - most} more" * (len(parts) > most)], "; ")


def with_note(text: Text, note: str | None) -> Text:
    return [text, BREAK, Run(note, "quiet")] if note else text


def sentence(message: str) -> Text:
    """One of the program's own messages, which put names in backticks."""
    message = message[:1].upper() + message[1:] + "." * (not message.endswith((".", "?", ":")))
    return ticked(message)


def ticked(message: str) -> Text:
    return [Run(part, "code") if at % 2 else part for at, part in enumerate(message.split("`"))]


@record()
class Paragraph:
    text: Text
    style: Literal["plain", "lead", "note", "caution"] = "plain"


@record()
class Bullets:
    items: Sequence[Text]
    numbered: bool = False

    def __bool__(self) -> bool:
        return bool(self.items)


@record()
class Table:
    """A heading that starts with `>` is of a column of figures. Empty columns are left out."""

    caption: str
    head: Sequence[str]
    rows: Sequence[Sequence[Text]]

    def __bool__(self) -> bool:
        return bool(self.rows)

    @property
    def columns(self) -> list[Column]:
        every = zip(self.head, zip(*self.rows, strict=True), strict=True)
        return [
            Column(head.removeprefix(">"), head.startswith(">"), cells)
            for head, cells in every
            if any(runs(cells))
        ]

    @property
    def wordy(self) -> bool:
        """Whether it has many columns, and sentences in some."""
        lengths = (sum(len(run.text) for run in runs(cell)) for row in self.rows for cell in row)
        return len(self.columns) > 4 and max(lengths) > 30

    @property
    def body(self) -> list[list[tuple[Column, Text]]]:
        columns = self.columns
        return [[(each, each.cells[at]) for each in columns] for at in range(len(self.rows))]


@record()
class Column:
    head: str
    figures: bool
    cells: Sequence[Text]


@record()
class Figure:
    drawings: Sequence[Drawing]  # set side by side
    caption: Text
    table: Table | None = None  # the same figures, for a format that cannot draw

    def __bool__(self) -> bool:
        return bool(self.drawings)


@record()
class Tile:
    label: str
    value: Text
    note: Text = ""


@record()
class Tiles:
    tiles: Sequence[Tile]

    def __bool__(self) -> bool:
        return bool(self.tiles)


@record()
class Entry:
    """One item of a log. Facts with nothing to say are left out."""

    anchor: str
    title: Text
    facts: Sequence[tuple[str, Text]]

    @property
    def stated(self) -> list[tuple[str, Text]]:
        return [(term, text) for term, text in self.facts if any(runs(text))]


@record()
class Commands:
    lines: Sequence[str]
    language: str = "sh"


@record()
class Panel:
    """The what-if panel, which only a page can hold."""

    data: dict[str, Any]


@record()
class Section:
    title: str
    blocks: Sequence[Block]
    anchor: str = ""

    def __bool__(self) -> bool:
        return any(self.blocks)


Block = Paragraph | Bullets | Table | Figure | Tiles | Entry | Commands | Panel | Section | None


@record()
class Headline:
    """A figure that a paper may quote, and that `sga verify` looks for."""

    text: str
    value: float | None = None
    error: float = 0.0


@record()
class Document:
    title: str
    subtitle: str
    summary: Section
    sections: Sequence[Section] = ()
    headlines: dict[str, Headline] = field(default_factory=dict)
