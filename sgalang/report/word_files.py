"""A Word report as a file: its record, the same bytes each time, and its text for `sga verify`."""

from __future__ import annotations

import html
import io
import zipfile
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from sgalang.report.record import digest

_RECORD = "urn:sgalang:record"


def saved(file: Any, record: str) -> bytes:
    """The record is a custom XML part, which Word keeps and does not show."""
    content = f'<record xmlns="{_RECORD}">{html.escape(record, quote=False)}</record>'.encode()
    part = Part(PackURI("/customXml/item2.xml"), "application/xml", content, file.part.package)
    file.part.relate_to(part, RELATIONSHIP_TYPE.CUSTOM_XML)
    dated, out = io.BytesIO(), io.BytesIO()
    file.save(dated)
    with zipfile.ZipFile(dated) as source, zipfile.ZipFile(out, "w") as undated:
        for name in source.namelist():
            undated.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return out.getvalue()


def opened(content: bytes, most: int) -> tuple[str, str]:
    """Its text and its record. Both are empty if it is no Word file."""
    try:
        if sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(content)).infolist()) > most:
            return "", ""
        file = docx.Document(io.BytesIO(content))
        own = (r for r in file.part.rels.values() if r.reltype == RELATIONSHIP_TYPE.CUSTOM_XML)
        roots = (parse_xml(each.target_part.blob) for each in own)
        return text_of(file), "".join(
            e.text or "" for e in roots if e.tag == f"{{{_RECORD}}}record"
        )
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        return "", ""


def text_of(file: Any) -> str:
    """A line for each paragraph and picture, with the headline figures marked as in HTML."""
    lines = []
    for paragraph in file.element.body.iter(qn("w:p")):
        words = ""
        for run in paragraph.iter(qn("w:r")):
            text = html.escape(run.text.replace("\n", " "))
            keys = run.xpath("../../w:sdtPr/w:tag/@w:val")
            words += f'<span data-figure="{html.escape(keys[0])}">{text}</span>' if keys else text
        pictures = (file.part.related_parts[each] for each in paragraph.xpath(".//a:blip/@r:embed"))
        lines += [words, *(f"[a picture] {digest(each.blob)}" for each in pictures)]
    return "".join(f"{line}\n" for line in lines)
