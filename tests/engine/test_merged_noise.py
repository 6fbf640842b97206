import random

import numpy as np
import pytest
from scipy import special

import sgalang
from sgalang.engine.merged_noise import with_merged_noise
from sgalang.symbolic import build
from sgalang.symbolic.families import NORMAL
from sgalang.symbolic.tape import Tape
from sgalang.symbolic.vertex import bits_of, leaves

UNITS = 100_000
WORLD, LEVELS = build.source("w"), [build.noise(f"n{at}") for at in range(8)]
NORMALS = [build.draw(NORMAL, u, build.ZERO, build.ONE) for u in LEVELS]


def random_roots(seed):
    """Sums that overlap, cancel, are scaled by other noise, or share a level with a curve."""
    rng = random.Random(seed)
    made = [build.weighted((rng.uniform(-1, 1), z) for z in rng.sample(NORMALS, 3)) for _ in "abc"]
    for _ in range(6):
        one, other = rng.sample(made, 2)
        shared = build.add(one, other)
        made.append(
            rng.choice(
                [
                    shared,
                    build.subtract(build.add(shared, WORLD), one),
                    build.mul(WORLD, one),
                    build.mul(build.noise("own"), one),
                    build.select(build.compare(">", WORLD), one, other),
                    build.add(one, rng.choice([build.call("tanh", other), rng.choice(LEVELS)])),
                ]
            )
        )
    return [build.call("sin", build.add(each, WORLD)) for each in rng.sample(made, 2)]


def moments(roots):
    rng = np.random.default_rng(0)
    levels = {u: rng.random(UNITS) for u in (*LEVELS, build.noise("own"))}
    one, other = Tape(roots)(levels | {WORLD: np.float64(0.7)})
    return np.array([one, other, one * one, other * other, one * other]).mean(axis=1)


def test_the_joint_distribution_stays_as_it_was():
    merges = 0
    for roots in map(random_roots, range(60)):
        merged = with_merged_noise(roots)
        if bits_of(merged) != bits_of(roots):
            merges += 1
            # Each term lies within 1 of 0, so this is over three errors of a difference.
            assert moments(merged) == pytest.approx(moments(roots), abs=4.5 / UNITS**0.5)
    assert merges > 20


def test_a_sum_of_many_is_one_draw():
    total = build.add(*(build.mul(WORLD, each) for each in NORMALS))
    roots = [build.call("tanh", build.add(total, each)) for each in (build.ZERO, WORLD)]
    assert len(leaves(bits_of(with_merged_noise(roots)) & ~WORLD.sources)) == 1


def test_a_curved_outcome_of_many_mediators_and_its_closed_path():
    """Under `do(X=0)` the noise of `A` is not read at all, and yet a failed arrow leaves just 0."""
    mediators = "\n".join(f"node M{at} = normal(0, 0.3)" for at in range(40))
    found = (
        sgalang.loads(f"""
        node X ~ bernoulli(0.5)
        param b ~ uniform(0.5, 1.5)
        assume works support 0.7
        node A = b + normal(0, 0.5) + normal(0, 1.2)
        {mediators}
        node Y = logistic(works * X * A + {" + ".join(f"M{at}" for at in range(40))})
        query effect = ate(X, Y)
    """)
        .run(only=["queries"])
        .queries["effect"]
    )
    scores, weights = np.polynomial.hermite_e.hermegauss(80)
    slopes, sd = np.linspace(0.5005, 1.4995, 1000)[:, None], (40 * 0.09 + 1.69) ** 0.5
    effects = special.expit(slopes + sd * scores) @ weights / weights.sum() - 0.5
    mean = 0.7 * effects.mean()
    assert found.mean == pytest.approx(mean, abs=3 * found.error)
    assert found.sd == pytest.approx((0.7 * np.square(effects).mean() - mean**2) ** 0.5, rel=0.005)
    assert found.zero == pytest.approx(0.3, abs=0.002)
