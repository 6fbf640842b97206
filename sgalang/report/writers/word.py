"""A document for Word, in Word's own styles, so that it takes on the look of any template."""

from __future__ import annotations

import io
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from sgalang.diagnostics import printable
from sgalang.report import document as doc
from sgalang.report.drawing.canvas import QUIET, RUST
from sgalang.report.drawing.marks import Drawing
from sgalang.report.writers.raster import as_png

_WIDTH, _HEIGHT, _MARGIN, _PIXEL = 166, 215, 22, 0.25  # millimetres
_LONGEST_TAG = 64


def as_word(document: doc.Document) -> Any:
    writer = _Writer()
    writer.file.core_properties.title = printable(document.title)[:255]
    writer.paragraph(document.title, "Title")
    writer.paragraph(document.subtitle, "Subtitle")
    for section in (document.summary, *document.sections):
        writer.block(section, 1)
    return writer.file


class _Writer:
    def __init__(self) -> None:
        self.file: Any = docx.Document()
        self._counts = Counter[str]()
        page, facts = self.file.sections[0], self.file.core_properties
        page.page_width, page.page_height = Mm(210), Mm(297)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(_MARGIN)
        facts.author = facts.comments = ""
        self.file.styles["Normal"].paragraph_format.space_after = Pt(6)
        caption = self.file.styles["Caption"].font
        caption.bold, caption.color.rgb = False, RGBColor.from_string(QUIET[1:])
        self.file.styles["Normal"].font.size = Pt(10)
        cell = self.file.styles.add_style("Table Text", 1)
        cell.base_style = self.file.styles["No Spacing"]
        cell.font.size, cell.paragraph_format.space_after = Pt(9), Pt(2)

    def block(self, block: doc.Block, level: int) -> None:
        match block:
            case _ if not block:
                return
            case doc.Section(title, blocks, anchor):
                if title:
                    self._heading(title, level, anchor)
                for each in blocks:
                    self.block(each, level + bool(title))
            case doc.Paragraph(text, style):
                self.paragraph(text, "Intense Quote" if style == "caution" else "Normal")
            case doc.Bullets(items, numbered):
                for item in items:
                    self.paragraph(item, "List Number" if numbered else "List Bullet")
            case doc.Tiles(tiles):
                rows = [[tile.value for tile in tiles], [tile.note for tile in tiles]]
                labels = [tile.label for tile in tiles]
                self._table(doc.Table("", labels, rows[: 1 + any(doc.runs(rows[1]))]))
            case doc.Table():
                self._table(block)
            case doc.Figure(drawings, caption):
                self._pictures(drawings)
                self._caption("Figure", caption)
            case doc.Entry(anchor, title):
                self._heading(title, level, anchor)
                for term, fact in block.stated:
                    self.paragraph([doc.Run(f"{term}: ", "strong"), fact], "List Bullet")
            case doc.Commands(lines):
                for line in lines:
                    self.paragraph(doc.Run(line, "code"), "No Spacing")

    def paragraph(self, text: doc.Text, style: str) -> Any:
        paragraph = self.file.add_paragraph(style=style)
        _write(paragraph, text)
        return paragraph

    def _heading(self, title: doc.Text, level: int, anchor: str) -> None:
        heading = self.paragraph(title, f"Heading {min(level, 9)}")
        if anchor:
            number = self._next("bookmark")
            heading._p.append(_element("bookmarkStart", id=number, name=_bookmark(anchor)))
            heading._p.append(_element("bookmarkEnd", id=number))

    def _caption(self, kind: str, text: doc.Text) -> Any:
        caption = self.paragraph(f"{kind} ", "Caption")
        _wrap(caption.add_run(self._next(kind))._r, _element("fldSimple", instr=f"SEQ {kind}"))
        _write(caption, [". ", text])
        return caption

    def _table(self, block: doc.Table) -> None:
        if block.caption:
            self._caption("Table", block.caption).paragraph_format.keep_with_next = True
        columns = block.columns
        table = self.file.add_table(0, len(columns), "Light List Accent 1")
        table.autofit = False
        table._tbl.tblPr.find(qn("w:tblLook")).set(qn("w:firstColumn"), "0")
        table._tbl.tblPr.find(qn("w:tblLook")).set(qn("w:val"), "0420")
        needs = list(map(_need, columns))
        for column, need in zip(table.columns, needs, strict=True):
            column.width = Mm(_WIDTH * need / sum(needs))
        for at, texts in enumerate(
            zip(*([each.head, *each.cells] for each in columns), strict=True)
        ):
            row = table.add_row()
            row._tr.get_or_add_trPr().extend(
                map(_element, ("cantSplit", "tblHeader")[: 1 + (not at)])
            )
            for cell, column, text in zip(row.cells, columns, texts, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = "TableText"
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if column.figures else None
                paragraph.paragraph_format.keep_with_next = not at or None
                _write(paragraph, text)
        self.paragraph("", "No Spacing")

    def _pictures(self, drawings: Sequence[Drawing]) -> None:
        paragraph = self.paragraph("", "Normal")
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        paragraph.paragraph_format.keep_with_next = True
        for drawing in drawings:
            scale = min(_PIXEL, _WIDTH / drawing.width, _HEIGHT / drawing.height)
            picture = io.BytesIO(as_png(drawing))
            shape = paragraph.add_run().add_picture(picture, Mm(scale * drawing.width))
            shape._inline.docPr.set("descr", printable(drawing.description))

    def _next(self, kind: str) -> str:
        self._counts[kind] += 1
        return str(self._counts[kind])


def _write(paragraph: Any, text: doc.Text) -> None:
    for each in doc.runs(text):
        run = paragraph.add_run("\n" if each.style == "break" else printable(each.text))
        if each.style in ("strong", "flag", "var"):
            run.style = "Emphasis" if each.style == "var" else "Strong"
        if each.style in ("quiet", "flag"):
            run.font.color.rgb = RGBColor.from_string(
                (QUIET if each.style == "quiet" else RUST)[1:]
            )
        elif each.style in ("sup", "sub"):
            setattr(run.font, "superscript" if each.style == "sup" else "subscript", True)
        elif each.style == "code":
            run.font.name = "Consolas"
        elif each.style == "link":
            run.underline = True
            _wrap(run._r, _element("hyperlink", anchor=_bookmark(each.target)))
        elif each.style == "headline" and len(each.target) <= _LONGEST_TAG:
            # `sga verify` looks for these content controls.
            control, facts, content = map(_element, ("sdt", "sdtPr", "sdtContent"))
            facts.append(_element("tag", val=printable(each.target)))
            _wrap(run._r, content)
            _wrap(content, control)
            control.insert(0, facts)


def _need(column: doc.Column) -> float:
    """Its longest word, and a share that grows ever less with its longest line."""
    lines = [line for cell in column.cells for line in doc.plain_text(cell).split("\n")]
    word = max(map(len, " ".join([column.head, *lines]).split()), default=0)
    return float(1.3 * min(word, 18) + 4 + min(max(map(len, lines)), 90) ** 0.75)


def _bookmark(anchor: str) -> str:
    return f"sga{zlib.crc32(anchor.encode()):08x}"  # Word allows only short, plain names


def _element(tag: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{key}"): value for key, value in attributes.items()})


def _wrap(inner: Any, outer: Any) -> None:
    inner.addprevious(outer)
    outer.append(inner)
