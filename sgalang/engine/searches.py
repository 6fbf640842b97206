"""The searches for rare worlds that have been made, so that none is made again."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from sgalang.engine.job import Job
from sgalang.engine.rare.subject import Tails, averages_in
from sgalang.engine.rare.tilts import Tilts
from sgalang.engine.refinement import is_eased, work_allowed
from sgalang.symbolic.arrays.packing import in_brief
from sgalang.symbolic.linear import unscaled
from sgalang.symbolic.vertex import Vertex


@dataclass
class Searches:
    _found: dict[Hashable, Tilts] = field(default_factory=dict)
    _in_vain: set[Hashable] = field(
        default_factory=set
    )  # each a value, which need not be sought again
    _plain_averages: set[Vertex] = field(default_factory=set)

    def copy(self) -> Searches:
        return Searches(*(each.copy() for each in vars(self).values()))

    def have_plain_units(self, values: Sequence[Vertex]) -> bool:
        return self._plain_averages.issuperset(averages_in(values))

    def tilt(self, job: Job, count: int, fixed: int, tails: Tails, tolerance: float) -> float:
        """Tilt the job for its first `count` outputs. Returns the work that this took."""
        varying = (unscaled(value) for value in job.outputs[:count] if not value.constant)
        values = in_brief(list(dict.fromkeys(varying)), not is_eased(job.world_cost, tolerance))
        if not values:
            return 0.0
        terms, spent = (fixed, tails.slack), 0.0
        given = terms, *job.fits
        alone = {
            value: (value, terms, *(f for f in job.fits if f.log_weight.sources & value.sources))
            for value in values
        }
        sought = values
        if not (tails.are_long or (values, given) in self._found):
            sought = tuple(value for value in values if alone[value] not in self._in_vain)
        if sought and (tails.are_long or (sought, given) not in self._found):
            tilts = job.sought(sought, fixed, work_allowed(tolerance), tails)
            self._found[sought, given], spent = tilts, tilts.spent
            update = self._in_vain.difference_update if tilts.are_needed else self._in_vain.update
            update(alone[value] for value in sought)
        job.tilt(self._found.get((sought, given), Tilts()))
        if not (fixed or job.tilts.units):
            self._plain_averages.update(averages_in(values))
        return spent
