"""The assumptions without which a claim is false."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import reduce
from operator import and_, or_

from sgalang.analysis.explanation import WeakestLink
from sgalang.analysis.marginals import means
from sgalang.engine import Posterior
from sgalang.model import Input
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.rewrite import substitute
from sgalang.symbolic.vertex import Vertex, bits_of, in_order

_SCREENED = 512  # worlds


def weakest_link(posterior: Posterior, claim: Vertex) -> WeakestLink | None:
    [resolved] = posterior.resolved([claim])
    reach = posterior.reach([resolved])
    every = [e for e in posterior.model.inputs.values() if e.kind == "assumption"]
    every = sorted((e for e in every if e.value.sources & reach), key=lambda each: each.name)
    values = posterior.resolved([each.value for each in every])
    plainly = _zero_without(resolved, {value: 1 << at for at, value in enumerate(values)})
    links = [each for at, each in enumerate(every) if plainly >> at & 1]
    for each in _never_missed(
        posterior, claim, [e for at, e in enumerate(every) if not plainly >> at & 1]
    ):
        [value] = posterior.resolved([each.value])
        if substitute(resolved, {value: build.ZERO}) is build.ZERO or _is_nil(
            posterior, claim, each
        ):
            links.append(each)
    if not links:
        return None
    supports = means(posterior, [each.value for each in links])
    found = sorted((support, each.name) for each, (support, _) in zip(links, supports, strict=True))
    return WeakestLink(found[0][0], math.prod(s for s, _ in found), {n: s for s, n in found})


def _is_nil(posterior: Posterior, claim: Vertex, assumption: Input) -> bool:
    """Whether the claim has no chance where the assumption fails, though that has some."""
    fails = build.negation(assumption.value)
    return posterior.exact_mean(claim, fails) == 0 and posterior.mean(fails) > 0


def _zero_without(claim: Vertex, marks: Mapping[Vertex, int]) -> int:
    """The marks of assumptions that plainly make it 0 by failing, all found in one pass."""
    found: dict[Vertex, int] = {}
    bits = bits_of(marks)
    for vertex in in_order([claim], lambda vertex: vertex.sources & bits and vertex not in marks):
        args, zero = [found.get(arg, 0) for arg in vertex.args], 0
        if vertex.op is ops.MUL and vertex.finite:
            zero = reduce(or_, args)
        elif vertex.op is ops.AVERAGE or (vertex.op is ops.ADD and not vertex.data[0]):
            zero = reduce(and_, args)
        elif vertex.op is ops.COMPARE and vertex.data != "==":
            margin = vertex.args[0]
            below = margin.op is ops.ADD and margin.data[0] < 0
            terms = margin.args if below else [margin] * (vertex.data == ">")
            zero = reduce(and_, (found.get(term, 0) for term in terms)) if terms else 0
        found[vertex] = marks.get(vertex, zero)
    return found[claim]


def _never_missed(posterior: Posterior, claim: Vertex, assumptions: list[Input]) -> list[Input]:
    """Without those that one block of worlds shows the claim can do without."""
    if len(assumptions) < 4:
        return assumptions
    job = posterior.job([claim, *(each.value for each in assumptions)])
    count = min(_SCREENED, job.most)
    job.prepare(count)
    block = job.block(0, 0, count, 16)
    holding = block.values[1:, (block.values[0] == 1) & (block.log_weights > -math.inf)]
    return [each for each, row in zip(assumptions, holding, strict=True) if row.all()]
