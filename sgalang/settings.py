"""The options of a run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

SECTIONS = ("queries", "drivers", "decisions", "plans", "identify")


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    tolerance: float = 0.002
    threshold: float | None = None  # in place of the file's
    only: Sequence[str] | None = None
    fix: Mapping[str, bool | float | str] = field(default_factory=dict)
    without: Sequence[str] = ()
    view: str | None = None
    jobs: int | None = None  # all cores by default
    scheduler: str | None = None  # the address of a Dask scheduler
    progress: Callable[[str, int, int], None] | None = None  # the task, steps done, steps in all

    def __post_init__(self) -> None:
        for name in ("only", "without"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, (getattr(self, name),))
        if not 0 < self.tolerance <= 1:
            raise ValueError("the tolerance must be above 0 and at most 1")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise ValueError("the threshold must be from 0 to 1")
        if self.jobs is not None and self.jobs < 1:
            raise ValueError("there must be at least one job")
        if unknown := sorted(set(self.only or ()) - set(SECTIONS)):
            raise ValueError(
                f"there is no section {unknown[0]!r}; choose from {', '.join(SECTIONS)}"
            )

    @contextmanager
    def stage(self, task: str) -> Iterator[None]:
        """Around work of no known length: `progress` hears of it as one step."""
        tell = self.progress or (lambda *_: None)
        tell(task, 0, 1)
        try:
            yield
        finally:
            tell(task, 1, 1)

    def wants(self, section: str) -> bool:
        return self.only is None or section in self.only
