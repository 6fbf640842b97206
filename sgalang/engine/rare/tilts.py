"""The tilts of one set of values: first among their units, and then among their worlds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sgalang.engine.accuracy import Caution
from sgalang.engine.rare.cross_entropy import Part
from sgalang.engine.rare.pilot import SIZE
from sgalang.engine.rare.regions import level_of
from sgalang.engine.rare.seeking import Sought, seek
from sgalang.engine.rare.space import Space
from sgalang.engine.rare.subject import Reader, Subject, size_of
from sgalang.engine.rare.tilt import ORDINARY, Tilt
from sgalang.engine.rare.unmoved import hides_a_loss
from sgalang.engine.sobol import generator
from sgalang.engine.units import noise_of
from sgalang.records import record
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Bindings, world_inputs
from sgalang.symbolic.vertex import Vertex, bits_of, leaf_bits, reachable

_MOST_LEADS = 6
_NOWHERE = Space([])


@record(eq=False)
class Tilts:
    worlds: Tilt | None = None
    units: Tilt | None = None
    shortfall: str = ""


def tilts_for(
    values: Sequence[Vertex],
    pool: Bindings,
    space: Space,
    log_likelihood: Vertex,
    seed: int,
    work: float,
    fixed: int,
    has_long_tails: bool,
) -> Tilts:
    """`pool` has some ordinary worlds. The draws whose bits are `fixed` are so on purpose."""
    # A loss may need a rare unit in a rare world, which neither search alone would come upon.
    both = space.within(bits_of(_integrands(values)))
    joint = _among_units(values, pool, seed, work, both)
    units = _among_units(values, pool, seed, work) if joint.had_suspects and both.leaves else joint
    parts = sorted(joint.parts if joint.tilt else (), key=lambda part: -part.worth)
    leads = list(filter(None, (part.along(both.leaves) for part in parts)))[:_MOST_LEADS]
    if leads:
        units = _with_units_in(leads, units, values, pool, both, seed, work)
    worlds = Sought()
    # Shares are dear to move, and a chance that reads them is wanted only to a fifth of a point.
    sought = [v for v in values if not (v.binary and v.sources & leaf_bits(ops.SHARES))]
    subject = Subject(
        sought or values, pool, space, seed, log_likelihood, False, units.tilt, has_long_tails
    )
    if space.leaves and (sought or not log_likelihood.constant):
        worlds = seek(subject, work, leads)
    unmoved = leaf_bits(ops.SHARES) & ~bits_of(space.leaves) & ~fixed
    hidden = Caution.RARE_WORLDS if hides_a_loss(subject, sought, unmoved) else ""
    return Tilts(worlds.tilt, units.tilt, worlds.shortfall or units.shortfall or hidden)


def tilt_of_listed(
    values: Sequence[Vertex], worlds: Bindings, seed: int, work: float
) -> Tilt | None:
    """For the units of listed worlds. Unlikely worlds count too, as they may matter most."""
    return _among_units(values, worlds, seed, work).tilt


def _with_units_in(
    leads: Sequence[Part],
    units: Sought,
    values: Sequence[Vertex],
    pool: Bindings,
    space: Space,
    seed: int,
    work: float,
) -> Sought:
    """With the rare units of those regions of worlds as well."""
    moving = Tilt(space, [part.region for part in leads], np.ones(len(leads)))
    picker = generator(seed, "rare worlds' units").uniform(ORDINARY, 1, size_of(pool))
    more = _among_units(values, moving(pool, picker).worlds, seed, work)
    if not (units.tilt and more.tilt):
        return replace(units, tilt=units.tilt or more.tilt)
    noise = Space(list(dict.fromkeys([*units.tilt.space.free, *more.tilt.space.free])))
    regions = [*units.tilt.regions, *more.tilt.regions]
    return replace(units, tilt=Tilt(noise, regions, np.r_[units.tilt.shares, more.tilt.shares]))


def _among_units(
    values: Sequence[Vertex], pool: Bindings, seed: int, work: float, worlds_too: Space = _NOWHERE
) -> Sought:
    """One unit in each of some worlds. What is found then serves the units of every world."""
    noise, integrands = noise_of(_averages(values)), _integrands(values)
    if not noise or not integrands:
        return Sought()
    rng, size = generator(seed, "rare units"), max(SIZE, size_of(pool) if pool else 0)
    worlds = {leaf: rows[np.arange(size) % rows.shape[0]] for leaf, rows in pool.items()}
    read = reachable(world_inputs(integrands), lambda v: v.sampled and not v.op.samples)
    if inner := [vertex for vertex in read if vertex.op.samples]:
        rows = Reader(Subject(inner, worlds, Space([]), seed), inner)(worlds, size)
        worlds |= zip(inner, rows, strict=True)
    worlds |= {leaf: level_of(rng.standard_normal(size)) for leaf in noise}
    space = Space([*noise, *worlds_too.free], worlds_too.fitted)
    return seek(Subject(integrands, worlds, space, seed, among_units=True), work)


def _averages(values: Sequence[Vertex]) -> list[Vertex]:
    return [v for v in reachable(values, lambda vertex: vertex.sampled) if v.op.samples]


def _integrands(values: Sequence[Vertex]) -> list[Vertex]:
    each = (vertex.args[vertex.op is ops.QUANTILE] for vertex in _averages(values))
    return [vertex for vertex in dict.fromkeys(each) if vertex.unit]
