"""Each route to a posterior is right, and its stated errors are honest."""

import os

import numpy as np
import pytest
from running import posterior_of, run
from scipy import special, stats

from sgalang.analysis.estimate import estimate

GRID = np.linspace(-6, 6, 1201)


def mean_under(log_density, values):
    return float((special.softmax(log_density) * values).sum())


def weak():
    text = "param x ~ normal(0, 1)\nobserve o = 2 ~ poisson(exp(x))\nquery q = x"
    logs = stats.norm.logpdf(GRID) + stats.poisson.logpmf(2, np.exp(GRID))
    return text, {"q": mean_under(logs, GRID)}


def sharp():
    text = "param x ~ normal(0, 2)\nobserve o = 30 ~ binomial(200, logistic(x))\nquery q = x"
    logs = stats.norm.logpdf(GRID, 0, 2) + stats.binom.logpmf(30, 200, special.expit(GRID))
    return text, {"q": mean_under(logs, GRID)}


def villages(size=4, counts=((0, 27), (1, 11), (2, 8), (3, 7), (4, 7))):
    """The spread of 60 groups of four, and the effect in one group of each count, by quadrature.

    Chains are dear, and one figure from each of a few runs would say little of their errors.
    """
    counts = dict(counts)
    text = "param tau ~ normal(0, 2) { min: 0 }\nquery q = tau\n"
    for at, seen in enumerate(np.repeat(list(counts), list(counts.values()))):
        text += f"param b{at} ~ normal(-1, tau)\n"
        text += f"observe o{at} = {seen} ~ binomial({size}, logistic(b{at}))\n"
    taus, chances = np.linspace(0.005, 8, 800), special.softmax(stats.norm.logpdf(GRID))
    effects = -1 + taus[:, None] * GRID
    fits = {k: stats.binom.pmf(k, size, special.expit(effects)) * chances for k in counts}
    logs = stats.norm.logpdf(taus, 0, 2) + sum(counts[k] * np.log(fits[k].sum(1)) for k in counts)
    truths = {"q": mean_under(logs, taus)}
    for at, fit in zip(np.cumsum(list(counts.values())) - 1, fits.values(), strict=True):
        text += f"query q{at} = b{at}\n"
        truths[f"q{at}"] = mean_under(logs, np.average(effects, axis=1, weights=fit))
    return text, truths


def towns():
    return villages(60, ((7, 2), (12, 3), (16, 3), (22, 2), (31, 2)))


def two_modes():
    text = "param x ~ normal(0.3, 1)\nobserve o = 2 ~ normal(x^2, 0.15)\nquery q = x"
    logs = stats.norm.logpdf(GRID, 0.3) + stats.norm.logpdf(2, GRID**2, 0.15)
    return text, {"q": mean_under(logs, GRID)}


def types():
    """With X randomized, the likelihood reads two sums of the four shares."""
    text = """node X ~ types()
node Y ~ types(X)
data d { randomized: X; X=0, Y=0: 60; X=0, Y=1: 20; X=1, Y=0: 15; X=1, Y=1: 65 }
query q = ate(X, Y)"""
    low, high = np.meshgrid(*[(np.arange(2000) + 0.5) / 2000] * 2)
    prior = np.log(np.minimum(low, high) - np.maximum(low + high - 1, 0))
    logs = prior + stats.binom.logpmf(20, 80, low) + stats.binom.logpmf(65, 80, high)
    return text, {"q": mean_under(logs, high - low)}


def firm_types():
    """The same cases, under a prior that is worth as many."""
    text = types()[0].replace("types(X)", "types(X) { prior: 40 }")
    low, high, always = np.ix_(*[(np.arange(150) + 0.5) / 150] * 3)
    shares = (always, low - always, high - always, 1 - low - high + always)
    logs = sum(39 * np.log(np.maximum(each, 1e-99)) for each in shares)
    logs = logs + stats.binom.logpmf(20, 80, low) + stats.binom.logpmf(65, 80, high)
    return text, {"q": mean_under(logs, high - low)}


@pytest.mark.parametrize(
    ("model", "method", "seeds"),
    [
        (weak, "importance sampling", 100),
        (sharp, "nested Laplace with importance weights", 100),
        (towns, "nested Laplace with importance weights", 30),
        (villages, "Markov chains on a nested Laplace fit", 10),
        (villages, "Hamiltonian Monte Carlo", 5),
        (two_modes, "adaptive importance sampling", 30),
        (firm_types, "importance sampling", 100),
        (types, "sequential Monte Carlo", 20),
    ],
)
def test_errors_are_honest(model, method, seeds, monkeypatch):
    """`SEEDS=100` runs every route that often."""
    if "Hamiltonian" in method:
        monkeypatch.setattr("sgalang.engine.smooth._USUAL_STEPS", 0)
    (text, truths), seeds = model(), int(os.environ.get("SEEDS", seeds))
    misses, errors = np.zeros((2, seeds, len(truths)))
    for seed in range(seeds):
        posterior = posterior_of(text, seed=seed, tolerance=0.02)
        for at, (name, truth) in enumerate(truths.items()):
            found = estimate(posterior, posterior.model.queries[name].value)
            assert (found.method, found.converged) == (method, True)
            misses[seed, at], errors[seed, at] = found.mean - truth, found.error
    ratio = np.mean(np.square(misses) / np.square(errors).mean(axis=0)) ** -0.5
    outside = np.count_nonzero(np.abs(misses) > 3 * errors)
    print(f"{method}: {outside} of {misses.size} outside three errors, {ratio:.2f} times the miss")
    assert outside <= np.ceil(0.03 * misses.size)
    assert 0.6 < ratio < 2


def test_a_fit_that_fails_gives_no_figure_word_option_or_rank():
    result = run(
        """
param x ~ normal(0, 1)
param y ~ normal(0, 1)
assume a support 0.5
observe o = 9000 ~ poisson(exp((x + 0.1 * a + 0.1 * y) / 3))
query q = x
query r = y
query works = x > 0
decision d { option go = x; option stop = 0 }
rank order = q, r
""",
        only=None,
    )
    found = result.to_dict()
    assert found["queries"]["q"]["mean"] is found["queries"]["works"]["word"] is None
    assert "widen it" in found["queries"]["q"]["caution"]
    assert found["decisions"]["d"]["best"] is None and not found["rankings"]
    assert not (found["params"]["x"]["converged"] or found["assumptions"]["a"]["converged"])
    assert not found["checks"]["converged"] and "no answer" in str(result)


def test_a_looser_tolerance_is_no_less_sound():
    text, truths = villages()
    found = run(text, tolerance=0.5).queries["q"]
    assert found.converged and found.mean == pytest.approx(truths["q"], abs=0.1 * found.sd)
