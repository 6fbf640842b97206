"""Compares the headline figures that a stored report shows with recomputed ones."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator

from sgalang.report.document import Document, Headline
from sgalang.report.record import Layout
from sgalang.report.render import render
from sgalang.report.writers import latex

ERRORS_APART = 6  # how far two runs' figures may be, where their draws are not the same
_ALWAYS_SHOWN = (".mean", ".chance", ".estimate")  # the others vary with the release
_SHOWN_IN_HTML = re.compile(r'data-figure="([^"]*)">([^<]*)<')
_SHOWN_IN_LATEX = re.compile(r"^\\gdef\\([A-Za-z]+)\{(.*)\}$", re.M)
_NUMBER = re.compile(r"(under|over|)([-+]?\d*\.?\d+)(?:e([-+]?\d{1,4}))?(%?)")


def changed_headlines(page: str, layout: Layout, document: Document) -> Iterator[str]:
    headlines = document.headlines
    figures = {key: due for key, due in headlines.items() if due.value is not None}
    shown = _marked(page, layout, headlines)
    standard = render(document, layout)
    for key in dict(_marked(standard, layout, headlines)):
        # Where one release trusts a mean, another may have given the median.
        marked = dict(shown).keys() & {key, key.removesuffix(".mean") + ".median"}
        if key in figures and not marked and key.endswith(_ALWAYS_SHOWN):
            yield f"{key}: the report does not mark this figure, so it cannot be compared"
    for key, text in dict.fromkeys(shown):
        if (due := figures.get(key)) and not _is_near(text, due):
            yield f"{key}: the report shows {text[:40]}; recomputed, it is {due.text}"


def _marked(page: str, layout: Layout, keys: Iterable[str]) -> list[tuple[str, str]]:
    """Each headline's key and text, as the page has them."""
    if layout.form in ("html", "markdown", "word"):
        return [(html.unescape(k), html.unescape(text)) for k, text in _SHOWN_IN_HTML.findall(page)]
    named = {name: key for key, name in latex.command_names(layout.prefix, keys).items()}
    return [(named.get(name, ""), text) for name, text in _SHOWN_IN_LATEX.findall(page)]


def _is_near(text: str, due: Headline) -> bool:
    """To within rounding and sampling error. `over 99.9%` stands for all that is past it."""
    shown, recomputed = _as_number(text), _as_number(due.text)
    if shown is None or recomputed is None or due.value is None:
        return latex.escaped(due.text) == text or due.text == text
    side, value, step = shown
    miss = {"under": due.value - value, "over": value - due.value}.get(side, abs(value - due.value))
    if side and not recomputed[0]:
        miss = abs(value - due.value)
    return miss <= min(step, recomputed[2]) / 2 * (1 + 1e-9) + ERRORS_APART * due.error


def _as_number(text: str) -> tuple[str, float, float] | None:
    """Any `under` or `over`, the value, and the size of its last digit."""
    text = re.split(r"±|\\pm|\\textpm", text)[0]
    text = text.replace("ensuremath", "").replace("−", "-").removeprefix("about")
    if not (found := _NUMBER.fullmatch(re.sub(r"[,\\${}\s]", "", text))):
        return None
    side, digits, exponent, percent = found.groups()
    unit = 10.0 ** max(min(int(exponent or 0), 300), -300) / (100 if percent else 1)
    zeros = len(digits) - len(digits.rstrip("0")) if float(digits) and not percent else 0
    place = -len(digits.partition(".")[2]) if "." in digits else min(zeros, 300)
    return side, float(digits) * unit, 10.0**place * unit
