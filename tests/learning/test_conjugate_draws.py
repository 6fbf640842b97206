import numpy as np
import pytest
from running import run
from scipy import special, stats

import sgalang


def test_a_beta_with_binomial_counts_is_exact_and_updates_its_arrow():
    result = run("""
assume works support 0.5
param p ~ beta(if works then 6 else 2, 4)
observe one = 14 ~ binomial(20, p)
observe two = 7 ~ binomial(12, p)
query q = p""")
    weights = special.softmax([stats.betabinom.logpmf(21, 32, a, 4) for a in (2, 6)])
    assert result.assumptions["works"].support == pytest.approx(weights[1])
    assert result.queries["q"].mean == pytest.approx(weights @ [23 / 38, 27 / 42], abs=3e-4)


def test_a_population_that_restates_the_draw_keeps_its_rank():
    result = run("""
param width = 2
param q ~ beta(width, 1)
population other { param width = 3 }
observe one = 14 ~ binomial(20, q)
query there in other = q""")
    # Its level is q squared, and its value there is the cube root of that.
    expected = np.exp(special.betaln(16 + 2 / 3, 7) - special.betaln(16, 7))
    assert result.queries["there"].mean == pytest.approx(expected, abs=3e-4)


def test_gamma_rates_at_sites_with_a_common_effect(tmp_path):
    rng = np.random.default_rng(0)
    site, treated = np.arange(12).repeat(20), np.tile([0, 1], 120)
    seen = rng.poisson(rng.gamma(3, 0.5, 12)[site] * np.exp(0.3 * treated))
    rows = np.column_stack([site, treated, seen])
    np.savetxt(tmp_path / "d.csv", rows, "%d", ",", header="site,T,Y", comments="")
    (tmp_path / "m.sga").write_text("""
param shape ~ exponential(3)
param b ~ normal(0, 1)
param rate ~ gamma(shape, 0.5) { each: population }
population s from "d.csv" { site: site }
node T
node Y ~ poisson(rate * exp(b * T))
data d in each s from "d.csv" { site: site }
""")
    found = sgalang.load(tmp_path / "m.sga").run(only=["queries"]).params

    shape, b = np.meshgrid(np.linspace(0.5, 8, 60), np.linspace(-0.3, 0.9, 60))
    rates = np.linspace(0.01, 8, 400)[:, None, None]
    prior = stats.gamma.logpdf(rates, shape, scale=0.5) - rates * 10 * (1 + np.exp(b))
    each = [prior + seen[site == at].sum() * np.log(rates) for at in range(12)]
    logs = sum(special.logsumexp(own, axis=0) for own in each) + b * (seen @ treated)
    weights = special.softmax(logs - shape / 3 - b * b / 2)
    first = (special.softmax(each[0], axis=0) * rates).sum(axis=0)
    for name, values in {"shape": shape, "b": b, "0.rate": first}.items():
        assert found[name].mean == pytest.approx(
            (weights * values).sum(), abs=0.04 * found[name].sd
        )
