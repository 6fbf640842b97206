"""Numbers as written, and the commas that may have been meant as part of one."""

from __future__ import annotations

import math
import re
from decimal import Decimal

from sgalang.diagnostics import Diagnostic, Span, error

_BEFORE_COMMA = re.compile(
    r"(?<![\w.])(?:[0-9][0-9_]*(?:,[0-9]+)*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)\Z"
)
_AFTER_COMMA = re.compile(r"(?:,[0-9]+)*,[0-9]{3}\.[0-9]+|(?:,[0-9]++(?!\.[0-9]))+")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3}(?:\.[0-9]+)?")
_REACH = 40  # characters searched on each side of a comma


def number_value(span: Span) -> float:
    written = span.text.replace("−", "-")
    value = float(written.rstrip("%"))
    if math.isinf(value):
        raise error(
            "this number is too large", span, "stay below 1e308, by a larger unit if need be"
        )
    if written.endswith("%"):
        value = float(Decimal(repr(value)).scaleb(-2))  # 0.7/100 is not 0.007
    if value == 0 and re.match(r"[0_.]*[1-9]", written):
        raise error("this number is too small", span, "write 0, or stay above 1e-308")
    return value


def comma_in_number(gap: Span, listed: bool = False) -> Diagnostic | None:
    """The error for `gap`, if it is a comma that could be a decimal or thousands mark.

    `listed` says that a comma between two values would also make sense here.
    """
    text, at = gap.source.text, gap.start
    before = gap.text == "," and _BEFORE_COMMA.search(text, max(0, at - _REACH), at)
    after = before and _AFTER_COMMA.match(text, at, at + _REACH)
    if not (before and after):
        return None
    whole = Span(gap.source, before.start(), after.end())
    written = whole.text
    readings = []
    if _THOUSANDS.fullmatch(written):
        readings.append(f"`{written.replace(',', '_')}` for thousands")
    if written.count(",") == 1 and "." not in after[0]:
        readings.append(f"`{written.replace('.', '_').replace(',', '.')}` for a decimal")
    if listed or not readings:
        readings.append(f"`{written.replace(',', ', ')}`, with a space, for separate values")
    message = (
        f"the comma in `{written}` has two readings: part of one number, or a break between values"
        if listed
        else f"a number cannot hold a comma, as `{written}` does"
    )
    return Diagnostic(message, whole, "write " + ", or ".join(readings))
