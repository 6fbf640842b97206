"""Each answer's headline figures, and its picture."""

from __future__ import annotations

from dataclasses import dataclass

from sgalang.model import Query
from sgalang.report import wording
from sgalang.report.document import Figure, Text
from sgalang.report.drawing import shapes
from sgalang.report.subject import Subject
from sgalang.report.wording import written
from sgalang.rounding import percent
from sgalang.syntax import ast

_WORTH_SAYING = 0.005
_EFFECTS = ("ate", "att", "nde", "nie")


@dataclass
class Figures:
    """Each is empty where the answer has none."""

    measure: str = "mean"
    best: Text = ""
    answer: Text = "no single figure"  # `best`, with its unit or its word
    word: Text = ""
    median: Text = ""  # where it parts from the mean
    interval: Text = ""
    bounds: Text = ""
    zero: Text = ""
    zero_name: str = ""
    other: Text = ""  # the chance of the sign that the median has not
    other_side: str = ""


def figures_of(subject: Subject, name: str) -> Figures:
    answer, found = subject.result.queries[name], Figures()
    chance, error = answer.is_chance, answer.error or 0.0

    def quantile(key: str, level: float) -> Text:
        low, high = (end or 0.0 for end in answer.quantiles.between(0.9))
        value, own = answer.quantiles.reading(level)
        # A stored report may have come from a less accurate sampler.
        rough = max((high - low) / max(answer.effective_worlds, 1) ** 0.5, own)
        text = wording.quantile_text(answer, level)
        return subject.headline(f"{name}.{key}", text, value or 0.0, rough)

    if answer.bounds and answer.bounds_error:
        low, high = (
            subject.headline(f"{name}.{key}", written(answer, end, own), end, own)
            for key, end, own in zip(
                ("least", "most"), answer.bounds, answer.bounds_error, strict=True
            )
        )
        found.bounds = [low, " to ", high]
        found.answer = ["bounds ", found.bounds]
    if chance:
        if answer.mean is not None:
            found.best = subject.headline(
                f"{name}.chance", percent(answer.mean, error), answer.mean, error
            )
            found.word = subject.headline(f"{name}.word", answer.word or "")
            found.answer = [found.best, " (", found.word, ")"]
        return found
    if answer.quantiles["0.5"] is None:
        return found
    median = quantile("median", 0.5)
    if answer.has_mean:
        found.best = subject.headline(f"{name}.mean", wording.mean_text(answer), answer.mean, error)
        found.median = median if ", median " in wording.headline(answer) else ""
    else:
        found.measure, found.best = "median", median
    unit = f" {answer.unit}" if answer.unit else ""
    found.answer = ["median " * (found.measure == "median"), found.best, unit]
    if answer.sd != 0:
        found.interval = [
            quantile("low", (1 - answer.level) / 2),
            " to ",
            quantile("high", (1 + answer.level) / 2),
        ]
    if answer.sample and (middle := answer.quantiles["0.5"]) is not None:
        sign = -1 if (middle or answer.mean or 0) < 0 else 1
        if (other := answer.sample.share(sign * answer.sample.values[0] < 0)) >= _WORTH_SAYING:
            rough = 1 / max(answer.effective_worlds, 1) ** 0.5
            found.other = subject.headline(f"{name}.opposite", percent(other), other, rough)
            found.other_side = "below 0" if sign > 0 else "above 0"
    found.zero_name = zero_name(subject.model.queries[name])
    if answer.zero and answer.zero < 1:
        rough = 1 / max(answer.effective_worlds, 1) ** 0.5
        found.zero = subject.headline(f"{name}.zero", percent(answer.zero), answer.zero, rough)
    return found


def zero_name(query: Query) -> str:
    """0 means no effect only for a query that compares one intervention with another."""
    value = query.declaration.value
    if isinstance(value, ast.Call) and value.function.id == "E" and value.arguments:
        value = value.arguments[0]
    if isinstance(value, ast.Call) and value.function.id in _EFFECTS:
        return "no effect"
    difference = isinstance(value, ast.Chain) and value.ops == ("-",)
    return "no effect" if difference and any(map(_intervenes, ast.walk(value))) else "exactly 0"


def _intervenes(part: ast.Syntax) -> bool:
    return isinstance(part, ast.Under) or (isinstance(part, ast.Call) and part.function.id == "do")


def distribution_figure(subject: Subject, name: str) -> Figure | None:
    answer = subject.result.queries[name]
    if answer.is_chance or answer.sd == 0 or not answer.sample:
        return None
    if not (shape := shapes.shape_of(answer.sample, subject.level)):
        return None
    mean = answer.mean if answer.has_mean else None
    zero = zero_name(subject.model.queries[name])
    over = "units and worlds together" if answer.kind == "distribution" else "all that is uncertain"
    caption = [
        f"How likely each value is, over {over}.",
        f" Darker bars span the {subject.interval}." * bool(shape.values.size),
        " A stem is the chance of exactly that value." * bool(shape.lumps),
        " The triangle is the mean." * (mean is not None),
        " Infinite and undefined values are not drawn." * bool(answer.infinite or answer.undefined),
    ]
    return Figure([shapes.distribution(shape, mean, subject.axis_title(name), zero)], caption)
