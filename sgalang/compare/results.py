"""What comparisons find, as plain values."""

from __future__ import annotations

from dataclasses import field

from sgalang.analysis.shapley import Split
from sgalang.records import record


@record()
class RankPlace:
    """Where one query stands in a ranking. 1 is the highest, and equal figures share a rank."""

    rank: int
    chance_best: float
    rank_interval: tuple[int, int]  # the 5th and 95th percentiles of its rank among worlds


@record()
class RankedQuery:
    """One query in one order."""

    query: str
    label: str  # its site, or else its label or name
    score: float | None  # the figure that it is ranked by
    error: float  # of the score
    low: float | None  # the 5th percentile
    high: float | None  # the 95th
    end_errors: tuple[float, float]
    place: RankPlace


@record()
class Shrinkage:
    """The order once noisy estimates are drawn toward each other."""

    scale: str  # "log" or "linear": that of `centre` and `spread`
    centre: float
    spread: float  # the sd of true values among the ranked
    kept: dict[str, float]  # the weight that each one's own estimate keeps
    order: list[RankedQuery]


@record()
class Lead:
    """A query that is high and uncertain enough to be worth research."""

    query: str
    label: str
    gain: float  # in the mean of the one chosen, from learning this one's own value first


@record()
class Ranking:
    """`Result.ranks` has the places of the `final` order."""

    label: str | None
    unit: str | None
    by: str  # "mean", "median" or "p10"
    order: list[RankedQuery]  # as estimated, highest first
    shrinkage: Shrinkage | None
    pairwise: dict[str, dict[str, float]]  # P(row above column) as estimated, among the first 30
    research: list[Lead]  # the most promising first
    chance_error: float  # at most one standard error of any chance
    cautions: list[str]

    @property
    def final(self) -> list[RankedQuery]:
        return self.shrinkage.order if self.shrinkage else self.order


@record()
class Change:
    """A declaration, or a file of data, that is not the same on both sides."""

    name: str  # as in `Part.name`: `b`, `district.credit->invest`, `trial.csv`
    before: str | None  # as text; None if it is not there
    after: str | None
    because: str | None = None  # the reason that the later one gives
    wording_only: bool = False  # only labels, reasons or sources differ


@record()
class Gap:
    """Why one quantity is not the same in two populations."""

    start_query: str
    end_query: str
    start_population: str
    end_population: str
    unit: str | None
    claim: bool  # the figures are chances
    differences: list[Change]
    split: Split


@record()
class KeyFigure:
    """An answer, in brief."""

    value: float | None
    measure: str  # "mean", or "median" where there is no mean
    error: float
    low: float | None  # the 5th percentile
    high: float | None  # the 95th
    end_errors: tuple[float, float]
    bounds: list[float] | None
    word: str | None  # the IPCC's, for a claim
    converged: bool


@record()
class Shift:
    """One query on both sides. A side that does not ask it has None."""

    label: str | None
    unit: str | None
    claim: bool  # the figures are chances
    before: KeyFigure | None
    after: KeyFigure | None
    flipped: bool  # a claim has crossed even odds
    split: Split | None  # None where it has not moved, or has no figure to split


@record()
class WinnerShift:
    """One decision's best option on both sides, or the first of a ranking."""

    before: str | None
    after: str | None
    flipped: bool
    split: Split | None  # where it flips: of the lead of the later best over the earlier
    decisive: list[str] = field(default_factory=list)  # the changes that flip it on their own


@record()
class Identified:
    """The answer to an `identify`, in brief."""

    identified: float
    formula: str | None
    estimate: float | None
    standard_error: float | None
    bounds: list[float] | None


@record()
class IdentifyShift:
    """One `identify` on both sides. A side that does not ask it has None."""

    before: Identified | None
    after: Identified | None


@record()
class Comparison:
    """Two forms of one analysis."""

    changes: list[Change]
    queries: dict[str, Shift]
    decisions: dict[str, WinnerShift]
    ranks: dict[str, WinnerShift]
    identify: dict[str, IdentifyShift]
    cautions: list[str]


@record()
class ViewResult(Comparison):
    """The file as it stands is `before`, and the view `after`."""

    label: str | None
    because: str | None
