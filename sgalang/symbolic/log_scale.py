"""Compare a lognormal value on the log scale, where its noise only adds and so has exact rules."""

from __future__ import annotations

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.distribution import is_standard_normal
from sgalang.symbolic.linear import factors_of, from_form, linear_form
from sgalang.symbolic.rewrite import transform
from sgalang.symbolic.vertex import TINY, Vertex, reachable, shared_bits


def with_logs_compared(root: Vertex, over: int) -> Vertex:
    """The same value, wherever the noise is among the leaves in `over`."""

    def moves(vertex: Vertex) -> int:
        return vertex.sources & over

    def change(_: Vertex, new: Vertex) -> Vertex:
        is_order = new.op is ops.COMPARE and new.data != "==" and moves(new)
        margin = _margin_of_logs(new.args[0], over) if is_order else None
        return build.compare(new.data, margin) if margin else new

    moving = [vertex for vertex in reachable([root], moves) if moves(vertex)]
    if any(map(_is_exp, moving)) and any(vertex.op is ops.COMPARE for vertex in moving):
        return transform([root], change, moves)[0]
    return root


def _margin_of_logs(margin: Vertex, over: int) -> Vertex | None:
    """A term of one sign, with lognormal noise of its own, against all the others."""
    form = linear_form(margin, over)
    shared = shared_bits(form)
    for term, slope in form.items():
        sign, factors = _sign(slope), factors_of(term)
        if not sign or any(each.low <= 0 for each in factors):
            continue
        exponent = build.add(*(each.args[0] for each in factors if _is_exp(each)))
        noise = linear_form(exponent, over & ~shared)
        # Where the noise might vanish, rounding in the logs could break a tie.
        if any(is_standard_normal(each) and _sign(sd) for each, sd in noise.items()):
            others = from_form({each: weight for each, weight in form.items() if each is not term})
            sides = build.scale(sign, build.mul(slope, term)), build.scale(-sign, others)
            return build.scale(sign, build.subtract(*map(_log_of, sides)))
    return None


def _log_of(value: Vertex) -> Vertex:
    """Where it is not above 0, a log that any lognormal's is above."""
    factors = factors_of(value)
    if any(each.low <= 0 for each in factors):
        factors = [build.greatest(value, build.const(TINY))]
    return build.add(*(build.call("log", each) for each in factors))


def _sign(value: Vertex) -> int:
    """0 if it is not sure."""
    return (value.low > 0) - (value.high < 0)


def _is_exp(vertex: Vertex) -> bool:
    return vertex.op is ops.CALL and vertex.data == "exp"
