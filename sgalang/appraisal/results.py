"""What sweeps and groups found. The fields are the keys of the JSON."""

from __future__ import annotations

from dataclasses import dataclass, field

from sgalang.records import record


@record()
class SweptAnswer:
    mean: float | None
    error: float | None


@record()
class SweptOption:
    mean: float
    error: float
    value: float  # what it is judged by
    chance_best: float | None


@record()
class SweptDecision:
    best: str
    options: dict[str, SweptOption]
    evpi: float
    evpi_error: float


@dataclass(kw_only=True)
class SweepPoint:
    queries: dict[str, SweptAnswer] = field(default_factory=dict)
    decisions: dict[str, SweptDecision] = field(default_factory=dict)
    null_because: str | None = None  # why the file cannot be run there


@record()
class Change:
    """Where another option becomes best, with straight lines between the points."""

    at: float
    to: str


@record()
class SweepResult:
    values: list[float]
    points: list[SweepPoint]
    changes: dict[str, list[Change]]  # by decision
    label: str | None


@record()
class GroupShare:
    first: float
    total: float | None  # None where it depends on inputs outside it
    error: float


@record()
class GroupWorth:
    evppi: float
    error: float


@record()
class GroupResult:
    members: list[str]
    queries: dict[str, GroupShare]
    decisions: dict[str, GroupWorth]
    label: str | None
