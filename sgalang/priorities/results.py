"""What the priorities and the stress test find. The fields are the keys of the JSON."""

from __future__ import annotations

from dataclasses import dataclass, field

from sgalang.analysis.explanation import Swing
from sgalang.records import record


@record()
class EvidenceStep:
    """One thing known, and its part in moving a support. The parts add up to the whole move."""

    name: str
    kind: str  # the factor's: evidence, require, observe, data or fix
    part: float  # averaged over the orders in which things might have been learned
    alone: float | None  # the support had only this been known
    without: float | None  # and had all but this
    direct: bool  # a report on this very assumption


@record()
class EvidenceTrail:
    stated: float
    support: float
    steps: list[EvidenceStep]
    error: float


@record()
class Gain:
    """An option's value less that of the best of the others, with the report's interval."""

    over: str
    mean: float
    error: float
    low: float
    high: float
    end_errors: tuple[float, float]


@dataclass(kw_only=True)
class GuessedOption:
    value: float
    error: float
    cost: float | None = None
    effect: float | None = None
    dominated: str | None = None
    icer: float | None = None


@record()
class GuessedDecision:
    best: str
    options: dict[str, GuessedOption]


@dataclass(kw_only=True)
class OptionResult:
    mean: float | None
    error: float | None
    value: float | None  # what it is judged by: the mean, or that of its worst part
    value_error: float | None
    chance_best: float | None
    chance_best_error: float | None
    bounds: list[float] | None = None  # of the mean, across the stated intervals
    gain: Gain | None = None
    cost: float | None = None  # this and the next are means
    effect: float | None = None
    dominated: str | None = None  # "strongly" or "extendedly"
    icer: float | None = None  # over the next cheaper option on the frontier
    icer_error: float | None = None


@record()
class Reversal:
    """Values within the stated intervals at which another option beats the best."""

    option: str
    by: float
    error: float
    at: dict[str, float]


@dataclass(kw_only=True)
class DecisionResult:
    best: str | None
    options: dict[str, OptionResult]
    tied: list[str] = field(default_factory=list)  # options that cannot be told from the best
    worst: float | None = None
    evpi: float | None = None
    evpi_error: float | None = None
    evppi: dict[str, float] = field(default_factory=dict)  # largest first
    evppi_error: dict[str, float] = field(default_factory=dict)
    robust: bool | None = None  # best across the stated intervals; None if none bears on it
    reversals: list[Reversal] = field(default_factory=list)
    guess: GuessedDecision | None = None
    guessed_gain: float | None = None  # the best option's `gain`, at the best guess
    tornado: dict[str, Swing] | None = None  # of that
    certain: bool = False  # nothing uncertain bears on it
    label: str | None = None
    unit: str | None = None
    caution: str | None = None
    null_because: str | None = None


@dataclass(kw_only=True)
class Priority:
    """An input worth checking, with its place in both rankings."""

    name: str
    kind: str
    label: str | None = None
    support: float | None = None
    query: str | None = None  # the one whose variance it explains most of
    share: float | None = None
    variance_rank: int | None = None
    decision: str | None = None  # the one for which it is worth most
    evppi: float | None = None
    decision_rank: int | None = None
    cost: float | None = None
    net: float | None = None  # `evppi` less `cost`
    reason: str = ""


@record()
class Switch:
    """The value of one support or parameter at which the verdict changes."""

    name: str
    kind: str  # the input's
    now: float | None
    at: float | None  # None if no value in `searched` changes it
    to: str | None  # the verdict beyond it
    error: float | None
    searched: list[float]
    beyond: str | None = None  # where that is: "above", "below", "at", "at or above", …
    stated_at: float | None = None  # the stated support that evidence would carry to `at`


@record()
class Failure:
    """Assumptions whose failing together changes the verdict, though no part of them does."""

    assumptions: list[str]
    chance: float
    to: str
    margin: float
    error: float  # of the margin


@record()
class KnockOut:
    """What follows if an arrow, or an assumption, that the file takes as certain fails."""

    arrow: str
    population: str
    stand_in: str | None  # what the head then reads; None where the arrow is simply absent
    verdict: str
    overturns: bool
    margin: float
    change: float  # in the margin
    error: float


@dataclass(kw_only=True)
class Stressed:
    """A claim, a decision or a query. Its `margin` is the confidence in a claim, the best
    option's lead over the next, or a query's mean, whose verdict is its sign."""

    kind: str
    label: str | None
    verdict: str
    margin: float
    error: float
    switches: list[Switch] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)  # smallest first, then likeliest
    failures_up_to: int = 0  # every set of up to this many was tried
    knock_outs: list[KnockOut] = field(default_factory=list)  # most damaging first


@dataclass(kw_only=True)
class Stress:
    format: int = 1
    claims: dict[str, Stressed] = field(default_factory=dict)
    decisions: dict[str, Stressed] = field(default_factory=dict)
    queries: dict[str, Stressed] = field(default_factory=dict)  # only in a file with neither
    skipped: dict[str, str] = field(default_factory=dict)  # what was not examined, and why
