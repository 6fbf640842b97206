"""All that a run found. Its fields are the keys of the JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sgalang.analysis.checks import Checks
from sgalang.analysis.marginals import Parameter, Support
from sgalang.analysis.queries import Answer
from sgalang.engine.posterior import Posterior
from sgalang.plain import plain

if TYPE_CHECKING:
    from sgalang.analysis.experts import Experts
    from sgalang.graph.results import Identification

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
    identify: dict[str, Identification] = field(default_factory=dict)
    experts: Experts | None = None
    checks: Checks
    posterior: Posterior = field(repr=False, compare=False, metadata={"private": True})

    def to_dict(self) -> dict[str, Any]:
        """What `sga run --json` prints."""
        found: dict[str, Any] = plain(self)
        return found
