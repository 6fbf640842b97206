"""An answer in words, for the terminal and the reports alike."""

from __future__ import annotations

import math

from sgalang.analysis.queries import Answer, Before
from sgalang.engine import Caution, Method
from sgalang.ipcc import confidence_word
from sgalang.rounding import amid, digits_for, interval_ends, interval_name, percent, rounded


def shown(answer: Answer, value: float | None, is_mean: bool = False) -> str:
    """One of the answer's own figures, rounded to suit its spread and accuracy."""
    spread = _spread(answer)
    if is_mean:
        return amid(value, spread, answer.error)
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
    return rounded(value, error, digits_for(value, _spread(figures)))


def headline(answer: Answer) -> str:
    unit, median = f" {answer.unit}" if answer.unit else "", answer.quantiles["0.5"]
    if answer.mean is None and median is None:
        return (
            "no answer"
            if answer.has_failed
            else "bounds only"
            if answer.bounds
            else "undefined in every world"
        )
    if answer.is_chance:
        return (
            f"{percent(answer.mean, answer.error)} ({answer.word})"
            if answer.word
            else "no overall confidence"
        )
    if answer.mean is None or answer.caution == Caution.HEAVY_TAILS:
        return f"median {shown(answer, median)}{unit}"
    mean = shown(answer, answer.mean, is_mean=True)
    if answer.sd == 0:
        return f"{mean}{unit}"
    low, high = answer.quantiles["0.25"], answer.quantiles["0.75"]
    spread = min(answer.sd or float("inf"), (high or 0) - (low or 0) or float("inf"))
    apart = median is not None and abs(answer.mean - median) > 0.1 * spread
    return f"mean {mean}{unit}" + (f", median {shown(answer, median)}" if apart else "")


def facts(answer: Answer) -> list[str]:
    """What a reader needs, a phrase at a time."""
    found = [headline(answer)]
    (low, high), interval = answer.interval, interval_name(answer.level)
    if not answer.is_chance and low is not None and answer.sd != 0:
        found.append(
            f"{interval} {shown(answer, low)} to {shown(answer, high)} "
            f"({interval_ends(answer.level)})"
        )
    if answer.guess is not None and answer.sd != 0:
        found.append(f"at the best guess: {guess_text(answer)}")
    if not answer.is_chance and answer.zero and answer.zero < 1:
        found.append(f"{percent(answer.zero)} chance of exactly 0")
    if answer.bounds and (answer.mean is None or answer.bounds[0] != answer.bounds[1]):
        found.append(bounds_phrase(answer))
    for share, what in ((answer.infinite, "infinite"), (answer.undefined, "undefined")):
        if share:
            found.append(f"{what} in {percent(share)} of worlds")
    if answer.null_because and not answer.has_failed:
        found.append(("no mean: " if answer.mean is None else "") + answer.null_because)
    if answer.prior and answer.prior.mean is not None:
        prior, rough = answer.prior, (_spread(answer.prior) or 0) / 100
        before = (
            percent(prior.mean)
            if answer.is_chance
            else f"mean {_quantile(prior, prior.mean, rough)}"
        )
        if not answer.is_chance and prior.sd:
            ends = (_quantile(prior, end, rough) for end in prior.quantiles.between(answer.level))
            before += f", {interval} {' to '.join(ends)}"
        found.append(f"before the observations and data: {before}")
    return found


def bounds_phrase(answer: Answer) -> str:
    assert answer.bounds and answer.bounds_error
    over = (
        "over all that the file allows"
        if answer.method == Method.BOUNDS
        else "across the stated intervals"
    )
    if answer.is_chance:
        ends = [f"{percent(end)} ({confidence_word(end)})" for end in answer.bounds]
        return f"{over}, from {ends[0]} to {ends[1]}"
    spread = answer.bounds[1] - answer.bounds[0]
    ends = [amid(end, spread, e) for end, e in zip(answer.bounds, answer.bounds_error, strict=True)]
    return (
        f"{over}, {'it' if answer.method == 'bounds' else 'the mean'} "
        f"runs from {ends[0]} to {ends[1]}"
    )


def written(answer: Answer, value: float | None, error: float | None = 0.0) -> str:
    """A figure on the answer's scale that has an error of its own."""
    if answer.is_chance:
        return percent(value)
    return amid(value, _spread(answer) or None, error)


def guess_text(answer: Answer) -> str:
    if answer.guess is None:
        return ""
    if answer.kind == "claim" and answer.guess in (0, 1):
        return "true" if answer.guess else "false"
    return written(answer, answer.guess, answer.guess_error)
