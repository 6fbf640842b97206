import numpy as np
import pytest
from running import answer, assert_near, run
from scipy import stats
from scipy.stats import qmc

from sgalang import Settings
from sgalang.analysis.conditions import condition
from sgalang.engine import sobol
from sgalang.symbolic.compound_families import listed, mixture
from sgalang.symbolic.families import FAMILIES
from sgalang.symbolic.quantile_tables import normal_level, normal_quantile

PEERS = {
    "normal(1, 2)": stats.norm(1, 2),
    "lognormal(1, 0.5)": stats.lognorm(0.5, scale=np.e),
    "uniform(-1, 3)": stats.uniform(-1, 4),
    "beta(2, 5)": stats.beta(2, 5),
    "beta(0.1, 0.3)": stats.beta(0.1, 0.3),
    "beta(900, 3)": stats.beta(900, 3),
    "gamma(3, 2)": stats.gamma(3, scale=2),
    "gamma(0.2, 2)": stats.gamma(0.2, scale=2),
    "exponential(3)": stats.expon(scale=3),
    "student_t(5, 1, 2)": stats.t(5, 1, 2),
    "triangular(1, 2, 5)": stats.triang(0.25, 1, 4),
    "triangular(1, 1, 5)": stats.triang(0, 1, 4),
    "pert(1, 2, 5)": stats.beta(2, 4, 1, 4),
    "bernoulli(0.3)": stats.bernoulli(0.3),
    "binomial(12, 0.3)": stats.binom(12, 0.3),
    "binomial(5000, 0.999)": stats.binom(5000, 0.999),
    "poisson(0.4)": stats.poisson(0.4),
    "poisson(900)": stats.poisson(900),
    "weibull(1.5, 3)": stats.weibull_min(1.5, scale=3),
    "weibull(0.6, 3)": stats.weibull_min(0.6, scale=3),
    "pareto(2, 5)": stats.pareto(5, scale=2),
    "loguniform(0.1, 30)": stats.loguniform(0.1, 30),
    "logistic_distribution(1, 2)": stats.logistic(1, 2),
    "geometric(0.23)": stats.geom(0.23, loc=-1),
    "negative_binomial(6, 0.5)": stats.nbinom(0.5, 0.5 / 6.5),
    "negative_binomial(900, 40)": stats.nbinom(40, 40 / 940),
}
LEVELS = np.r_[1e-9, np.linspace(0.001, 0.999, 500), 1 - 1e-9]


@pytest.mark.parametrize("written", PEERS)
def test_each_family_matches_scipy(written):
    name, arguments = written.rstrip(")").split("(")
    family, peer = FAMILIES[name], PEERS[written]
    parameters = [np.float64(each) for each in arguments.split(",")]
    points = peer.ppf(LEVELS[20:-200])
    with np.errstate(all="ignore"):
        assert family.quantile(LEVELS, *parameters) == pytest.approx(
            peer.ppf(LEVELS), rel=2e-5, abs=1e-7
        )
        assert family.cdf(points, *parameters) == pytest.approx(peer.cdf(points))
        density = (peer.logpmf if family.whole else peer.logpdf)(points)
        assert family.log_density(points, *parameters) == pytest.approx(density, abs=1e-8)


@pytest.mark.parametrize("written", PEERS)
def test_each_family_has_exact_moments_among_worlds_and_among_units(written):
    result = run(
        f"param x ~ {written}\nnode Y ~ {written}\nquery q = x\nquery m = E(Y)\nquery v = var(Y)"
    )
    q, m, v = result.queries.values()
    peer = PEERS[written]
    assert (q.mean, q.sd, m.mean, v.mean) == pytest.approx(
        (peer.mean(), peer.std(), peer.mean(), peer.var()), rel=1e-6
    )
    assert q.error == m.error == v.error == 0


@pytest.mark.parametrize(
    ("written", "stated"),
    [
        ("beta(0.01 to 0.02 at 50%)", {"0.25": 0.01, "0.75": 0.02}),
        ("beta(0.05 to 0.99)", {"0.05": 0.05, "0.95": 0.99}),
        ("beta(mean=0.3, sd=0.1)", {"mean": 0.3, "sd": 0.1}),
        ("beta(median=0.9, p5=0.6)", {"0.5": 0.9, "0.05": 0.6}),
        ("gamma(2 to 30 at 95%)", {"0.025": 2, "0.975": 30}),
        ("gamma(mean=10, p95=25)", {"mean": 10, "0.95": 25}),
        ("lognormal(mean=10, median=8)", {"mean": 10, "0.5": 8}),
        ("lognormal(sd=4, p25=3)", {"sd": 4, "0.25": 3}),
        ("lognormal(mean=10, p5=2)", {"mean": 10, "0.05": 2}),
        ("normal(median=3, p97_5=7)", {"mean": 3, "0.975": 7}),
        ("normal(sd=2, mean=1)", {"mean": 1, "sd": 2}),
        ("exponential(median=2)", {"0.5": 2}),
        ("percentiles(p5=30, p50=125, p95=900)", {"0.05": 30, "0.5": 125, "0.95": 900}),
        (
            "percentiles(p5=-3, p25=0, median=0.1, p95=9)",
            {"0.05": -3, "0.25": 0, "0.5": 0.1, "0.95": 9},
        ),
    ],
)
def test_fitted_distributions_have_the_stated_figures(written, stated):
    found = run(f"param x ~ {written}").params["x"]
    figures = {"mean": found.mean, "sd": found.sd, **found.quantiles}
    assert {key: figures[key] for key in stated} == pytest.approx(stated, rel=0.002, abs=1e-4)


