"""The tilts of one set of values: first among their units, and then among their worlds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.engine.accuracy import Caution
from sgalang.engine.rare.pilot import SIZE
from sgalang.engine.rare.regions import level_of
from sgalang.engine.rare.seeking import Sought, seek
from sgalang.engine.rare.space import Space
from sgalang.engine.rare.subject import Reader, Subject
from sgalang.engine.rare.tilt import Tilt
from sgalang.engine.rare.unmoved import hides_a_loss
from sgalang.engine.sobol import generator
from sgalang.engine.units import noise_of
from sgalang.records import record
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Array, Bindings, world_inputs
from sgalang.symbolic.vertex import Vertex, bits_of, leaf_bits, reachable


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
) -> Tilts:
    """`pool` has some ordinary worlds. The draws whose bits are `fixed` are so on purpose."""
    units = _among_units(values, pool, seed, work)
    worlds = Sought()
    # Shares are dear to move, and a chance that reads them is wanted only to a fifth of a point.
    sought = [v for v in values if not (v.binary and v.sources & leaf_bits(ops.SHARES))]
    subject = Subject(sought or values, pool, space, seed, log_likelihood, unit_tilt=units.tilt)
    if space.leaves and (sought or not log_likelihood.constant):
        worlds = seek(subject, work)
    unmoved = leaf_bits(ops.SHARES) & ~bits_of(space.leaves) & ~fixed
    hidden = Caution.RARE_WORLDS if hides_a_loss(subject, sought, unmoved) else ""
    return Tilts(worlds.tilt, units.tilt, worlds.shortfall or units.shortfall or hidden)


def tilt_of_listed(
    values: Sequence[Vertex], worlds: Bindings, prior: Array, seed: int, work: float
) -> Tilt | None:
    """For the units of listed worlds. Unlikely worlds count too, as they may matter most."""
    picks = np.arange(SIZE) * len(prior) // SIZE
    return _among_units(values, {u: rows[picks] for u, rows in worlds.items()}, seed, work).tilt


def _among_units(values: Sequence[Vertex], pool: Bindings, seed: int, work: float) -> Sought:
    """One unit in each of some worlds. What is found then serves the units of every world."""
    averages = [v for v in reachable(values, lambda vertex: vertex.sampled) if v.op.samples]
    each = (vertex.args[vertex.op is ops.QUANTILE] for vertex in averages)
    integrands = [vertex for vertex in dict.fromkeys(each) if vertex.unit]
    if not (noise := noise_of(averages)) or not integrands:
        return Sought()
    rng = generator(seed, "rare units")
    worlds = {leaf: rows[np.arange(SIZE) % rows.shape[0]] for leaf, rows in pool.items()}
    read = reachable(world_inputs(integrands), lambda v: v.sampled and not v.op.samples)
    if inner := [vertex for vertex in read if vertex.op.samples]:
        rows = Reader(Subject(inner, worlds, Space([]), seed), inner)(worlds, SIZE)
        worlds |= zip(inner, rows, strict=True)
    worlds |= {leaf: level_of(rng.standard_normal(SIZE)) for leaf in noise}
    return seek(Subject(integrands, worlds, Space(noise), seed, among_units=True), work)
