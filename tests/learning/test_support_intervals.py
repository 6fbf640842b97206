"""Likelihood words on many assumptions, beside a figure that bears on them all."""

import itertools

import numpy as np
import pytest
from running import answer, assert_near, posterior_of
from scipy import stats

from sgalang.analysis.support_intervals import supported_by

# The figure counts each link that holds, so some lift the answer and others explain it away.
WORTHS = np.array([1.0, 0.9, 0.7, 0.1, 0.0, -0.2, 1.2, 0.05, 0.8, -0.5])
WORDS = {"likely": (0.66, 1), "about_as_likely_as_not": (0.33, 0.66), "unlikely": (0, 0.33)}
SPOKEN = [*WORDS] * 3 + ["likely"]
STATES = np.array(list(itertools.product((0, 1), repeat=len(WORTHS))))


def links(seen, noise, supports, shift="0"):
    """Each link adds a gamma draw, so those that hold add up to one."""
    lines = [
        f"assume a{at} support {support}\nparam g{at} ~ gamma(4, 0.25)"
        for at, support in enumerate(supports)
    ]
    total = " + ".join(f"a{at} * g{at}" for at in range(len(WORTHS)))
    worth = " + ".join(f"{w} * a{at}" for at, w in enumerate(WORTHS))
    lines.append(f"param shift {'in' if '[' in shift else '='} {shift}")
    lines.append(f"observe o = {seen} ~ normal({total} + shift, {noise})\nquery q = {worth}")
    return "\n".join(lines)


def mean_at(supports, seen, noise, shift=0.0):
    """For each row of `supports`."""
    levels = (np.arange(4000) + 0.5) / 4000
    totals = [0 * levels, *(stats.gamma.ppf(levels, 4 * n, scale=0.25) for n in range(1, 11))]
    fits = stats.norm.pdf(seen, np.array(totals) + shift, noise).mean(axis=1)[STATES.sum(axis=1)]
    chances = np.where(STATES, supports[:, None], 1 - supports[:, None]).prod(axis=2) * fits
    return chances @ (STATES @ WORTHS) / chances.sum(axis=1)


def corners():
    lows, highs = np.array([WORDS[word] for word in SPOKEN]).T
    return np.where(STATES, highs, lows)


def test_rejection_sampling_has_honest_errors():
    supports = np.linspace(0.3, 0.9, len(WORTHS))
    [truth], misses = mean_at(supports[None], 3.5, 0.2), []
    for seed in range(20):
        found = answer(links(3.5, 0.2, supports.tolist()), seed=seed, tolerance=0.02)
        assert (found.method, found.converged) == ("rejection sampling", True)
        misses.append((found.mean - truth) / found.error)
    assert abs(np.mean(misses)) < 0.7 and 0.6 < np.std(misses) < 1.5


@pytest.mark.parametrize("shift", ["0", "[-1, 1]"])
def test_the_bounds_are_those_of_the_best_corners(shift):
    found = answer(links(4, 0.2, SPOKEN, shift))
    shifts = np.linspace(-1, 1, 9) if "[" in shift else [0]
    means = np.array([mean_at(corners(), 4, 0.2, each) for each in shifts])
    assert found.method == "rejection sampling"
    assert found.bounds == pytest.approx([means.min(), means.max()], abs=0.05 * found.sd)


def test_a_link_that_the_figure_refutes_still_holds_where_its_support_is_one():
    found = answer("""
    assume a support likely
    assume b support likely
    assume c support likely
    param g ~ lognormal(0, 0.1)
    observe o = 0 ~ normal(a * g + 0.01 * (b + c), 0.15)
    query q = a + 0.01 * (b + c)
    """)
    assert found.mean < 0.02 and found.bounds[1] == pytest.approx(1.02)


def test_one_word_gives_the_means_at_its_two_ends():
    supports = np.array([[end, *[0.6] * 9] for end in (0.66, 0.83, 1)])
    low, middle, high = mean_at(supports, 4, 0.2)
    found = answer(links(4, 0.2, ["likely", *[0.6] * 9]))
    assert_near(found, middle)
    assert found.bounds == pytest.approx([low, high], abs=4 * max(found.bounds_error))


@pytest.mark.parametrize(
    ("text", "monotone"),
    [
        ("assume a support likely\nassume b support if a then [0.2, 0.4] else 0.1", 2),
        ("param p in [0.2, 0.8]\nassume a support p\nassume b support p", 0),
        ("param p in [0.2, 0.8]\nassume a support 4 * p * (1 - p)\nassume b support likely", 1),
        ("param p in [0.2, 0.8]\nassume a support p\nparam b = p", 0),
    ],
)
def test_only_an_interval_that_one_support_is_linear_in_is_tried_at_its_ends_alone(text, monotone):
    posterior = posterior_of(f"{text}\nquery q = a * (1 - b)")
    sources = [each.source for each in posterior.model.intervals.values()]
    assert len(supported_by(posterior, posterior.model.queries["q"].value, sources)) == monotone
