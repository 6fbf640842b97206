import random

import numpy as np
import pytest

from sgalang.engine.hoisting import hoisted, is_mixed
from sgalang.symbolic import build
from sgalang.symbolic.build import noise, source
from sgalang.symbolic.tape import Tape
from sgalang.symbolic.vertex import reachable

WORLDS, NOISE = [source(f"w{at}") for at in range(3)], [noise(f"n{at}") for at in range(3)]


@pytest.mark.parametrize("seed", range(40))
def test_values_stay_as_they_were(seed):
    rng, made = random.Random(seed), [*WORLDS, *NOISE]
    for _ in range(25):
        some = rng.choices(made, k=rng.randint(1, 3))
        weights = [rng.choice([1, -1, 0.3]) for _ in some]
        total = build.weighted(zip(weights, some, strict=True), rng.choice([0, 0.7]))
        made.append(rng.choice([total, build.mul(*some), build.call("tanh", total)]))
    draws = np.random.default_rng(seed)
    leaves = {u: draws.random((1, 5)) for u in WORLDS} | {u: draws.random((4, 1)) for u in NOISE}
    roots = made[-4:]
    for new, old in zip(Tape(hoisted(roots))(leaves), Tape(roots)(leaves), strict=True):
        assert new == pytest.approx(old, rel=1e-9, abs=1e-12)


def test_a_slope_and_its_support_are_multiplied_once_a_world():
    slope, holds, other = WORLDS
    parent = build.call("tanh", build.add(other, NOISE[0]))
    term = build.mul(slope, build.mul(holds, parent))
    [root] = hoisted([build.weighted([(2, term), (0.3, NOISE[1])])])
    above = [v for v in reachable([root], lambda v: v is not parent) if is_mixed(v)]
    assert [(v.op.name, len(v.args)) for v in above] == [("add", 2), ("mul", 2), ("call", 1)]
    assert root.data == (0, 1, 1)


def test_what_only_worlds_move_is_summed_once_a_world():
    [root] = hoisted([build.weighted([(2, each) for each in (*WORLDS, NOISE[0])], 0.5)])
    assert sorted(each.unit for each in root.args) == [False, True]


@pytest.mark.parametrize("exponent", [0.5, 2, 3, 7, 16, 17])
def test_small_powers_are_those_of_numpy(exponent):
    bases = np.array([-3.3, -0.0, 0, 1e-200, 0.9, 41, 1e200, np.inf, np.nan])
    [found] = Tape([build.power(WORLDS[0], build.const(exponent))])({WORLDS[0]: bases})
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(found, np.power(bases, np.full(9, exponent)), rtol=1e-14)
