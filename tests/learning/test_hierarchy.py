"""Counts in many sites, whose effects hang from a common mean and spread."""

import numpy as np
import pytest
from running import assert_near, run
from scipy import special, stats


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
