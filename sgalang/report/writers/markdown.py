"""A document as GitHub's Markdown. Pictures are SVG within the file."""

from __future__ import annotations

import base64
import html
import re
from collections.abc import Iterable, Iterator

from sgalang.diagnostics import printable
from sgalang.report import document as doc

_TAGS = {"strong": "b", "flag": "b", "var": "i", "sup": "sup", "sub": "sub"}


def as_markdown(document: doc.Document, level: int = 1) -> str:
    parts = [f"{'#' * level} {_escaped(document.title)}", _escaped(document.subtitle)]
    for section in (document.summary, *document.sections):
        parts += _block(section, level + 1)
    return "\n\n".join(filter(None, parts))


def _block(block: doc.Block, level: int) -> Iterator[str]:
    match block:
        case _ if not block:
            return
        case doc.Section(title, blocks):
            yield title and f"{'#' * level} {_escaped(title)}"
            for each in blocks:
                yield from _block(each, level + bool(title))
        case doc.Paragraph(text, style):
            yield "> " * (style == "caution") + _text(text)
        case doc.Bullets(items, numbered):
            yield "\n".join(f"{'1.' if numbered else '-'} {_text(item)}" for item in items)
        case doc.Tiles(tiles):
            rows = [
                [tile.label, doc.Run(doc.plain_text(tile.value), "strong"), tile.note]
                for tile in tiles
            ]
            yield from _block(doc.Table("", ["", ">", ""], rows), level)
        case doc.Table(caption):
            rule = "|" + "".join(" ---: |" if each.figures else " --- |" for each in block.columns)
            body = (_row(cell for _, cell in row) for row in block.body)
            yield _escaped(caption)
            yield "\n".join([_row(each.head for each in block.columns), rule, *body])
        case doc.Figure(table=doc.Table() as table):  # forges do not show pictures within a file
            yield from _block(table, level)
        case doc.Figure(drawings, caption):
            for drawing in drawings:
                picture = base64.b64encode(str(drawing).encode()).decode()
                yield f"![{_escaped(drawing.description)}](data:image/svg+xml;base64,{picture})"
            yield _text(caption)
        case doc.Entry(title=title):
            yield f"{'#' * level} {_text(title)}"
            yield "\n".join(f"- {term}: {_text(fact)}" for term, fact in block.stated)
        case doc.Commands(lines, language):
            fence = _ticks("".join(lines), 3)
            yield "\n".join([fence + language, *map(printable, lines), fence])


def _row(cells: Iterable[doc.Text]) -> str:
    return "| " + " | ".join(map(_text, cells)) + " |"


def _text(text: doc.Text) -> str:
    def written(run: doc.Run) -> str:
        if run.style == "headline":  # `sga verify` looks for these
            key = html.escape(run.target).replace("|", "&#124;")
            return f'<span data-figure="{key}">{_escaped(run.text)}</span>'
        tag = "code" if run.style == "code" else _TAGS.get(run.style)
        return (
            "<br>"
            if run.style == "break"
            else f"<{tag}>{_escaped(run.text)}</{tag}>"
            if tag
            else _escaped(run.text)
        )

    # A line must not start as a list or a rule does.
    return re.sub(
        r"^ *(\d*)(?=[-+=.)](?: |$)|[-=]{2})", r"\1\\", "".join(map(written, doc.runs(text)))
    )


def _escaped(text: str) -> str:
    """An invisible joiner keeps a forge from making mentions, links and references of it."""
    inert = re.sub(r"[\\`*_\[\]<>|~&$!#]", r"\\\g<0>", printable(text))
    return re.sub(r"[@#]|:(?=\S)|(?<=www)(?=\.)", "\\g<0>\u2060", inert)


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
