"""The answer to an `identify`, as plain values. The fields are the keys of the JSON."""

from __future__ import annotations

from dataclasses import field

from sgalang.records import record


@record()
class Need:
    population: str
    data: str | None  # None in a file without `data`
    measured: list[str]
    randomized: list[str]


@record(kw_only=True)
class Estimates:
    estimate: float | None = None
    standard_error: float | None = None
    interval: list[float] | None = None  # 95%
    complete_case: float | None = None  # the estimate after dropping every row with an empty cell
    bounds: list[float] | None = None
    bounds_interval: list[float] | None = None  # the bounds, widened for sampling error
    sharp: bool | None = None  # whether the bounds are known to be the narrowest that hold


@record(kw_only=True)
class ValueLine(Estimates):
    """One line of the answer to a question that leaves nodes without values."""

    values: dict[str, str]


@record(kw_only=True)
class Resolution(Estimates):
    formula: str | None = None
    latex: str | None = None
    needs: list[Need] = field(default_factory=list)
    table: list[ValueLine] = field(default_factory=list)
    method: str | None = None
    pooled: dict[str, list[str]] = field(default_factory=dict)  # the studies behind a shared term
    effective_sample: float | None = None  # of the term that has the least
    reason: str | None = None  # why there is no formula
    blame: list[str] = field(default_factory=list)
    mends: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # poor overlap first
    notes: list[str] = field(default_factory=list)


@record(kw_only=True)
class ModelGroup(Resolution):
    """The models that share an answer: those that meet any one entry of `when`."""

    weight: float
    verdict: str  # "identified", "not identified" or "undecided"
    when: list[dict[str, bool]]


@record(kw_only=True)
class Identification(Resolution):
    """The formula and estimate are those of the heaviest group that has a formula.

    The reason and remedies are those of the heaviest that has none. The bounds span all groups.
    """

    question: str
    population: str
    identified: float
    undecided: float
    by_model: list[ModelGroup]
    turns_on: dict[str, dict[str, float]]  # by assumption: support, if_true, if_false
