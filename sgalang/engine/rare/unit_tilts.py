"""The search among units: in ordinary worlds, together with the worlds, and in unusual ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sgalang.engine.rare.cross_entropy import Part
from sgalang.engine.rare.pilot import SIZE
from sgalang.engine.rare.regions import level_of
from sgalang.engine.rare.seeking import Sought, seek
from sgalang.engine.rare.space import Space
from sgalang.engine.rare.subject import Reader, Subject, averages_in, size_of
from sgalang.engine.rare.tilt import ORDINARY, Tilt
from sgalang.engine.shares import joined
from sgalang.engine.sobol import generator
from sgalang.engine.units import noise_of
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Bindings, world_inputs
from sgalang.symbolic.vertex import Vertex, bits_of, reachable

_MOST_LEADS = 6
_NOWHERE = Space([])


def tilt_of_listed(
    values: Sequence[Vertex], worlds: Bindings, seed: int, work: float
) -> Tilt | None:
    """For the units of listed worlds. Unlikely worlds count too, as they may matter most."""
    tilt = _among_units(values, worlds, seed, work).tilt
    # What is common among the units of most worlds may be rare among those of a few.
    if worlds and (chances := [each for each in averages_in(values) if each.args[0].binary]):
        subject = Subject(chances, worlds, _NOWHERE, seed, unit_tilt=tilt)
        unmet = (np.array(Reader(subject, chances)(worlds, subject.size)) == 0).any(axis=0)
        if unmet.any() and not unmet.all():
            few = {leaf: rows[unmet] for leaf, rows in worlds.items()}
            tilt = _merged(tilt, _among_units(values, few, seed, work).tilt)
    return tilt


def units_and_leads(
    values: Sequence[Vertex], pool: Bindings, space: Space, seed: int, work: float
) -> tuple[Sought, list[Part]]:
    """Also the regions of worlds in which alone some rare units matter.

    A search of the units alone, or of the worlds alone, would not come upon those.
    """
    space = space.within(bits_of(integrands_of(values)))
    joint = _among_units(values, pool, seed, work, space)
    if not (joint.had_suspects and space.leaves):
        return joint, []
    units = _among_units(values, pool, seed, work)
    parts = sorted(joint.parts if joint.tilt else (), key=lambda part: -part.worth)
    leads = list(filter(None, (part.along(space.leaves) for part in parts)))[:_MOST_LEADS]
    if leads:
        moving = Tilt(space, [part.region for part in leads], np.ones(len(leads)))
        picker = generator(seed, "rare worlds' units").uniform(ORDINARY, 1, size_of(pool))
        more = _among_units(values, moving(pool, picker).worlds, seed, work)
        units = replace(units, tilt=_merged(units.tilt, more.tilt))
    return replace(units, spent=units.spent + joint.spent), leads


def with_units_of(
    pools: Sequence[Bindings], tilt: Tilt | None, values: Sequence[Vertex], seed: int, work: float
) -> Tilt | None:
    """`tilt`, with the rare units of these worlds too."""
    picks = generator(seed, "idle").permutation(sum(map(size_of, pools)))[: 2 * SIZE]
    worlds = {leaf: joined([pool[leaf] for pool in pools])[picks] for leaf in pools[0]}
    return _merged(tilt, tilt_of_listed(values, worlds, seed, work))


def _merged(one: Tilt | None, other: Tilt | None) -> Tilt | None:
    """Two tilts of units as one."""
    if not (one and other):
        return one or other
    noise = Space(list(dict.fromkeys([*one.space.free, *other.space.free])))
    return Tilt(noise, [*one.regions, *other.regions], np.r_[one.shares, other.shares])


def _among_units(
    values: Sequence[Vertex], pool: Bindings, seed: int, work: float, worlds_too: Space = _NOWHERE
) -> Sought:
    """One unit in each of some worlds. What is found then serves the units of every world."""
    noise, integrands = noise_of(averages_in(values)), integrands_of(values)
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


def integrands_of(values: Sequence[Vertex]) -> list[Vertex]:
    each = (vertex.args[vertex.op is ops.QUANTILE] for vertex in averages_in(values))
    return [vertex for vertex in dict.fromkeys(each) if vertex.unit]
