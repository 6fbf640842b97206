import itertools
import math

import numpy as np
import pytest
from running import answer, assert_near, refusal, run
from scipy import special, stats


def test_regression_with_a_known_spread_is_exact(table):
    rng = np.random.default_rng(0)
    x = rng.normal(1000, 1, 500)
    y = 3 + 0.5 * x + rng.normal(0, 2, 500)
    design = np.column_stack([np.ones(500), x])
    spread = np.linalg.inv(design.T @ design / 4 + np.eye(2) / 100)
    found = answer(f"""
    param a ~ normal(0, 10)
    param b ~ normal(0, 10)
    node X
    node Y = a + b*X + normal(0, 2)
    data d from {table(X=x, Y=y)}
    query q = ate(X, Y)
    """)
    assert (found.mean, found.sd, found.error) == pytest.approx(
        ((spread @ design.T @ y / 4)[1], spread[1, 1] ** 0.5, 0), rel=1e-6
    )


def test_an_unknown_spread_and_a_transformed_outcome(table):
    y = np.random.default_rng(1).lognormal(1, 0.7, 200)
    mu, sigma = np.meshgrid(np.linspace(0.5, 1.5, 300), np.linspace(0.4, 1.1, 300))
    weights = special.softmax(
        stats.norm.logpdf(mu, 0, 3)
        + stats.norm.logpdf(np.log(y)[:, None, None], mu, sigma).sum(axis=0)
    )
    found = answer(f"""
    param mu ~ normal(0, 3)
    param sigma ~ uniform(0, 5)
    node Y = exp(mu + normal(0, sigma))
    data d from {table(Y=y)}
    query q = E(Y)
    """)
    assert_near(found, (weights * np.exp(mu + sigma**2 / 2)).sum())


def test_logistic_regression_with_an_unmeasured_discrete_cause(table):
    rng = np.random.default_rng(2)
    x = rng.normal(0, 1, 150).round(3)
    y = rng.random(150) < special.expit(x + 2 * (rng.random(150) < 0.3))
    b = np.linspace(-1, 4, 2000)[:, None]
    chance = 0.3 * special.expit(b * x + 2) + 0.7 * special.expit(b * x)
    weights = special.softmax(
        stats.norm.logpdf(b[:, 0], 0, 2) + np.log(np.where(y, chance, 1 - chance)).sum(axis=1)
    )
    found = answer(f"""
    param b ~ normal(0, 2)
    node X ~ normal(0, 1)
    latent U ~ bernoulli(0.3)
    node Y ~ bernoulli(logistic(b*X + 2*U))
    data d from {table(X=x, Y=y.astype(int))}
    query q = b
    """)
    assert_near(found, weights @ b[:, 0])


def test_empty_cells_in_a_normal_covariate_are_averaged_over(table):
    rng = np.random.default_rng(4)
    z = rng.normal(1, 1, 200)
    y, seen = 0.8 * z + rng.normal(0, 0.5, 200), np.arange(200) % 2 == 0
    b = np.linspace(0, 2, 4000)[:, None]
    logs = np.where(
        seen, stats.norm.logpdf(y, b * z, 0.5), stats.norm.logpdf(y, b, np.hypot(b, 0.5))
    )
    found = answer(f"""
    param b ~ uniform(0, 2)
    node Z ~ normal(1, 1)
    node Y = b*Z + normal(0, 0.5)
    data d from {table(Z=np.where(seen, z, math.nan), Y=y)}
    query q = b
    """)
    assert_near(found, special.softmax(logs.sum(axis=1)) @ b[:, 0])


def test_a_count_with_an_unmeasured_cause(table):
    m = np.linspace(0.01, 15, 6000)
    fit = (
        stats.poisson.pmf(3, m)
        * (stats.poisson.pmf(7, m) + stats.poisson.pmf(7, 2 * m))
        * stats.gamma.pdf(m, 2, scale=2)
    )
    model = (
        "param m ~ gamma(2, 2)\n"
        "node X ~ bernoulli(0.5)\n"
        "node Y ~ poisson(m * (1 + X))\n"
        "query q = m\n"
    )
    assert_near(
        answer(model + f"data d from {table(X=[0, math.nan], Y=[3, 7])}"), fit @ m / fit.sum()
    )


def test_an_effect_that_varies_by_cluster_counts_for_less(table):
    rng, village, x = np.random.default_rng(5), np.repeat(range(20), 100), np.tile([0, 1], 1000)
    y = (x - 0.5) * (1 + rng.normal(0, 1, 20)[village]) + rng.normal(0, 1, 2000)
    differences = np.bincount(village, y * (2 * x - 1)) / 50
    found = answer(f"""
    param a ~ normal(0, 10)
    param b ~ normal(0, 10)
    param s ~ 0.3 to 5
    node X
    node Y = a + b*X + normal(0, s)
    data d from {table(X=x, Y=y, v=village)} {{ cluster: v }}
    query q = b
    """)
    assert found.sd == pytest.approx(stats.sem(differences), rel=0.1)


