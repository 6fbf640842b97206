"""Normal noise that is read only through one sum is one normal draw, with the sum's variance.

A linear model with a curved outcome then has one dimension to sample, and not one for each node.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.distribution import is_standard_normal
from sgalang.symbolic.linear import from_form, linear_form
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.vertex import Vertex, bits_of, in_order

_MOST_SUMS = 16  # each is written out anew, which a long nonlinear chain would not repay


def with_merged_noise(roots: Sequence[Vertex]) -> list[Vertex]:
    """They have the same joint distribution among units, so two that were equal still are."""
    order = in_order(roots, lambda vertex: vertex.unit)
    normals = dict.fromkeys(v for v in order if v.unit and is_standard_normal(v))
    sums = _outermost_sums(roots, order, set(normals))
    if len(sums) > _MOST_SUMS or not all(each.finite for each in sums):
        return list(roots)
    forms = {each: linear_form(each, bits_of(normals)) for each in sums}
    curved = bits_of(term for form in forms.values() for term in form if term not in normals)
    alike: dict[tuple[Vertex, ...], list[Vertex]] = defaultdict(list)
    for draw in (each for each in normals if not each.sources & curved):
        readers = tuple(each for each, form in forms.items() if draw in form)
        if len({forms[each][draw] for each in readers}) == 1:
            alike[readers].append(draw)
    merged = {readers: draws for readers, draws in alike.items() if draws[1:]}
    for readers, draws in merged.items():
        for form in (forms[each] for each in readers):
            slopes = [form.pop(draw) for draw in draws]
            form[draws[0]] = build.power(
                build.add(*map(build.mul, slopes, slopes)), build.const(0.5)
            )
    bits = bits_of(draw for draws in merged.values() for draw in draws)
    return substitute_all(roots, {e: from_form(f) for e, f in forms.items() if e.sources & bits})


def _outermost_sums(
    roots: Sequence[Vertex], order: Sequence[Vertex], normals: set[Vertex]
) -> list[Vertex]:
    """All the ways in which the roots read these draws, or their uniform levels."""
    bits, linear, found = bits_of(normals), normals | {v.args[0] for v in normals}, []
    for vertex in (v for v in order if v.sources & bits and v not in linear):
        moving = [arg for arg in vertex.args if arg.sources & bits]
        sums = [arg for arg in moving if arg in linear]
        if sums and (
            vertex.op is ops.ADD
            or (vertex.op is ops.MUL and len(moving) == 1)
            or (vertex.op.chooses and vertex.args[0] not in moving)
        ):
            linear.add(vertex)
        else:
            found += sums
    return list(dict.fromkeys([*found, *(root for root in roots if root in linear)]))
