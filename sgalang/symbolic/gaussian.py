"""Normal draws that a normal likelihood reads only through sums are conditioned in closed form.

The rest of the model may set the sums' coefficients, so this also takes the funnel out of a
hierarchy: what is left to sample is its few scales and assumptions.
"""

from __future__ import annotations

from collections.abc import Sequence

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, ZERO, add, mul
from sgalang.symbolic.distribution import is_standard_normal
from sgalang.symbolic.eliminate import Budget
from sgalang.symbolic.linear import factors_of, linear_form
from sgalang.symbolic.rewrite import substitute
from sgalang.symbolic.vertex import Vertex, bits_of, leaves, reachable

_MOST_SYMBOLIC = 12
_TWO = build.const(2)
Square = tuple[Vertex, dict[Vertex, Vertex]]  # a weight, and the linear form that is squared
Step = tuple[Vertex, Vertex, Vertex, dict[Vertex, Vertex]]  # a draw; its precision, mean and slopes


def condition_normals(
    log_weight: Vertex, others: Sequence[Vertex], among_units: bool = False
) -> tuple[dict[Vertex, Vertex], Vertex]:
    """What to put for those draws, and the log weight that is left. `others` must not read them."""
    normals = {
        v.args[0]: v
        for v in reachable([log_weight])
        if is_standard_normal(v) and v.unit == among_units
    }
    over = bits_of(normals) & ~bits_of(others)
    while over:
        squares, tangled = _squares(log_weight, over)
        if not tangled:
            break
        over &= ~tangled
    # Many draws beside an unknown scale make a long graph, which a Laplace fit does in arrays.
    if not over or (
        over.bit_count() > _MOST_SYMBOLIC and log_weight.sources & ~over and not among_units
    ):
        return {}, log_weight
    draws = [normals[u] for u in leaves(over)]
    steps = _eliminated(draws, [*((ONE, {z: ONE}) for z in draws), *squares])
    modes: dict[Vertex, Vertex] = {}
    posterior: dict[Vertex, Vertex] = {}
    for z, pivot, centre, slopes in reversed(steps):
        spread = mul(z, build.power(pivot, build.const(-0.5)))
        for known, start in ((modes, centre), (posterior, add(centre, spread))):
            known[z] = build.subtract(
                start, add(build.ZERO, *(mul(s, known[o]) for o, s in slopes.items()))
            )
    # The likelihood at the mode, times the volume about it: no large terms have to cancel.
    volume = [build.call("log", pivot) for _, pivot, _, _ in steps]
    volume += [build.power(mode, _TWO) for mode in modes.values()]
    left = build.weighted([(1, substitute(log_weight, modes)), *((-0.5, term) for term in volume)])
    levels = {z.args[0]: build.call("normal_cdf", value) for z, value in posterior.items()}
    return posterior | levels, left


def _eliminated(draws: Sequence[Vertex], squares: Sequence[Square]) -> list[Step]:
    """By Gram-Schmidt on the sums, the least connected draw first.

    A precision matrix would do less work, but would lose a vague prior beside a sharp likelihood.
    """
    reading: dict[Vertex, dict[int, Square]] = {z: {} for z in draws}
    near: dict[Vertex, dict[Vertex, None]] = {z: {} for z in draws}
    for at, square in enumerate(squares):
        for z in square[1].keys() - {ONE}:
            reading[z][at] = square
            near[z] |= dict.fromkeys(square[1]) | {ONE: None}
    steps, budget = [], Budget(200_000)
    while near:
        z = min(near, key=lambda each: len(near[each]))
        others = [other for other in near.pop(z) if other is not z]
        rows = reading.pop(z)
        budget.spend(len(rows) * len(others))
        parts = [(weight, form, form.pop(z)) for weight, form in rows.values()]
        total = add(*(mul(weight, own, own) for weight, _, own in parts))
        pivot = build.greatest(total, ONE)  # it is never under 1, and this says so
        slopes = {}
        for other in others:
            shared = (mul(weight, own, form[other]) for weight, form, own in parts if other in form)
            slope = slopes[other] = build.divide(add(ZERO, *shared), pivot)
            for _, form, own in parts:
                form[other] = build.subtract(form.get(other, ZERO), mul(own, slope))
            if other is not ONE:
                reading[other] |= rows
                near[other] |= dict.fromkeys(others)
                del near[other][z]
        steps.append((z, pivot, build.scale(-1, slopes.pop(ONE)), slopes))
    return steps


def _squares(log_weight: Vertex, over: int) -> tuple[list[Square], int]:
    """The log weight as minus half a weighted sum of squared sums; and the draws that bar that."""
    squares, tangled, multiplied = [], 0, 0
    for term, coefficient in linear_form(log_weight, over).items():
        factors = factors_of(term)
        moving = [factor for factor in factors if factor.sources & over]
        squared = [f for f in moving if f.op is ops.POW and f.args[1] is _TWO]
        if len(moving) > 1 or moving != squared:
            tangled |= bits_of(f for f in moving if f not in squared[:1]) or term.sources
        elif moving:
            form = linear_form(moving[0].args[0], over)
            for part in (part for part in form if part is not ONE and not is_standard_normal(part)):
                each = [factor for factor in factors_of(part) if factor.sources & over]
                tangled |= bits_of(factor for factor in each if not _is_normal_sum(factor, over))
                multiplied |= bits_of(each[1:])
            weight = build.scale(-2, mul(coefficient, *(f for f in factors if f is not moving[0])))
            tangled |= term.sources if weight.high < 0 else 0
            squares.append((weight, form))
    # Of two sums that are multiplied, one is given up only if nothing else has freed the other.
    return squares, tangled & over or multiplied & over


def _is_normal_sum(vertex: Vertex, over: int) -> bool:
    return all(part is ONE or is_standard_normal(part) for part in linear_form(vertex, over))
