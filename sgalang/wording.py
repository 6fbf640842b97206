"""An answer in words, for the terminal and the reports alike."""

from __future__ import annotations

import math

from sgalang.analysis.estimate import HEAVY_TAILS
from sgalang.analysis.queries import Answer, Before
from sgalang.ipcc import confidence_word
from sgalang.rounding import digits_for, figure, percent


def shown(answer: Answer, value: float | None, is_mean: bool = False) -> str:
    """One of the answer's own figures, rounded to suit its spread and accuracy."""
    spread = _spread(answer)
    if is_mean:
        return figure(value, answer.error, digits_for(value, spread))
    error = 2 * (answer.error or 0)
    if answer.sample and not answer.sample.listed and spread:
        error = spread / answer.effective_worlds**0.5 / 2
    return _quantile(answer, value, error)


def _spread(figures: Answer | Before) -> float | None:
    def width(low: str, high: str) -> float:
        return (figures.quantiles[high] or 0) - (figures.quantiles[low] or 0)

    # A lump at the median may leave the quartiles next to nothing apart.
    spread = width("0.25", "0.75") and max(width("0.25", "0.75"), width("0.05", "0.95") / 20)
    return spread if spread and math.isfinite(spread) else figures.sd


def _quantile(figures: Answer | Before, value: float | None, error: float) -> str:
    """Values of one sign crowd toward 0, so a small one is known better than the rest."""
    low, high = figures.quantiles["0.025"], figures.quantiles["0.975"]
    if value and ((low or 0) >= 0 or (high or 0) <= 0):
        error = min(error, abs(value) / 25)
    return figure(value, error, digits_for(value, _spread(figures)))


def is_chance(answer: Answer) -> bool:
    return answer.kind in ("claim", "case")


def headline(answer: Answer) -> str:
    unit, median = f" {answer.unit}" if answer.unit else "", answer.quantiles["0.5"]
    if answer.mean is None and median is None:
        return "bounds only" if answer.bounds else "undefined in every world"
    if is_chance(answer):
        return (
            f"{percent(answer.mean, answer.error)} ({answer.word})"
            if answer.word
            else "no overall confidence"
        )
    if answer.mean is None or answer.caution == HEAVY_TAILS:
        return f"median {shown(answer, median)}{unit}"
    mean = shown(answer, answer.mean, is_mean=True)
    if answer.sd == 0:
        return f"{mean}{unit}"
    low, high = answer.quantiles["0.25"], answer.quantiles["0.75"]
    spread = min(answer.sd or float("inf"), (high or 0) - (low or 0) or float("inf"))
    apart = median is not None and abs(answer.mean - median) > 0.1 * spread
    return f"mean {mean}{unit}" + (f", median {shown(answer, median)}" if apart else "")


def details(answer: Answer) -> list[str]:
    """What else a reader needs, a phrase at a time."""
    found = []
    low, high = answer.quantiles["0.05"], answer.quantiles["0.95"]
    if not is_chance(answer) and low is not None and answer.sd != 0:
        found.append(
            f"90% interval {shown(answer, low)} to {shown(answer, high)} (5th to 95th percentile)"
        )
    if not is_chance(answer) and answer.zero and answer.zero < 1:
        found.append(f"{percent(answer.zero)} chance of exactly 0")
    if answer.bounds and (answer.mean is None or answer.bounds[0] != answer.bounds[1]):
        found.append(bounds_phrase(answer))
    for share, what in ((answer.infinite, "infinite"), (answer.undefined, "undefined")):
        if share:
            found.append(f"{what} in {percent(share)} of worlds")
    if answer.null_because:
        found.append(("no mean: " if answer.mean is None else "") + answer.null_because)
    if answer.prior and answer.prior.mean is not None:
        prior, rough = answer.prior, (_spread(answer.prior) or 0) / 100
        before = (
            percent(prior.mean)
            if is_chance(answer)
            else f"mean {_quantile(prior, prior.mean, rough)}"
        )
        if not is_chance(answer) and prior.sd:
            ends = (_quantile(prior, prior.quantiles[level], rough) for level in ("0.05", "0.95"))
            before += ", 90% interval {} to {}".format(*ends)
        found.append(f"before the observations and data: {before}")
    return found


def bounds_phrase(answer: Answer) -> str:
    assert answer.bounds and answer.bounds_error
    over = (
        "over all that the file allows"
        if answer.method == "bounds"
        else "across the stated intervals"
    )
    if is_chance(answer):
        ends = [f"{percent(end)} ({confidence_word(end)})" for end in answer.bounds]
        return f"{over}, from {ends[0]} to {ends[1]}"
    spread = answer.bounds[1] - answer.bounds[0]
    ends = [
        figure(end, e, digits_for(end, spread))
        for end, e in zip(answer.bounds, answer.bounds_error, strict=True)
    ]
    return (
        f"{over}, {'it' if answer.method == 'bounds' else 'the mean'} "
        f"runs from {ends[0]} to {ends[1]}"
    )


def model_phrase(states: dict[str, bool | str]) -> str:
    """A model, by what fails in it and what is chosen."""
    failing = [name for name, state in states.items() if state is False]
    parts = [f"{name} = {state}" for name, state in states.items() if isinstance(state, str)]
    if failing:
        parts.insert(0, f"without {', '.join(failing)}")
    elif len(parts) < len(states):
        parts.insert(0, "all assumptions hold")
    return "; ".join(parts) or "the only model"
