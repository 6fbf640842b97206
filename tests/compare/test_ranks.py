"""Ranks and shrinkage, against closed forms and brute force."""

import itertools
import math
from statistics import NormalDist

import numpy as np
import pytest

import sgalang

PHI = NormalDist().cdf


def ranked(values, options="", before="", **settings):
    """`values` are the right sides of parameters, which are ranked as q0, q1, …"""
    lines = [f"param p{at} {value}\nquery q{at} = p{at}" for at, value in enumerate(values)]
    names = ", ".join(f"q{at}" for at in range(len(values)))
    text = "\n".join([before, *lines, f"rank order = {names} {{ {options} }}"])
    return sgalang.loads(text).run(only=["queries"], **settings).rankings["order"]


def by_query(order):
    return [each for _, each in sorted((each.query, each) for each in order)]


def names(order):
    return [each.query for each in order]


def test_chances_come_from_the_joint_draws():
    values = ["~ normal(s + 1, 1)", "~ normal(s, 2)"]
    found = ranked(values, before="param s ~ normal(0, 10)")
    assert found.pairwise["q0"]["q1"] == pytest.approx(PHI(1 / math.sqrt(5)), abs=0.005)
    assert found.order[0].place.chance_best == pytest.approx(found.pairwise["q0"]["q1"])
    assert found.pairwise["q1"]["q0"] == pytest.approx(1 - found.pairwise["q0"]["q1"])


def test_listed_worlds_with_ties_match_every_way_of_breaking_them():
    supports = 0.3, 0.6, 0.93
    before = "\n".join(f"assume {n} support {s}" for n, s in zip("abc", supports, strict=True))
    found = ranked(["= 0.3*a", "= 0.1*b + 0.2*c", "= 0.2*c", "= 0.05"], before=before)
    chances = np.zeros((4, 4))
    for a, b, c in itertools.product((0, 1), repeat=3):
        weight = math.prod(s if x else 1 - s for s, x in zip(supports, (a, b, c), strict=True))
        values = [30 * a, 10 * b + 20 * c, 20 * c, 5]
        for shuffled in itertools.permutations(range(4)):
            chances[sorted(shuffled, key=lambda at: -values[at]), range(4)] += weight / 24
    for each, own in zip(by_query(found.order), chances, strict=True):
        assert each.place.chance_best == pytest.approx(own[0], abs=1e-11)
        assert each.place.rank_interval == tuple(1 + np.searchsorted(own.cumsum(), [0.05, 0.95]))


def test_worlds_in_which_all_tie_do_not_widen_the_likely_ranks():
    found = ranked(["= 2*a", "= a", "= 2*a"], before="assume a support 0.4")
    assert [(s.query, s.place.rank, s.place.rank_interval) for s in found.order] == [
        ("q0", 1, (1, 2)),
        ("q2", 1, (1, 2)),
        ("q1", 3, (3, 3)),
    ]
    assert [s.place.chance_best for s in found.order] == pytest.approx([0.4, 0.4, 0.2])


@pytest.mark.parametrize(
    ("by", "first", "score"),
    [("mean", "q0", math.exp(0.5)), ("median", "q1", 1.3), ("p10", "q2", 1.1)],
)
def test_each_measure_has_its_own_first(by, first, score):
    best = ranked(["~ lognormal(0, 1)", "~ normal(1.3, 0.5)", "= 1.1"], f"by: {by}").order[0]
    assert (best.query, best.score) == (first, pytest.approx(score, abs=0.002))


def test_what_is_observed_or_fixed_is_ranked_as_learned():
    values, seen = ["~ normal(0, 1)", "= 0.5"], "observe o = 2 ~ normal(p0, 1)"
    best = ranked(values, before=seen).order[0]
    assert best.place.chance_best == pytest.approx(PHI(0.5 / math.sqrt(0.5)), abs=0.002)
    assert ranked(values, before=seen, fix={"p0": 0}).order[0].place.chance_best == 1


def test_without_a_mean_the_median_is_used_and_that_is_said():
    found = ranked(["~ student_t(1, 2, 1)", "= 1"])
    assert (found.by, names(found.order), found.research) == ("median", ["q0", "q1"], [])
    assert "no mean" in found.cautions[0]
    assert found.order[0].place.chance_best == pytest.approx(0.75, abs=0.002)


def test_an_order_that_the_intervals_can_reverse_is_flagged():
    assert "q1 can be above q0" in ranked(["in [1, 5]", "= 2"]).cautions[0]
    assert not ranked(["in [1, 5]", "= p0 / 2"]).cautions


