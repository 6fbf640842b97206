"""Indexed formulas as arrays give what the same formulas give written out, in the same worlds."""

import contextlib

import numpy as np
import pytest
from running import refusal

import sgalang
from sgalang.compile import sizes
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays import contraction, plan
from sgalang.symbolic.tape import Tape
from sgalang.symbolic.vertex import reachable

HEAD = """index t = 0 to 6
index state = well, sick, dead
index alive = sick, well
index arm = usual, new
param r ~ beta(2, 8)
param z ~ normal(0, 1)
param n ~ binomial(5, 0.5)
param cost[state] ~ [gamma(4, 2), normal(3, 1), 0]
param q[t] = [0.1, 0.1, 0.2, 0.3, 0.3, 0.6, 1]
param counts[a in state, b in state] = [[8, 2, 1], [3, 6, 1], [0, 0, 1]]
param p[arm, a in state, b in state] ~ dirichlet(counts[a, b])
"""
SHARE = """param x[t, arm, state] = if t == 0 then state == well
  else sum(x[t - 1, arm, s] * {} for s in state)
query line[t, arm, state] = x[t, arm, state]
query total = sum(sum(x[u, new, s] * cost[s] for s in state) / (1 + r)^u for u in t)
"""
MOVING = SHARE.format("m[t, arm, s, state]") + "param m[t, arm, a in state, b in state] = "
LINE = "\nquery line[t] = y[t]"
MODELS = {
    "a fixed matrix": SHARE.format("p[arm, s, state]"),
    "a life table": MOVING + "(b == dead) * q[t] + (1 - q[t]) * p[arm, a, b]",
    "a life table by cases": MOVING
    + "if a == dead then b == dead else if b == dead then q[t] else (1 - q[t]) * p[arm, a, b]",
    "hazards by state": MOVING + "exp(-q[t] * r * cost[a]^2) * p[arm, a, b]",
    "an effect that ends": MOVING
    + "if t < 4 and arm == new then p[new, a, b] * r else p[usual, a, b]",
    "an uncertain end of it": MOVING + "if t <= n then p[arm, a, b] else p[usual, a, b]",
    "a cap": MOVING + "min(p[arm, a, b] * (1 + q[t] * r), 0.9)",
    "a diagonal that takes the rest": MOVING
    + """if a == b then 1 - sum(if c == a then 0 else m[t, arm, a, c] for c in state)
      else p[arm, a, b] * q[t] / 2""",
    "arms that read each other": SHARE.format("p[arm, s, state] + x[t - 1, usual, s] * r"),
    "a list of formulas": SHARE.format("m[s, state, t]")
    + """param m[a in state, b in state, t] =
      [[1 - q[t] - r, r, q[t]], [r / 2, 1 - q[t - (t > 0)], q[t]], [0 * t, 0 * t, 1 + 0 * t]]""",
    "flows that are named": """
      param flow[t, a in state, b in state] = if t == 0 then 0 else x[t - 1, a] * p[new, a, b]
      param x[t, state] = if t == 0 then state == well else sum(flow[t, s, state] for s in state)
      query spent = sum(sum(sum(flow[u, a, b] * cost[b] for a in state) for b in state) for u in t)
      query line[t] = flow[t, well, sick]""",
    "a state that takes the rest": """
      param x[t, state] = if state == dead then 1 - sum(x[t, s] for s in alive)
        else if t == 0 then 0.5 else sum(x[t - 1, s] * p[new, s, state] for s in alive)
      query line[t, state] = x[t, state]""",
    "a name for each state": """
      param force[t] = r * ill[t] / (ill[t] + fit[t])
      param fit[t] = if t == 0 then 99 else fit[t - 1] * (1 - force[t - 1])
      param ill[t] = if t == 0 then 1 else ill[t - 1] * 0.8 + fit[t - 1] * force[t - 1]
      param y[t] = force[t] + ill[t]"""
    + LINE,
    "backward": "param y[t] = if t == 6 then z else max(cost[well], y[t + 1] * (1 - r)) + t" + LINE,
    "time last": """param x[state, t] = if t < 2 then cost[state] else x[state, t - 2] * r
        + x[if state == well then sick else well, t - 1]
      query line[t, state] = x[state, t]""",
    "two ways": """param x[i in t, j in t] = if i == 0 or j == 0 then r
        else x[i - 1, j] + x[i, j - 1] * z
      query line[i in t, j in t] = x[j, i]""",
    "renewal": "param y[t] = z + sum(y[u] * q[t - u] * r for u in 0 to t - 1)" + LINE,
    "a window": "param y[t] = max(z * q[u] + u for u in max(t - 2, 0) to t)" + LINE,
    "survival": "param y[t] = product(1 - q[u] * r for u in 1 to t)" + LINE,
    "an uncertain life": """param y[t] = r * t
      query a = sum(y[u] for u in 1 to n) + product(y[u] for u in n to 4)
      query b = min(y[u] * z for u in 0 to n)""",
    "whole parts": """index month = 0 to 300
      param y[month] = q[floor(month / 49)] * r + mod(month, 49) + round(month / 8, 1) * z
      query line[month] = y[month]""",
    "branches that would fail": """param y[t] = (if t > 0 then log(t) * z + r / t else 7)
        + (t > 1 and q[t - 2] > r) + (if z > 0 then sqrt(z * t) else 0)
        + (if t < 2 then exp(t * 400 * r) / 1e90 else 0)"""
    + LINE,
    "infinities": """param y[t] = r / (t - 3)
      query a = sum(if u == 3 then 0 else y[u] * z for u in t)"""
    + LINE,
    "functions": """def dot(v, k) = sum(v[s] * k for s in state)
      param w[state] = dot(cost, cost[state] + r)
      param y[t] = dot(w, dot(cost, t))"""
    + LINE,
    "draws among the members": """param e[t] ~ normal(if t == 0 then 0 else y[t - 1], 1)
      param y[t] = sum(e[u] * r for u in 0 to t)"""
    + LINE,
    "a sum that is read again": """param y[t] = if t == 0 then 1 else y[t - 1] * r
      param all = sum(y[u] for u in t)
      param w[t] = if t == 0 then 0 else w[t - 1] * z + y[t] / all
      query cumulative[t] = if t == 0 then 0 else cumulative[t - 1] + w[t]
      query part[t] = w[t] * 2
      query a = sum(part[u] * cumulative[u] for u in t)""",
    "populations": """param y[t] = if t == 0 then 1 else y[t - 1] * r + q[t]
      population one { param r = 0.5 }
      population two { param y[t] = base.y[t] * 2 + one.y[t] }
      population three from two { param y[t] = [1, 2, 3, 4, 5, 6, 7] }
      query line[t] in each population = y[t] * z
      query a in each population = sum(y[u] for u in t)""",
}


