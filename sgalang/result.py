"""All that a run found. Its fields are the keys of the JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sgalang.plain import plain
from sgalang.records import record

if TYPE_CHECKING:
    from sgalang.analysis.checks import Checks
    from sgalang.analysis.ensemble import Member
    from sgalang.analysis.estimate import Estimate
    from sgalang.analysis.experts import Experts
    from sgalang.analysis.marginals import Parameter, Support
    from sgalang.analysis.queries import Answer
    from sgalang.appraisal.results import GroupResult, SweepResult
    from sgalang.causal.inspection import Inspection
    from sgalang.causal.results import Identification
    from sgalang.compare.results import Gap, Ranking, RankPlace, ViewResult
    from sgalang.planning.results import BudgetResult, PlanResult
    from sgalang.priorities.results import DecisionResult, EvidenceTrail, Priority, Stress

FORMAT = 1


@record()
class Provenance:
    version: str
    seed: int
    tolerance: float
    files: dict[str, str]  # the SHA-256 of each, by its path from the main file's folder
    libraries: dict[str, str]
    options: dict[str, Any]  # those that change the answers, where they were given


@record()
class Ensemble:
    models: int | None
    set_aside: float
    threshold: float | None


@dataclass
class Exhibits:
    """The figures that only a full report shows. They are by query, unless it says otherwise."""

    courses: dict[str, dict[str, list[tuple[float, float]]]] = field(
        default_factory=dict
    )  # by interval
    intervals_behind: dict[str, int] = field(default_factory=dict)
    by_model: dict[str, list[Estimate]] = field(default_factory=dict)  # in each of `heaviest`
    differing_by_model: list[str] = field(default_factory=list)
    heaviest: list[Member] = field(default_factory=list)
    arrows: dict[tuple[str, ...], float] = field(default_factory=dict)  # supports, by assumptions
    implied: dict[str, Inspection] = field(default_factory=dict)  # by population
    planes: dict[str, Plane] = field(default_factory=dict)  # by decision
    stress: Stress | None = None
    what_if: WhatIf | None = None


@record()
class Plane:
    """Some worlds: each option's extra effect and cost, and whether `assumption` fails."""

    cheapest: str
    assumption: str | None
    worlds: dict[str, list[tuple[float, float, bool]]]


@record()
class WhatIf:
    queries: list[str]
    decisions: list[str]
    groups: list[list[str]]  # the assumptions whose support the draws can be reweighted for
    draws: dict[str, Any]
    known: list[str]  # the assumptions that `--fix` has settled


@dataclass(kw_only=True)
class Result:
    format: int = FORMAT
    title: str | None
    provenance: Provenance
    ensemble: Ensemble
    assumptions: dict[str, Support]
    choices: dict[str, dict[str, float]]
    params: dict[str, Parameter]
    queries: dict[str, Answer]
    evidence: dict[str, EvidenceTrail] = field(default_factory=dict)
    decisions: dict[str, DecisionResult] = field(default_factory=dict)
    plans: dict[str, PlanResult] = field(default_factory=dict)
    budget: BudgetResult | None = None
    sweeps: dict[str, SweepResult] = field(default_factory=dict)
    groups: dict[str, GroupResult] = field(default_factory=dict)
    priorities: list[Priority] = field(default_factory=list)
    ranks: dict[str, dict[str, RankPlace]] = field(default_factory=dict)
    rankings: dict[str, Ranking] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    views: dict[str, ViewResult] = field(default_factory=dict)
    identify: dict[str, Identification] = field(default_factory=dict)
    experts: Experts | None = None
    checks: Checks
    exhibits: Exhibits = field(default_factory=Exhibits, repr=False, metadata={"private": True})

    def to_dict(self) -> dict[str, Any]:
        """What `sga run --json` prints."""
        found: dict[str, Any] = plain(self)
        return found