def test_counts(table):
    y = np.random.default_rng(3).poisson(4, 300)
    found = answer(
        f"param m ~ gamma(2, 1)\nnode Y ~ poisson(m)\ndata d from {table(Y=y)}\nquery q = m"
    )
    assert_near(found, (2 + y.sum()) / 301)


def test_randomized_rows_teach_nothing_of_how_treatment_is_taken_up():
    model = "param p ~ beta(1, 1)\nnode X ~ bernoulli(p)\nnode Y ~ bernoulli(0.5)\nquery q = p\n"
    assert answer(model + "data d { X=1, Y=0: 8 }").mean == pytest.approx(0.9)
    assert answer(model + "data d { randomized: X; X=1, Y=0: 8 }").mean == 0.5


def test_thousands_of_cases_weigh_models_without_underflow():
    found = answer(
        "assume a support 0.5\n"
        "node Y ~ bernoulli(if a then 0.51 else 0.5)\n"
        "data d { Y=1: 5080; Y=0: 4920 }\n"
        "query q = a"
    )
    assert (found.mean, found.error) == (
        pytest.approx(special.expit(5080 * math.log(1.02) + 4920 * math.log(0.98))),
        0,
    )


def test_a_model_that_a_case_rules_out_is_not_counted():
    result = run("assume a support 0.5\nnode Y ~ bernoulli(a / 2)\ndata d { Y=1: 1 }")
    assert (result.ensemble.models, result.assumptions["a"].support) == (1, 1)


ROOT = "node Y ~ types()\nquery q = E(Y)\n"


def test_weights_add_no_information(table):
    weights = np.array([300, 100] * 20)
    found = answer(ROOT + f"data d from {table(Y=[1, 0] * 20, w=weights)} {{ weight: w }}")
    worth = weights.sum() ** 2 / (weights**2).sum()
    assert (found.mean, found.sd) == pytest.approx(
        (
            stats.beta.mean(1 + 0.75 * worth, 1 + 0.25 * worth),
            stats.beta.std(1 + 0.75 * worth, 1 + 0.25 * worth),
        )
    )


def test_rows_that_repeat_within_clusters_count_about_once(table):
    result = run(
        ROOT
        + (
            f"data d from {table(Y=np.repeat([1, 0] * 15, 10), village=np.repeat(range(30), 10))} "
            f"{{ cluster: village }}"
        )
    )
    effect = 10 * 30 / 29 * stats.t.var(29)
    assert result.checks.data["d"].design_effects["Y"] == pytest.approx(effect)
    assert result.queries["q"].sd == pytest.approx(stats.beta.std(*[1 + 150 / effect] * 2))


def test_empty_cells_and_ignored_columns_are_reported(table):
    result = run(
        "node X ~ types()\n"
        + ROOT
        + f"data d from {table(X=[1, 0, 1], Y=[1, math.nan, 1], id=[1, 2, 3])}"
    )
    assert result.queries["q"].mean == pytest.approx(0.75)
    assert any("ignorable (Y 1)" in note for note in result.checks.notes)
    assert any("ignored: id" in note for note in result.checks.notes)


def test_a_stated_mechanism_of_missingness_is_used(table):
    data = f"data d from {table(Y=[0] * 5 + [math.nan] * 5, id=range(10))}"
    model = ROOT + "node R ~ bernoulli(0.9 * Y) { missing: Y }\n"
    assert answer(model + data).mean == pytest.approx(0.5)
    assert "give `R` an equation" in refusal(ROOT + "node R { missing: Y }\nedge Y -> R\n" + data)


def test_what_cannot_be_weighed_is_refused(table):
    model = "param b ~ normal(0, 1)\nnode X ~ normal(0, 1)\nnode Y = b*X + normal(0, 1)\n"
    curved = model.replace("b*X", "b * sin(X)")
    assert "row 2: the chance of `Y`" in refusal(curved + f"data d from {table(Y=[1.5, 2.5])}")
    counted = "param m ~ 1 to 5\nnode Y ~ poisson(m)\n"
    assert "row 3: the model rules out Y=2.5" in refusal(
        counted + f"data d from {table(Y=[1, 2.5])}"
    )
    positive = "param b ~ normal(0, 1)\nnode Y = exp(b + normal(0, 1))\n"
    assert "row 3: the model rules out Y=-2.5" in refusal(
        positive + f"data d from {table(Y=[1.5, -2.5])}"
    )


def test_a_misfit_is_reported():
    result = run(
        "param p ~ beta(1, 1)\n"
        "node X\n"
        "node Y ~ bernoulli(p + 0*X)\n"
        "data d { X=0, Y=0: 50; X=1, Y=1: 50 }"
    )
    assert "does not fit" in result.checks.conflicts[0]


OPINIONS = {"A": ((0.2, 0.8), 10), "B": ((0.5, 0.5), 30), "C": ((0.0, 0.6), 5)}


