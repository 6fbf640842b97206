"""Try every equation for domain errors, even those that cancel out of each answer."""

from __future__ import annotations

from sgalang.engine.function import WorldFunction
from sgalang.engine.posterior import Posterior
from sgalang.engine.prior import PriorDraws
from sgalang.engine.units import UnitDraw
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.summaries import reads_summary
from sgalang.symbolic.vertex import leaves, noise_bits

_WORLDS = 1024
_UNITS = 32


def probe_domains(posterior: Posterior) -> None:
    """Raises the first fault found. Worlds are drawn as what is stated outright allows."""
    guarded = [
        value
        for value in posterior.model.guarded
        if not reads_summary(value)
        and all(leaf.op is ops.NOISE for leaf in leaves(value.sources & noise_bits()))
    ]
    if not guarded:
        return
    stated = posterior.keeping(factor for factor in posterior.factors if not factor.log)
    components = stated.bearing_on(guarded)
    for replacements in stated.held:
        guarded = substitute_all(guarded, replacements)
    allowed = build.compare(
        ">", build.add(build.ZERO, *(c.solved.log_weight for c in components)), build.const(-1e300)
    )
    outputs = [
        build.select(allowed, build.average(value), build.ZERO)
        for value in stated.restated(guarded, components)
    ]
    function = WorldFunction(outputs, posterior.settings.seed, posterior.names)
    size = _WORLDS if function.leaves else 1
    while size > 16 and size * (function.world_cost + _UNITS * function.unit_cost) > 1e8:
        size //= 2
    worlds = PriorDraws(function.leaves, posterior.settings.seed)(0, 0, size)
    function(worlds, size, UnitDraw(0, 0, _UNITS if function.leaves else 2**13), refine=False)
