"""Comparisons in words."""

from __future__ import annotations

from sgalang.analysis.shapley import Split
from sgalang.compare.results import (
    Comparison,
    Identified,
    KeyFigure,
    RankedQuery,
    Shift,
    WinnerShift,
)
from sgalang.rounding import amid, digits_for, figure, percent, span

_MOST_PARTS = 8


def figure_text(found: KeyFigure | None, claim: bool) -> str:
    if found is None:
        return "not asked"
    if found.value is None:
        text = "bounds only" if found.bounds else "undefined"
    elif claim:
        text = percent(found.value) + (f" ({found.word})" if found.word else "")
    else:
        text = "median " * (found.measure == "median") + with_range(found.value, found)
    if found.bounds and (found.value is None or found.bounds[0] != found.bounds[1]):
        digits = digits_for(found.bounds[1], found.bounds[1] - found.bounds[0])
        ends = (percent(end) if claim else figure(end, digits=digits) for end in found.bounds)
        text += " [{}, {}]".format(*ends)
    return text


def with_range(value: float | None, found: KeyFigure | RankedQuery) -> str:
    low, high = found.low, found.high
    if low is None or high is None or low == high == value:
        return amid(value, 0, found.error)
    return f"{amid(value, high - low or None, found.error)} ({span(low, high, found.end_errors)})"


def amount_text(amount: float, error: float, claim: bool) -> str:
    text = f"{figure(100 * amount, 100 * error)} points" if claim else figure(amount, error)
    return text if text.startswith("-") else f"+{text}"


def part_rows(found: Split, claim: bool) -> list[list[str]]:
    """Each part's name and amount, with the smallest added together."""
    parts = found.parts if len(found.parts) <= _MOST_PARTS else found.parts[: _MOST_PARTS - 1]
    rows = [[part.name, amount_text(part.amount, part.error, claim)] for part in parts]
    if rest := found.parts[len(parts) :]:
        amount, error = sum(part.amount for part in rest), max(part.error for part in rest)
        rows.append([f"{len(rest)} others", amount_text(amount, error, claim)])
    return rows


def parts_text(found: Split, claim: bool) -> str:
    return ", ".join(f"{name} {amount}" for name, amount in part_rows(found, claim))


def has_moved(shift: Shift) -> bool:
    return figure_text(shift.before, shift.claim) != figure_text(shift.after, shift.claim) or bool(
        shift.split
    )


def flip_text(name: str, verdict: WinnerShift) -> str:
    text = f"{name} flips from {verdict.before} to {verdict.after}"
    if verdict.decisive:
        return f"{text}: {' or '.join(verdict.decisive)} is enough to flip it"
    if verdict.split:
        return f"{text}, through no one change alone: {parts_text(verdict.split, False)}"
    return text


def claim_flip_text(name: str, shift: Shift) -> str:
    assert shift.after and shift.after.value is not None
    return f"{name} is {'now' if shift.after.value > 0.5 else 'no longer'} more likely than not"


def identify_texts(found: Comparison) -> list[str]:
    """A line for each graph question whose answer has moved."""
    sides = {n: (_identified(s.before), _identified(s.after)) for n, s in found.identify.items()}
    return [
        f"{name} was {old}; now it is {new}" for name, (old, new) in sides.items() if old != new
    ]


def _identified(found: Identified | None) -> str:
    if found is None:
        return "not asked"
    parts = [f"identified in {percent(found.identified)} of models"]
    if found.formula:
        parts.append(f"as {found.formula}")
    if found.estimate is not None:
        parts.append(f"estimated at {figure(found.estimate, found.standard_error)}")
    if found.bounds:
        parts.append("bounded by {} and {}".format(*map(figure, found.bounds)))
    return ", ".join(parts)


LEGEND = "(central interval); [bounds across the stated intervals]"
