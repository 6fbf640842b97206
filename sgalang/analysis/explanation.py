"""What a query hinges on. `sgalang.priorities` finds it. The fields are the keys of the JSON."""

from __future__ import annotations

from dataclasses import dataclass, field

from sgalang.engine import Method
from sgalang.records import record
from sgalang.rounding import Reading


@dataclass(kw_only=True)
class Driver:
    """One input's shares of a query's variance, from 0 to 1."""

    first: float  # what learning it alone would remove
    total: float | None  # with its interactions; None if only its `group` has one
    error: float  # the larger standard error of the two
    first_error: float = 0.0
    kind: str  # the input's
    rank: int = 0  # by `share`, from 1; inputs that the errors cannot tell apart share one
    tied: bool = False
    group: str | None = None  # its key in `Uncertainty.groups`, if it depends on other inputs
    at_least: bool = False  # `first` is only a lower bound
    if_holds: float | None = None  # the query's mean, for an assumption
    if_fails: float | None = None
    if_chosen: dict[str, float | None] | None = None  # and for each alternative of a choice
    if_error: float | None = None
    shapley: float | None = None  # its Shapley effect, where inputs depend on each other
    shapley_error: float | None = None
    is_the_answer: bool = False  # under another name, so that learning it is no advice

    @property
    def share(self) -> Reading:
        """The one to lead with, and its error."""
        if self.shapley is None:
            return self.first, self.first_error
        return self.shapley, self.shapley_error or 0.0


@record()
class Swing:
    """A query with one input at its low end and at its high, and the rest at their guesses."""

    low: float
    high: float
    error: float | None  # the larger of the two; None where they are percentiles of a sample


@record()
class DependentInputs:
    """Inputs that depend on each other."""

    members: list[str]
    total: float
    error: float


@dataclass(kw_only=True)
class Uncertainty:
    """A query's variance in two parts that sum to 1, and how its drivers were found."""

    structural: float | None = None  # between the ensemble's models
    quantitative: float | None = None  # within them
    error: float | None = None
    scale: str = "value"  # or log, rank
    groups: dict[str, DependentInputs] = field(default_factory=dict)
    method: str = Method.EXACT
    worlds: int = 0
    note: str | None = None  # for the reader: why another scale, or what is missing


@record()
class WeakestLink:
    """Two shortcuts to a claim's confidence, from the supports without which it is false."""

    min: float
    product: float
    links: dict[str, float]  # weakest first