def test_truncation_renormalises_and_keeps_draws_paired():
    result = run("""
    param t ~ gamma(2, 1) { min: 1, max: 3 }
    param far ~ normal(0, 1) { min: 5.5 }
    param k ~ poisson(2) { min: 1 }
    query q = t
    query paired = t + 2*t - 3*t
    query tail = far
    query count = k
    """)
    assert_near(result.queries["q"], stats.gamma(2).expect(lb=1, ub=3, conditional=True))
    assert result.queries["paired"].sd == 0
    assert result.queries["tail"].quantiles["0.5"] == pytest.approx(
        stats.truncnorm.median(5.5, np.inf), abs=1e-4
    )
    assert_near(result.queries["count"], 2 / (1 - np.exp(-2)))


def test_a_mixture_has_its_lumps_and_moments():
    found = answer("param x ~ mixture(discrete(0: 1): 0.3, normal(5, 1): 0.7)\nquery q = x")
    assert (found.mean, found.sd) == pytest.approx((3.5, (0.7 * 26 - 3.5**2) ** 0.5))
    assert found.zero == pytest.approx(0.3, abs=1e-3)
    assert found.quantiles["0.75"] == pytest.approx(stats.norm.ppf(0.45 / 0.7, 5), abs=1e-3)


def test_a_mixture_is_inverted_at_its_lumps_gaps_and_far_tails():
    family = mixture((FAMILIES["uniform"], FAMILIES["lognormal"], listed((5.0,))))
    levels = np.r_[np.arange(1, 1000) / 1000, 0.25 + 1e-9, 1 - 1e-9]
    with np.errstate(all="ignore"):
        found = family.quantile(levels, 0.25, -3, -2, 0.5, 0, 1, 0.25, 1)
    law = stats.lognorm(1)
    below, above = law.ppf(2 * levels - 0.5), law.isf(2 * (1 - levels))
    truth = np.where(levels <= 0.25, 4 * levels - 3, np.where(below < 5, below, np.fmax(above, 5)))
    np.testing.assert_allclose(found[:-2], truth[:-2], rtol=1e-9)
    np.testing.assert_allclose(found[-2:], truth[-2:], rtol=1e-7)


def test_correlation_is_of_ranks_and_leaves_the_margins_alone():
    model = run(
        "param a ~ 1 to 10\n"
        "param b ~ beta(2, 5)\n"
        "param c ~ uniform(0, 1)\n"
        "correlate b, a = -0.7\n"
        "correlate c, b = 0.3"
    )
    sample = condition(model.model, Settings()).posterior.sample(
        [model.model.inputs[name].value for name in "abc"]
    )
    ranks = stats.spearmanr(sample.values.T).statistic
    assert (ranks[0, 1], ranks[1, 2], ranks[0, 2]) == pytest.approx((-0.7, 0.3, 0), abs=0.005)
    assert model.params["b"].quantiles["0.95"] == pytest.approx(
        stats.beta.ppf(0.95, 2, 5), abs=0.003
    )


def test_direction_numbers_are_scipys():
    theirs = qmc.Sobol(300, scramble=False, bits=32).random_base2(12)
    for bit in range(12):
        ours = (sobol.directions(300)[:, bit] / 2**32).tolist()
        assert ours == theirs[2 ** (bit + 1) - 1].tolist()  # theirs come in Gray-code order


def test_scrambled_points_are_a_net_wherever_they_start():
    points = sobol.Sobol(["a", "b"], seed=3)
    later = points.points(5, 256, 256)
    assert (later == points.points(5, 0, 512)[:, 256:]).all()
    assert (np.histogram2d(*later, bins=16, range=[[0, 1], [0, 1]])[0] == 1).all()


@pytest.mark.parametrize("digits", [1.5, 3, 7])
def test_a_counts_quantile_is_the_least_count_that_reaches_the_level(digits):
    rng, size = np.random.default_rng(0), 100_000
    n, p = np.floor(10 ** rng.uniform(0, digits, size)), rng.beta(0.5, 0.5, size)
    levels = stats.norm.cdf(rng.uniform(-3.3, 3.3, size))
    for name, peer, parameters in (
        ("binomial", stats.binom, (n, p)),
        ("poisson", stats.poisson, [n]),
        ("negative_binomial", stats.nbinom, (5 * p + 0.1, (5 * p + 0.1) / (5 * p + 0.1 + n))),
    ):
        own = (n, parameters[0]) if peer is stats.nbinom else parameters
        counts = FAMILIES[name].quantile(levels, *own)
        assert (peer.cdf(counts - 1, *parameters) < levels).all()
        assert (peer.cdf(counts, *parameters) >= levels).all()


@pytest.mark.parametrize("size", [2000, 200_001])
def test_the_normal_tables_agree_with_scipy_out_to_any_tail(size):
    scores = np.r_[np.linspace(-12, 12, size), -np.inf, np.inf, np.nan, 0]
    levels = stats.norm.cdf(scores)
    np.testing.assert_allclose(normal_level(scores), levels, rtol=1e-10)
    np.testing.assert_allclose(normal_quantile(levels), stats.norm.ppf(levels), atol=1e-9, rtol=0)
