"""Tables for other programs."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from itertools import chain

# A spreadsheet program takes text that starts so for a formula, unless an apostrophe leads.
FORMULA_SIGNS = ("=", "+", "-", "@")


def csv_bytes(header: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Numbers keep all their digits, None is an empty cell, and text is never a formula."""
    out = io.StringIO()
    csv.writer(out).writerows(map(_inert, row) for row in chain([header], rows))
    written = out.getvalue()
    # Excel needs the byte-order mark to read accents; scripts are better off without one.
    return written.encode("ascii" if written.isascii() else "utf-8-sig")


def _inert(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_SIGNS):
        return f"'{value}"
    return value
