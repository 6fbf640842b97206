"""What the analysis of plans found. The fields are the keys of the JSON; an error of 0 is exact."""

from __future__ import annotations

from dataclasses import dataclass, field

from sgalang.engine import Method
from sgalang.records import record


@record()
class Belief:
    mean: float
    variance: float
    error: float = 0.0  # of the mean


@record()
class Finding:
    """One thing that a plan may find, and what would then be believed and done."""

    finding: str
    probability: float
    error: float  # of the probability
    queries: dict[str, Belief]  # those that the plan bears on
    decisions: dict[str, str]  # the option that is then best; not for a decision with `worst`


@dataclass(kw_only=True)
class Learning:
    """What a plan is expected to teach about one query."""

    about: str  # "population", "new case" or "own case"
    mean: float | None = None  # now
    variance: float | None = None  # now
    expected_variance: float | None = None
    reduction: float | None = None  # the share of the variance that is expected to go
    error: float | None = None  # of `expected_variance`
    reduction_error: float | None = None
    null_because: str | None = None


@dataclass(kw_only=True)
class Worth:
    """What a plan is expected to add to one decision."""

    evsi: float | None = None
    net: float | None = None  # less the cost; None where their units differ
    error: float | None = None
    chance_of_change: float | None = None  # that another option is then best
    null_because: str | None = None


@dataclass(kw_only=True)
class Design:
    """One way to carry a plan out: one size, or one choice of cases."""

    description: str
    cases: int | None = None
    cost: float | None = None
    queries: dict[str, Learning] = field(default_factory=dict)
    decisions: dict[str, Worth] = field(default_factory=dict)
    information_gain: float | None = None  # expected, about the world, in nats
    information_gain_error: float | None = None
    outcomes: list[Finding] | None = None  # None where they are too many to list
    method: str = Method.EXACT
    caution: str | None = None  # why it may be less accurate than was asked for


@dataclass(kw_only=True)
class PlanResult(Design):
    """The plan's best design. Where it has several, `designs` has all of them, best first."""

    kind: str  # "figure", "report", "seen cases", "sought cases", "new cases" or "combined"
    label: str | None = None
    designs: list[Design] = field(default_factory=list)
    ranked_by: str | None = None  # in words
    best_for: dict[str, str] = field(default_factory=dict)  # the design, for each query alone


@record()
class Purchase:
    """A plan to carry out, or a matter to settle, after the steps before it."""

    name: str
    kind: str  # "plan" or "matter"
    description: str
    cost: float
    adds: float  # to the value of the steps before it
    value: float  # of the steps so far, together
    error: float


@dataclass(kw_only=True)
class BudgetResult:
    budget: float
    goal: str  # what `value` measures, in words
    in_money: bool  # whether `value` is in the unit of the costs, so that `net` has a meaning
    is_share: bool = False  # whether `value` is a share of variance
    steps: list[Purchase] = field(default_factory=list)  # the best set, in the order to go about it
    cost: float = 0.0
    value: float = 0.0
    error: float = 0.0
    net: float | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # each other candidate, and why
    exhaustive: bool = True  # whether every affordable set was weighed or ruled out
    caution: str | None = None
