"""Counts in many sites, whose effects hang from a common mean and spread."""

import numpy as np
import pytest
from running import assert_near, run
from scipy import special, stats


def test_whether_sites_differ_at_all():
    counts = [12, 20, 9, 15, 25, 14, 11, 18]
    text = "param mu ~ uniform(5, 30)\nassume varies support 0.5\nquery q = varies\n"
    for at, count in enumerate(counts):
        text += f"param z{at} ~ normal(0, 1)\nparam e{at} = mu * exp(varies * 0.3 * z{at})\n"
        text += f"observe o{at} = {count} ~ poisson(e{at})\n"
    mu, (z, weights) = np.linspace(5, 30, 400), np.polynomial.hermite_e.hermegauss(60)
    alike, apart = (
        np.prod(
            [stats.poisson.pmf(k, np.outer(mu, np.exp(s * z))) @ weights for k in counts], 0
        ).sum()
        for s in (0, 0.3)
    )
    assert_near(run(text, tolerance=0.01).queries["q"], apart / (alike + apart))


def test_a_binomial_hierarchy_matches_quadrature():
    rng = np.random.default_rng(2)
    tried = rng.integers(5_000, 50_000, 30)
    hits = rng.binomial(tried, special.expit(rng.normal(-7, 0.5, 30)))
    text = "param mu ~ normal(0, 10)\nparam tau ~ uniform(0, 2)\nquery m = mu\nquery t = tau\n"
    for at, (k, n) in enumerate(zip(hits, tried, strict=True)):
        text += f"param e{at} ~ normal(mu, tau)\n"
        text += f"observe o{at} = {k} ~ binomial({n}, logistic(e{at}))\n"
    found = run(text).queries

    effects = np.linspace(-11, -4, 700)
    likelihoods = stats.binom.pmf(hits, tried, special.expit(effects)[:, None])
    mu, tau = (
        each.ravel() for each in np.meshgrid(np.linspace(-8, -6, 60), np.linspace(0.1, 2, 60))
    )
    chances = stats.norm.pdf(effects, mu[:, None], tau[:, None]) @ likelihoods
    weights = special.softmax(np.log(chances + 1e-300).sum(axis=1) + stats.norm(0, 10).logpdf(mu))
    for name, values in (("m", mu), ("t", tau)):
        assert_near(found[name], weights @ values)
        assert found[name].sd == pytest.approx(
            np.cov(values, aweights=weights, ddof=0) ** 0.5, rel=0.03
        )
