"""The claims in a likelihood: those it rules out, and those under which data read otherwise."""

from __future__ import annotations

from sgalang.engine.component import terms_of
from sgalang.engine.rare.pilot import SELDOM, SIZE
from sgalang.engine.rare.subject import Reader, Subject
from sgalang.engine.sample import normalised
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.linear import factors_of
from sgalang.symbolic.vertex import Vertex, in_order


def ruled_out(log_likelihood: Vertex) -> list[frozenset[Vertex]]:
    """Sets of claims that cannot all hold, as a rule requires otherwise."""
    terms = terms_of(log_likelihood, log=True)
    weights = (each.value for each in terms if each.kind == "chance" and each.count > 0)
    required = (part for weight in weights for part in (weight, *factors_of(weight)))
    return [frozenset(factors_of(build.negation(each))) for each in required if each.binary]


def unlikely_readings(subject: Subject) -> list[Vertex]:
    """Claims that seldom hold, as that a gauge was broken; the outermost first."""
    likelihoods = [subject.log_likelihood, *(each.log_weight for each in subject.space.fitted)]
    claims, required = dict[Vertex, None](), set[Vertex]()
    for vertex in reversed(in_order(likelihoods, subject.enters)):
        is_log = vertex.op is ops.CALL and vertex.data == "log_or_minus_infinity"
        if is_log or (vertex.op is ops.MUL and vertex in required):
            required.update(vertex.args)
        elif vertex.binary and vertex not in required:
            claims |= dict.fromkeys([vertex, build.negation(vertex)])
        elif vertex.op is ops.LOOKUP and subject.enters(vertex):
            codes = map(build.const, range(len(vertex.args) - 1))
            claims |= dict.fromkeys(build.compare("==", vertex.args[0], code) for code in codes)
    moved = [each for each in claims if each.sources & subject.space.bits and not each.sampled]
    if not moved:
        return []
    size, reader = min(SIZE, subject.size), Reader(subject, [subject.log_likelihood, *moved])
    logs, *rows = reader(subject.worlds(slice(size)), size)
    weights = normalised(logs)
    return [claim for claim, row in zip(moved, rows, strict=True) if weights @ row <= SELDOM]
