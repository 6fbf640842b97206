"""Formulas in an .xlsx workbook that no spreadsheet program has computed."""

from __future__ import annotations

import io
import posixpath
import re
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

_WORKBOOK, _PARTS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")


def uncomputed_formulas(content: bytes) -> dict[str, str]:
    """For each sheet that has such formulas, the address of the first."""
    if not is_zipfile(io.BytesIO(content)):
        return {}
    with ZipFile(io.BytesIO(content)) as archive:
        parts = set(archive.namelist())
        if not parts >= {_WORKBOOK, _PARTS}:
            return {}
        book, links = (ElementTree.fromstring(archive.read(part)) for part in (_WORKBOOK, _PARTS))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        settings = book.iterfind("{*}calcPr")
        pending = any(each.get("fullCalcOnLoad") in ("1", "true") for each in settings)
        found = {}
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            part = posixpath.join("xl", targets.get(link, "")).lstrip("/")
            if part in parts and (address := _first_uncomputed(archive.read(part), pending)):
                found[sheet.get("name", "")] = address
        return found


def _first_uncomputed(sheet: bytes, pending: bool) -> str | None:
    """Scripts store no value, or store 0 for every formula and ask for a calculation on opening."""
    if not _FORMULA.search(sheet):
        return None
    first, all_zero = None, True
    for _, element in ElementTree.iterparse(io.BytesIO(sheet)):
        if not element.tag.endswith("}row"):
            continue
        for cell in element.iterfind("{*}c/{*}f/.."):
            value, address = cell.findtext("{*}v"), cell.get("r", "a cell")
            if value is None or not (value or cell.get("t") == "str"):
                return address
            first, all_zero = first or address, all_zero and value == "0"
        element.clear()
    return first if pending and all_zero else None
