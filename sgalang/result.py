"""All that a run found. Its fields are the keys of the JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sgalang.analysis.checks import Checks
from sgalang.analysis.conditions import Conditioned
from sgalang.analysis.marginals import Parameter, Support
from sgalang.analysis.queries import Answer
from sgalang.compare.results import Gap, Place, Ranking, ViewResult
from sgalang.engine.posterior import Posterior
from sgalang.plain import plain
from sgalang.planning.results import BudgetResult, PlanResult
from sgalang.priorities.results import DecisionResult, EvidenceTrail, Priority

if TYPE_CHECKING:
    from sgalang.analysis.experts import Experts
    from sgalang.causal.results import Identification

FORMAT = 1


@dataclass(frozen=True)
class Provenance:
    version: str
    seed: int
    tolerance: float
    files: dict[str, str]  # the SHA-256 of each, by its path from the main file's folder
    libraries: dict[str, str]
    options: dict[str, Any]  # those that change the answers, where they were given


@dataclass(frozen=True)
class Ensemble:
    models: int | None
    set_aside: float
    threshold: float | None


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
    priorities: list[Priority] = field(default_factory=list)
    ranks: dict[str, dict[str, Place]] = field(default_factory=dict)
    rankings: dict[str, Ranking] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    views: dict[str, ViewResult] = field(default_factory=dict)
    identify: dict[str, Identification] = field(default_factory=dict)
    experts: Experts | None = None
    checks: Checks
    conditioned: Conditioned = field(repr=False, compare=False, metadata={"private": True})

    @property
    def posterior(self) -> Posterior:
        return self.conditioned.posterior

    def to_dict(self) -> dict[str, Any]:
        """What `sga run --json` prints."""
        found: dict[str, Any] = plain(self)
        return found

    def to_frame(self) -> Any:
        """The summary of each query, as a pandas frame. It needs pandas."""
        from sgalang.compare.tables import summary_frame

        return summary_frame(self)

    def __str__(self) -> str:
        from sgalang.report.text.summary import summary

        return summary(self)

    def _repr_html_(self) -> str:
        from sgalang.report.notebook import summary_html

        return summary_html(self)
