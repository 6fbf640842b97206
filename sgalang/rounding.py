"""Figures as people read them: no more digits than their accuracy bears."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

Reading = tuple[float, float]  # a figure and its standard error
CLEAR_OF_ERROR = 3  # standard errors: a smaller share or worth may be only noise
FEWEST_IN_A_MEAN = 5  # cases: a mean of fewer would all but give a row of data away


def are_whole(values: NDArray[Any]) -> bool:
    return bool((values == values.round()).all())


def figure(value: float | None, error: float | None = 0.0, digits: int = 3) -> str:
    """To `digits` significant figures. An error that reaches the last of them is shown."""
    if not (value and error and math.isfinite(value * error)):
        return rounded(value, error, digits)
    if error < 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits):
        return rounded(value, error, digits)
    return f"{rounded(value, error / 2, digits)} ± {rounded(error, 0, 1)}"


def rounded(value: float | None, error: float | None = 0.0, digits: int = 3) -> str:
    """To `digits` significant figures, or fewer if the next is lost in the error."""
    if value is None or math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "infinity" if value > 0 else "minus infinity"
    if value == 0:
        return "0"
    size = math.floor(math.log10(abs(value)))
    places = digits - 1 - size
    if error and math.isfinite(error):
        places = min(places, -math.floor(math.log10(error * 2)))
    near = round(value, places) + 0.0
    if not -5 <= size < 12 and near:
        return f"{near:.{max(places + size, 0)}e}".replace("e+", "e").replace("e-0", "e-")
    text = f"{near:,.{max(places, 0)}f}"
    return (
        text.rstrip("0").rstrip(".")
        if "." in text and not error and math.isclose(near, value)
        else text
    )


def amid(value: float | None, spread: float | None, error: float | None = 0.0) -> str:
    """A figure among others that are `spread` apart: the one rule for the digits of an answer."""
    return figure(value, error, digits_for(value, spread))


def firm(value: float | None, spread: float | None, error: float | None) -> str:
    """For a figure that has no room for its error: only the digits that the error leaves."""
    # On the edge of a lump the error is the whole step, though either side is exact.
    most = max(abs(value or 0), spread or 0) / 25
    return rounded(value, min(3 * (error or 0), most), digits_for(value, spread))


def span(low: float | None, high: float | None, errors: tuple[float, float] | None = None) -> str:
    """A range. Ends that come with no errors are taken as good to a hundredth of its width."""
    width = (high or 0) - (low or 0)
    first, last = errors or (width / 100, width / 100)
    return f"{firm(low, width or None, first)} to {firm(high, width or None, last)}"


def digits_for(value: float | None, spread: float | None) -> int:
    """Enough to show the spread about `value`: 1,000,003 ± 2 needs seven."""
    if not value or not math.isfinite(value) or spread is None or not math.isfinite(spread):
        return 3
    if spread == 0:
        return 6
    orders = math.floor(math.log10(abs(value))) - math.floor(math.log10(abs(spread)))
    return min(max(3, orders + 2), 12)


def percent(chance: float | None, error: float | None = 0.0) -> str:
    """Never rounded to 0% or 100%. Sampling that finds no exception does not show there is none."""
    if chance is None or math.isnan(chance):
        return "undefined"
    chance = round(chance, 12)
    if error and chance in (0, 1):
        return f"about {chance:.0%}"
    if 0 < chance < 0.001 or 0.999 < chance < 1:
        return "under 0.1%" if chance < 0.5 else "over 99.9%"
    places = int(0 < chance < 0.095 or 0.985 < chance < 1)
    text = f"{chance:.{places}%}"
    shows = error and 100 * error >= 10**-places
    return f"{text} ± {rounded(100 * error, 0, 1)}" if error and shows else text


def count(number: int) -> str:
    """In full, up to a length that can still be read."""
    if number < 10**15:
        return f"{number:,}"
    exponent = int(math.log10(number))
    return f"about {number / 10**exponent:.1f}e{exponent}"


def interval_name(level: float) -> str:
    return f"{level:.0%} interval"


def interval_ends(level: float) -> str:
    """`5th to 95th percentile`"""

    def ordinal(share: float) -> str:
        text = f"{100 * share:.4g}"
        plain = "." in text or text[-2:-1] == "1"
        return text + ("th" if plain else {"1": "st", "2": "nd", "3": "rd"}.get(text[-1], "th"))

    return f"{ordinal((1 - level) / 2)} to {ordinal((1 + level) / 2)} percentile"
