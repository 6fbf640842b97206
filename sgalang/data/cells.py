"""What a table's cell holds, and how its words are compared."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from string import ascii_lowercase
from typing import NamedTuple


class Labelled(NamedTuple):
    """A Stata or SPSS number with its value label."""

    code: float
    label: str
    among_truths: bool = True


# Text is as typed. A float is a number that the file stores as one, so it has a single reading.
Cell = str | float | Labelled

_MISSING = frozenset({"", ".", "na", "n/a", "#n/a", "nan", "null", "#null!", "<na>"}).union(
    f".{letter}"
    for letter in ascii_lowercase  # Stata's kinds of missing value
)
_LETTER = re.compile(r"(?!(?<=[\d.])[eE][-+]?\d)[^\W\d]")  # but not an exponent's
_TRUTHS = {"yes": 1.0, "y": 1.0, "true": 1.0, "t": 1.0, "no": 0.0, "n": 0.0, "false": 0.0, "f": 0.0}


def text(cell: Cell) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", " ".join(cell.split()))
    return text(cell.label) if isinstance(cell, Labelled) else f"{cell:.15g}"


def loose(cell: Cell) -> str:
    """The same for spellings that differ only in case, or in spaces for underscores."""
    return text(cell).casefold().replace(" ", "_")


def matching(written: Cell, names: Iterable[str]) -> list[int]:
    """The positions of the names that `written` may mean; an exact match hides loose ones."""
    word, key = text(written), loose(written)
    near = {position: name for position, name in enumerate(names) if loose(name) == key}
    return [position for position, name in near.items() if name == word] or list(near)


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() in _MISSING


def truth(cell: Cell) -> float | None:
    """1 for a word that means yes, 0 for one that means no."""
    if isinstance(cell, Labelled) and not cell.among_truths:
        return None
    return _TRUTHS.get(loose(cell))


def are_truths(labels: Iterable[str]) -> bool:
    """Whether a variable's labels say yes and no. Beside `M`, an `F` does not mean false."""
    words = {loose(label) for label in labels}
    return any(len(word) > 1 and word in _TRUTHS for word in words) or any(
        words >= pair for pair in ({"y", "n"}, {"t", "f"})
    )


def is_word(cell: Cell) -> bool:
    """Whether it could be a column's name: `1e-04` and `n/a` could not."""
    return isinstance(cell, str) and not is_missing(cell) and bool(_LETTER.search(cell))


def listed(names: Iterable[str], most: int = 12) -> str:
    """Names for a message."""
    quoted = [f"`{name}`" for name in names]
    return ", ".join(quoted[:most]) + (", …" if len(quoted) > most else "")
