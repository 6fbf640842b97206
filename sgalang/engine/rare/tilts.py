"""The tilts of one set of values: first among their units, and then among their worlds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sgalang.engine.accuracy import Caution
from sgalang.engine.rare.seeking import Sought, seek
from sgalang.engine.rare.space import Space
from sgalang.engine.rare.subject import Subject, Tails
from sgalang.engine.rare.tilt import Tilt
from sgalang.engine.rare.unit_tilts import integrands_of, units_and_leads, with_units_of
from sgalang.engine.rare.unmoved import hides_a_loss
from sgalang.records import record
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Bindings
from sgalang.symbolic.vertex import Vertex, bits_of, leaf_bits


@record(eq=False)
class Tilts:
    worlds: Tilt | None = None
    units: Tilt | None = None
    shortfall: str = ""
    spent: float = 0.0

    @property
    def are_needed(self) -> bool:
        return bool(self.worlds or self.units or self.shortfall)


def tilts_for(
    stated: Mapping[Vertex, Vertex],
    pool: Bindings,
    space: Space,
    log_likelihood: Vertex,
    seed: int,
    work: float,
    fixed: int,
    tails: Tails,
) -> Tilts:
    """`stated` has each value, with what it was before exact conditioning.

    `pool` has some ordinary worlds. The draws whose bits are `fixed` are so on purpose.
    """
    values = list(stated)
    units, leads = units_and_leads(values, pool, space, seed, work)
    # Shares are dear to move, and a chance that reads them is wanted only to a fifth of a point.
    sought = [v for v in values if not (v.binary and v.sources & leaf_bits(ops.SHARES))]
    subject = Subject(
        sought or values, pool, space, seed, log_likelihood, False, units.tilt, tails, stated=stated
    )
    worlds = Sought()
    if space.leaves and (sought or not log_likelihood.constant):
        worlds = seek(subject, work, leads)
    # Past a gate, the units that matter may be rare, though they are common in ordinary worlds.
    if worlds.idle and integrands_of(values):
        both = with_units_of(worlds.idle, units.tilt, values, seed, work)
        again = (
            worlds if both is units.tilt else seek(replace(subject, unit_tilt=both), work, leads)
        )
        if len(again.idle) < len(worlds.idle):
            worlds, units = again, replace(units, tilt=both)
    unmoved = leaf_bits(ops.SHARES) & ~bits_of(space.leaves) & ~fixed
    hidden = Caution.RARE_WORLDS if hides_a_loss(subject, sought, unmoved) else ""
    shortfall = worlds.shortfall or units.shortfall or hidden
    return Tilts(worlds.tilt, units.tilt, shortfall, worlds.spent + units.spent)