ESTIMATES, ERRORS = np.array([3.0, 2.2, 1.0, 0.4, 1.6]), np.array([2.0, 0.3, 0.5, 0.4, 0.8])


@pytest.mark.parametrize(("family", "scale"), [("normal", "linear"), ("lognormal", "log")])
def test_shrinkage_is_the_normal_normal_posterior(family, scale):
    values = [f"~ {family}({y}, {s})" for y, s in zip(ESTIMATES, ERRORS, strict=True)]
    found = ranked(values, "shrink: true")
    spreads = np.linspace(0.01, 5, 5000)[:, None]
    weights = 1 / (spreads**2 + ERRORS**2)
    centres = (weights * ESTIMATES).sum(1, keepdims=True) / weights.sum(1, keepdims=True)
    fit = (np.log(weights) - weights * (ESTIMATES - centres) ** 2).sum(1) - np.log(weights.sum(1))
    at = np.argmax(fit / 2 + np.log(spreads[:, 0]))
    spread, centre, kept = spreads[at, 0], centres[at, 0], spreads[at] ** 2 * weights[at]
    means = centre + kept * (ESTIMATES - centre)
    variances = kept * ERRORS**2 + (1 - kept) ** 2 / weights[at].sum()

    shrunk = found.shrinkage
    assert shrunk.scale == scale
    assert (shrunk.centre, shrunk.spread) == pytest.approx((centre, spread), abs=0.003)
    for each, mean, variance in zip(by_query(shrunk.order), means, variances, strict=True):
        high = mean + 1.6449 * math.sqrt(variance)
        if scale == "log":
            assert each.score == pytest.approx(math.exp(mean + variance / 2), rel=0.015)
            assert math.log(each.high) == pytest.approx(high, abs=0.03)
        else:
            assert (each.score, each.high) == (
                pytest.approx(mean, abs=0.003),
                pytest.approx(high, abs=0.03),
            )
    assert found.order[0].query == "q0"
    assert scale == "log" or shrunk.order[0].query == "q1"


def test_an_uncertainty_that_all_share_is_no_reason_to_shrink():
    shared = "param s ~ 1 to 40\nassume a support 0.5"
    found = ranked(["= 3*s*a", "= 2*s*a", "= s*a"], "shrink: true", shared)
    assert found.shrinkage.scale == "log"
    assert list(found.shrinkage.kept.values()) == [1, 1, 1]
    assert [each.place for each in found.shrinkage.order] == [each.place for each in found.order]
    assert found.research == []


def test_a_shared_factor_of_either_sign_does_not_explain_the_differences_away():
    values = [f"= s * {size} + e{size}" for size in (4, 3, 2, 1)]
    own = [f"param e{size} ~ normal(0, 0.05)" for size in (4, 3, 2, 1)]
    found = ranked(values, "shrink: true", "\n".join(["param s ~ normal(1, 1)", *own]))
    assert found.shrinkage.scale == "linear"
    scores = [each.score for each in by_query(found.shrinkage.order)]
    assert scores == pytest.approx([4, 3, 2, 1], abs=0.02)


def test_a_sites_own_chance_of_failure_leaves_its_size_to_be_shrunk():
    pairs = list(enumerate(zip(ESTIMATES, ERRORS, strict=True)))
    sizes = [f"param x{at} ~ lognormal({y}, {s})\nassume a{at} support 0.7" for at, (y, s) in pairs]
    shared = "\n".join(["param s ~ 1 to 4", *sizes])
    sure, failing = (
        ranked(
            [f"= s * x{at}" + more.format(at) for at, _ in pairs], "shrink: true", shared
        ).shrinkage
        for more in ("", " * a{}")
    )
    assert (failing.centre, failing.spread) == pytest.approx((sure.centre, sure.spread), abs=0.01)
    for one, other in zip(by_query(sure.order), by_query(failing.order), strict=True):
        assert other.score == pytest.approx(0.7 * one.score, rel=0.05)


def test_two_estimates_are_not_shrunk():
    found = ranked(["~ 1 to 9", "~ 2 to 3"], "shrink: true")
    assert found.shrinkage is None and "three or more" in found.cautions[0]


def test_research_goes_to_the_high_and_uncertain():
    [lead] = ranked(["= 10", "~ normal(9, 2)", "~ normal(0, 2)", "= 9.9"]).research
    truth = 2 * NormalDist().pdf(0.5) - PHI(-0.5)
    assert (lead.query, lead.gain) == ("q1", pytest.approx(truth, abs=0.002))