@contextlib.contextmanager
def as_arrays(stored=0):
    """Whatever its size, and in slices of a few positions and worlds."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("FEW_MEMBERS", "FEW_TERMS", "WORTH_ARRAYS", "AFFORDABLE"):
            patch.setattr(sizes, name, 0)
        patch.setattr(sizes, "MOST_STORED", stored)
        patch.setattr(plan, "_SLICE", 4 if stored else 512)
        patch.setattr(plan, "_MOST_WORLDS", 5 if stored else 1024)
        patch.setattr(contraction, "_WORTH_BLAS", 144 if stored else 0)
        yield


def in_some_worlds(text):
    values = [query.value for query in sgalang.loads(text).queries.values()]
    tape = Tape(values)
    worlds = {u: np.random.default_rng(abs(u.key)).random(12) for u in tape.inputs}
    packed = any(each.op is ops.MEMBER for each in reachable(values))
    return np.array([np.broadcast_to(row, 12) for row in tape(worlds)]), packed


@pytest.mark.parametrize("name", MODELS)
def test_arrays_agree_with_members_written_out(name):
    written, packed = in_some_worlds(HEAD + MODELS[name])
    assert not packed and not np.isnan(written).any()
    for stored in (0, 10_000):
        with as_arrays(stored):
            found, packed = in_some_worlds(HEAD + MODELS[name])
        assert packed
        np.testing.assert_allclose(found, written, rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize(
    "text",
    [
        "param y[t] = y[t - 1] * r",
        "param y[t] = q[t + 2] * r",
        "param y[t] = q[t / 2] * r",
        "param y[t] = q[n] * t",
        "param y[t] = log(t - 1) * r",
        "param y[t] = cost[t] * r",
        "param y[t] = nothing * t",
        "param y[t] = normal(t, 1) * 2",
        "param y[t] = min(r * u for u in 1 to t)",
        "param y[t] = if t == 0 then r else y[t] * r",
        "param w[alive] = r\nparam y[t] = sum(w[s] * t for s in state)",
        "param y[t] = sum(q[u] for u in 0 to t / 2)",
    ],
)
def test_a_mistake_is_told_as_it_is_when_written_out(text):
    def first_error():
        with pytest.raises(sgalang.SgaError) as caught:
            sgalang.loads(HEAD + text + LINE)
        return [each for each in caught.value.diagnostics if each.severity == "error"]

    written = first_error()[0]
    with as_arrays():
        [found] = first_error()
    assert found.hint == written.hint and written.message.startswith(found.message)
    assert found.span == written.span


def test_a_failed_check_is_traced_to_its_place():
    text = f"{HEAD}param y[t] = if t == 0 then 9 else if z > -9 then sqrt(y[t - 1] - 8 * r) else 0"
    with as_arrays():
        said = refusal(text + "\nquery a = y[1]")
    assert "the argument of `sqrt` must be 0 or more, but came to -" in said and "r = " in said
    assert ":12:56" in said
