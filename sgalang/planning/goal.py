"""The one number that designs and sets of plans are ranked by."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from sgalang.compile.plans import units_differ
from sgalang.planning.results import Learning, Worth
from sgalang.planning.targets import Choice, PlanTarget, QueryTarget


class Goal:
    """The gain to the decisions; with none, the share of each query's variance that goes."""

    def __init__(self, targets: Sequence[PlanTarget]) -> None:
        choices = sorted((t for t in targets if isinstance(t, Choice)), key=lambda t: t.name)
        self.unit = next(filter(None, (c.decision.notes.unit for c in choices)), None)
        # Gains in different units cannot be added.
        self.choices = [c for c in choices if not units_differ(self.unit, c.decision.notes.unit)]
        self.questions = [t for t in targets if isinstance(t, QueryTarget) and t.variance]
        self.targets: Sequence[PlanTarget] = self.choices or self.questions

    def in_money(self, unit: str | None) -> bool:
        """Whether a cost in this unit can be set against the value."""
        return bool(self.choices) and not units_differ(self.unit, unit)

    def words(self, net: bool) -> str:
        names = [target.name for target in self.targets]
        listed = ", ".join(names) if len(names) <= 3 else f"all {len(names)}"
        if self.choices:
            return f"the expected gain to {listed}" + ", less cost" * net
        if not names:
            return "the expected information gain"
        return f"the share of variance removed{', on average,' * (len(names) > 1)} from {listed}"

    def value(
        self, queries: Mapping[str, Learning], decisions: Mapping[str, Worth]
    ) -> tuple[float, float]:
        """And its error."""
        if not self.choices:
            return self.reduction(queries)
        worths = [decisions[c.name] for c in self.choices if c.name in decisions]
        return math.fsum(w.evsi or 0 for w in worths), math.fsum(w.error or 0 for w in worths)

    def reduction(self, queries: Mapping[str, Learning]) -> tuple[float, float]:
        found = [queries[q.name] for q in self.questions if q.name in queries]
        count = len(self.questions) or 1
        return (
            math.fsum(each.reduction or 0 for each in found) / count,
            math.fsum(each.reduction_error or 0 for each in found) / count,
        )
