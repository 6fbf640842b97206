"""An answer in words, for the terminal and the reports alike."""

from __future__ import annotations

import math

from sgalang.analysis.marginals import Parameter
from sgalang.analysis.queries import Answer, Before
from sgalang.engine import Caution, Method
from sgalang.ipcc import confidence_word
from sgalang.rounding import amid, firm, interval_ends, interval_name, percent

Spread = Answer | Before | Parameter


def mean_text(answer: Answer) -> str:
    return amid(answer.mean, _spread(answer), answer.error)


def quantile_text(figures: Spread, level: float) -> str:
    value, error = figures.quantiles.reading(level)
    return firm(value, _spread(figures), error)


def interval_text(figures: Spread, level: float) -> str:
    """Of the central interval that holds this share."""
    return " to ".join(quantile_text(figures, (1 + side * level) / 2) for side in (-1, 1))


def bare_mean_text(figures: Spread) -> str:
    """With no ±."""
    return firm(figures.mean, _spread(figures), figures.error)


def _spread(figures: Spread) -> float | None:
    def width(low: str, high: str) -> float:
        return (figures.quantiles[high] or 0) - (figures.quantiles[low] or 0)

    # A lump at the median may leave the quartiles next to nothing apart.
    spread = width("0.25", "0.75") and max(width("0.25", "0.75"), width("0.05", "0.95") / 20)
    return spread if spread and math.isfinite(spread) else figures.sd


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
        return f"median {quantile_text(answer, 0.5)}{unit}"
    mean = mean_text(answer)
    if answer.sd == 0:
        return f"{mean}{unit}"
    low, high = answer.quantiles["0.25"], answer.quantiles["0.75"]
    spread = min(answer.sd or float("inf"), (high or 0) - (low or 0) or float("inf"))
    apart = median is not None and abs(answer.mean - median) > 0.1 * spread
    return f"mean {mean}{unit}" + (f", median {quantile_text(answer, 0.5)}" if apart else "")


def facts(answer: Answer) -> list[str]:
    """What a reader needs, a phrase at a time."""
    found = [headline(answer)]
    level, interval = answer.level, interval_name(answer.level)
    if not answer.is_chance and answer.interval[0] is not None and answer.sd != 0:
        found.append(f"{interval} {interval_text(answer, level)} ({interval_ends(level)})")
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
    if (prior := answer.prior) and prior.mean is not None:
        mean = f"mean {bare_mean_text(prior)}"
        before = percent(prior.mean, prior.error) if answer.is_chance else mean
        if not answer.is_chance and prior.sd:
            before += f", {interval} {interval_text(prior, level)}"
        found.append(f"before the observations and data: {before}")
    return found


def bounds_phrase(answer: Answer) -> str:
    assert answer.bounds and answer.bounds_error
    over = (
        "over all that the file allows"
        if answer.method == Method.BOUNDS
        else "across the stated intervals"
    )
    pairs = list(zip(answer.bounds, answer.bounds_error, strict=True))
    if answer.is_chance:
        ends = [f"{percent(end, e)} ({confidence_word(end)})" for end, e in pairs]
        return f"{over}, from {ends[0]} to {ends[1]}"
    spread = answer.bounds[1] - answer.bounds[0]
    ends = [amid(end, spread, e) for end, e in pairs]
    return (
        f"{over}, {'it' if answer.method == 'bounds' else 'the mean'} "
        f"runs from {ends[0]} to {ends[1]}"
    )


def written(answer: Answer, value: float | None, error: float | None = 0.0) -> str:
    """A figure on the answer's scale that has an error of its own."""
    if answer.is_chance:
        return percent(value, error)
    return amid(value, _spread(answer) or None, error)


def guess_text(answer: Answer) -> str:
    if answer.guess is None:
        return ""
    if answer.kind == "claim" and answer.guess in (0, 1):
        return "true" if answer.guess else "false"
    return written(answer, answer.guess, answer.guess_error)