class TestExperts:
    def model(self, table, more=""):
        rows = [
            (name, f"X={x}", chances[x], certainty)
            for name, (chances, certainty) in OPINIONS.items()
            for x in (0, 1)
        ]
        expert, given, probability, certainty = zip(*rows, strict=True)
        path = table(
            "a.csv",
            expert=expert,
            node="M" * 6,
            given=given,
            probability=probability,
            certainty=certainty,
        )
        return f"node X\nnode M ~ elicited(X) {{ from: {path}; {more} }}\nquery q = ate(X, M)\n"

    def truth(self, log_likelihood):
        """Weights of the experts, and the effect, on a grid over the two rows."""
        edges = np.linspace(0, 1, 401)
        grid = np.meshgrid(*[(edges[1:] + edges[:-1]) / 2] * 2, indexing="ij")
        joint = []
        for chances, certainty in OPINIONS.values():
            masses = [
                np.diff(stats.beta.cdf(edges, certainty * p or 1e-12, certainty * (1 - p)))
                for p in chances
            ]
            joint.append(np.outer(*masses) * special.softmax(log_likelihood(*grid)))
        joint = np.array(joint) / np.sum(joint)
        return joint.sum(axis=(1, 2)), (joint * (grid[1] - grid[0])).sum()

    def test_disagreement_stays_uncertainty_unless_they_are_averaged(self, table):
        mixed, pooled = run(self.model(table)), answer(self.model(table, "pool: average"))
        assert mixed.queries["q"].mean == pytest.approx(0.4) == pooled.mean
        assert mixed.queries["q"].sd > 1.5 * pooled.sd
        assert {expert: own["q"] for expert, own in mixed.experts.alone.items()} == pytest.approx(
            {"A": 0.6, "B": 0, "C": 0.6}
        )

    def test_complete_cases_reweight_them_exactly(self, table):
        result = run(
            self.model(table)
            + "data d { X=0, M=0: 130; X=0, M=1: 70; X=1, M=0: 70; X=1, M=1: 130 }"
        )
        weights, effect = self.truth(
            lambda a, b: 70 * np.log(a * (1 - b)) + 130 * np.log(b * (1 - a))
        )
        assert list(result.choices["M.expert"].values()) == pytest.approx(weights, abs=1e-3)
        assert (result.queries["q"].mean, result.queries["q"].error) == (
            pytest.approx(effect, abs=1e-4),
            0,
        )

    def test_partly_measured_cases_reweight_them_too(self, table):
        counts = dict(zip(itertools.product((0, 1), repeat=2), (620, 380, 380, 620), strict=True))
        rows = "; ".join(f"X={x}, Y={y}: {n}" for (x, y), n in counts.items())
        result = run(
            self.model(table) + f"node Y ~ bernoulli(0.1 + 0.8*M)\ndata d {{ {rows} }}",
            tolerance=0.01,
        )
        weights, effect = self.truth(
            lambda *m: sum(
                n * np.log(abs(1 - y - 0.1 - 0.8 * m[x])) for (x, y), n in counts.items()
            )
        )
        assert result.queries["q"].method == "sequential Monte Carlo"
        assert list(result.choices["M.expert"].values()) == pytest.approx(weights, abs=0.02)
        assert result.queries["q"].mean == pytest.approx(
            effect, abs=4 * min(result.queries["q"].error, 0.005) + 1e-4
        )


def test_a_sample_cut_off_below_under_a_vague_prior(table):
    y = 450 + np.random.default_rng(1).exponential(80, 40)
    text = "param a ~ normal(0, 1000)\nnode y ~ normal(a, 100)\nnode s = y > 450\nquery q = a\n"
    found = answer(text + f"data d from {table(y=y, s=[1] * 40)} {{ selected: s }}")
    a = np.linspace(-500, 1000, 3001)
    logs = stats.norm(a[:, None], 100).logpdf(y).sum(axis=1) - 40 * stats.norm(a, 100).logsf(450)
    assert_near(found, special.softmax(logs + stats.norm(0, 1000).logpdf(a)) @ a)


def test_pay_that_is_0_for_those_out_of_work(table):
    pay = np.array([0, 1.5, 0, 2.5, 0.8])
    text = """
    param a ~ normal(0, 1)
    node works ~ bernoulli(0.7)
    node pay = if works then lognormal(a, 0.5) else 0
    query q = a
    """
    found = answer(text + f"data d from {table(works=(pay > 0) * 1, pay=pay)}")
    assert_near(found, 4 * np.log(pay[pay > 0]).sum() / 13)


def test_an_outlier_with_an_empty_cell_does_not_rule_out_small_spreads(table):
    y = np.r_[np.random.default_rng(4).normal(0, 1, 3000), 100]
    text = """
    param s ~ uniform(0.5, 5)
    node x ~ bernoulli(0.5)
    node y ~ normal(0.001 * x, s)
    query q = s
    """
    found = answer(text + f"data d from {table(x=[0] * 3000 + [math.nan], y=y)}")
    assert found.mean == pytest.approx(np.sqrt(np.mean(y**2)), rel=0.002)
