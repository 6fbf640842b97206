"""Shares of variance, against closed forms and brute force."""

import itertools
import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit

import sgalang
from sgalang.plain import as_json


def answer(text, name="q", **options):
    return sgalang.loads(text).run(only=["drivers"], **options).queries[name]


def on_grid(values, weights):
    """First and total shares along each axis, for any joint weights."""
    weights = np.broadcast_to(weights, values.shape) / np.broadcast_to(weights, values.shape).sum()
    mean = (weights * values).sum()
    variance = (weights * (values - mean) ** 2).sum()

    def explained(over):
        mass = weights.sum(axis=over)
        sums = (weights * (values - mean)).sum(axis=over)
        return (sums[mass > 0] ** 2 / mass[mass > 0]).sum() / variance

    axes = range(values.ndim)
    return [
        (explained(tuple(a for a in axes if a != at)), 1 - explained(at)) for at in axes
    ], explained


def assert_within_errors(driver, first, total=None):
    assert driver.error < 0.008
    assert driver.first == approx(first, abs=4 * driver.error + 1e-9)
    assert driver.total == (total and approx(total, abs=4 * driver.error + 1e-9))


def midpoints(count):
    return (np.arange(count) + 0.5) / count


def test_listed_worlds_are_exact_with_evidence_a_choice_and_an_interval_support():
    found = answer("""
        assume a support [0.5, 0.9]
        assume b support 0.4
        assume c support if b then 0.9 else 0.2
        choice form { low: 0.2; mid: 0.5; high: 0.3 }
        evidence seen on c { ratio: 3 }
        query q = a * (1 + 2*c) * (if form == high then 4 else 1) + b * (form == low)
    """)
    a, b, c, form = np.ix_([0, 1], [0, 1], [0, 1], [0, 1, 2])
    weights = np.where(a, 0.7, 0.3) * np.where(b, 0.4, 0.6) * np.array([0.2, 0.5, 0.3])[form]
    weights = weights * np.where(c, 3 * np.where(b, 0.9, 0.2), np.where(b, 0.1, 0.8))
    values = a * (1 + 2 * c) * np.where(form == 2, 4, 1) + b * (form == 0)
    shares, explained = on_grid(values, weights)
    for name, (first, total) in zip(("a", "b", "c", "form"), shares, strict=True):
        driver = found.drivers[name]
        assert (driver.first, driver.error) == (approx(first), 0)
        assert driver.total == (None if name in "bc" else approx(total))
    assert found.uncertainty.groups["b, c"].total == approx(1 - explained((1, 2)))
    assert found.drivers["b"].if_fails == approx(np.average(values[:, 0], weights=weights[:, 0]))
    high = np.average(values[..., 2], weights=weights[..., 2])
    assert found.drivers["form"].if_chosen["high"] == approx(high)


def test_a_product_of_independent_values_is_exact():
    found = answer("param x ~ normal(2, 1)\nassume a support 0.25\nparam z ~ 1 to 2\nquery q = a*x")
    variance = 0.25 * 5 - 0.25
    assert found.drivers["a"].first == approx(4 * 0.1875 / variance)
    assert found.drivers["x"].total == approx(0.25 / variance)
    assert (found.drivers["a"].if_fails, found.drivers["a"].if_holds) == (0, approx(2))
    assert found.uncertainty.structural == approx(0.75 / variance)
    assert (found.drivers["z"].first, found.drivers["z"].total) == (0, 0)


def test_the_g_function_has_its_known_shares_and_its_ties():
    a = np.array([0, 1, 1, 9])
    text = "".join(f"param x{i} ~ uniform(0, 1)\n" for i in range(4))
    found = answer(
        text + "query q = " + "*".join(f"(abs(4*x{i}-2)+{k})/{1 + k}" for i, k in enumerate(a))
    )
    parts = 1 / 3 / (1 + a) ** 2
    variance = np.prod(1 + parts) - 1
    for at, part in enumerate(parts):
        total = part * np.prod(1 + parts) / (1 + part)
        assert_within_errors(found.drivers[f"x{at}"], part / variance, total / variance)
    assert [(d.rank, d.tied) for d in found.drivers.values()] == [
        (1, False),
        (2, True),
        (2, True),
        (4, False),
    ]


def test_sampled_units_invent_no_importance():
    found = answer("""
        param b ~ uniform(0, 3)
        param s ~ uniform(0.5, 2)
        param idle ~ uniform(0, 5)
        node X ~ bernoulli(0.5)
        node Y = logistic(b*X + normal(0, s)) + idle * tanh(normal(0, 1))
        edge X -> Y support 0.7
        query q = ate(X, Y)
    """)
    holds, b, s, z = np.ix_(
        [0, 1], 3 * midpoints(60), 0.5 + 1.5 * midpoints(60), stats.norm.ppf(midpoints(200))
    )
    shares, explained = on_grid(
        expit(holds * b + s * z).mean(axis=3) - 0.5, np.array([0.3, 0.7])[:, None, None]
    )
    for name, share in zip(("X->Y", "b", "s"), shares, strict=True):
        assert_within_errors(found.drivers[name], *share)
    assert found.drivers["idle"].total == 0
    assert found.uncertainty.structural == approx(
        explained((1, 2)), abs=4 * min(found.uncertainty.error, 0.01)
    )


def test_correlated_inputs_keep_their_first_and_share_a_total():
    found = answer(
        """
        param x ~ normal(0, 1); param y ~ normal(0, 2); param z ~ normal(0, 1)
        correlate x, y = 0.6
        query q = x + y + z
    """.replace("; ", "\n")
    )
    r = 2 * math.sin(math.pi * 0.6 / 6)
    variance = 6 + 4 * r
    assert_within_errors(found.drivers["x"], (1 + 2 * r) ** 2 / variance)
    assert_within_errors(found.drivers["y"], (2 + r) ** 2 / variance)
    assert_within_errors(found.drivers["z"], 1 / variance, 1 / variance)
    assert found.uncertainty.groups["x, y"].total == approx(1 - 1 / variance, abs=0.015)


@pytest.mark.parametrize("error", [0.5, 0.1])
def test_an_observation_makes_inputs_dependent(error):
    found = answer(f"""
        param x ~ uniform(0, 2)
        param y ~ uniform(0, 2)
        assume a support 0.5
        param z ~ uniform(0, 1)
        observe seen = 1.2 ~ normal(x*y + 0.5*a, {error})
        query q = x + a*y + 2*z
    """)
    x, y, a, z = np.ix_(2 * midpoints(150), 2 * midpoints(150), [0, 1], midpoints(40))
    shares, _ = on_grid(x + a * y + 2 * z, stats.norm.pdf(1.2, x * y + 0.5 * a, error))
    for name, (first, total) in zip("xyaz", shares, strict=True):
        assert_within_errors(found.drivers[name], first, total if name == "z" else None)
    assert found.uncertainty.groups["a, x, y"].total == approx(1 - shares[3][0], abs=0.02)
    assert found.uncertainty.structural == approx(
        shares[2][0], abs=4 * min(found.uncertainty.error, 0.01)
    )


@pytest.mark.parametrize("minor", [0.02, 0.06, 0.2])
def test_a_ruling_groups_total_is_bounded_by_the_others(minor):
    found = answer(f"""
        param x ~ normal(0, 1); param y ~ normal(0, 1); param z ~ normal(0, 1)
        correlate x, y = 0.6
        query q = x * y + {minor} * z
    """)
    variance = 1 + (2 * math.sin(math.pi * 0.6 / 6)) ** 2 + minor**2
    group, other = found.uncertainty.groups["x, y"], found.drivers["z"]
    assert group.total == approx(1 - minor**2 / variance, abs=3 * group.error)
    assert group.error <= other.total / 2 + other.error + 1e-9


def test_type_shares_count_as_one_input():
    found = answer(
        "node X ~ types()\nnode M ~ types(X)\nnode Y ~ types(M)\nquery q = ate(X, Y) + ate(X, M)"
    )
    # Each effect has mean 0 and variance 0.1, and q is their product plus the first.
    assert_within_errors(found.drivers["M.types"], 1 / 1.1, 1)
    assert_within_errors(found.drivers["Y.types"], 0, 0.1 / 1.1)


def test_a_case_query_is_weighted_by_the_chance_of_such_a_case():
    found = answer("""
        assume common support 0.5
        assume strong support 0.5
        node X ~ bernoulli(if common then 0.9 else 0.1)
        node Y ~ bernoulli(0.1 + 0.3*common*X + 0.4*strong*X)
        query q = case(Y == 1 | X == 1)
    """)
    assert found.drivers["common"].first == approx(0.09 * 0.09 / (0.09 * 0.09 + 0.16 * 0.25))


@pytest.mark.parametrize(("shift", "scale"), [("", "log"), (" - 5", "rank")])
def test_heavy_tails_are_ranked_on_another_scale(shift, scale):
    found = answer(f"param x ~ lognormal(0, 3)\nparam y ~ lognormal(0, 1.5)\nquery q = x*y{shift}")
    assert found.uncertainty.scale == scale
    assert "too heavy" in found.uncertainty.note
    # The variance of the normal cdf's mean given a part r of its argument's is asin(r/2) / 2 pi.
    first = 0.8 if scale == "log" else 6 / math.pi * math.asin(0.4)
    assert found.drivers["x"].first == approx(first, abs=0.01)


def test_a_query_with_no_mean_has_no_drivers():
    assert answer("param x ~ normal(0, 1)\nquery q = 1 / x").drivers is None


def test_fixed_and_certain_inputs_drive_nothing():
    text = "assume a support 0.95\nassume b support 0.5\nparam x ~ 1 to 3\nquery q = a + b*x"
    drivers = answer(text, threshold=0.9, fix={"x": 2}).drivers
    assert {name: each.total for name, each in drivers.items()} == {"b": 1, "a": 0, "x": 0}


def test_many_assumptions_need_no_list_of_models():
    supports = np.linspace(0.3, 0.9, 60)
    text = "".join(f"assume a{i} support {p:.17g}\n" for i, p in enumerate(supports))
    found = answer(text + "query q = " + " + ".join(f"{i + 1}*a{i}" for i in range(60)))
    parts = supports * (1 - supports) * np.arange(1, 61) ** 2
    for kind in ("first", "total"):
        assert [getattr(found.drivers[f"a{i}"], kind) for i in range(60)] == approx(
            parts / parts.sum()
        )


def test_a_site_lists_only_its_own_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sites.csv").write_text("site,sd\nA,1\nB,2\n")
    text = """
        param x ~ normal(0, 1)
        population place from "sites.csv" { param y ~ normal(0, row.sd) }
        query q in each place = x + y
    """
    found = answer(text, "q.B")
    assert list(found.drivers) == ["B.y", "x"]
    assert found.drivers["B.y"].first == approx(0.8, abs=0.01)


def test_neither_jobs_nor_order_nor_an_unrelated_edit_moves_a_driver():
    lines = ["param x ~ 1 to 3", "assume a support 0.6", "query q = sin(x) * (1 + a*x)"]
    found = [
        answer("\n".join(text), jobs=jobs).drivers
        for text, jobs in ((lines, 1), ([*lines[::-1], "param b ~ 1 to 2", "query r = b*x"], 2))
    ]
    assert as_json(found[0]) == as_json({name: found[1][name] for name in found[0]})


@pytest.mark.parametrize(
    ("claim", "links"),
    [
        ("a and (b or c)", ["a"]),
        ("a*x + a*b > 0.5", ["a"]),
        ("a + b + c > 2.5", ["a", "b", "c"]),
        ("d", ["d", "a"]),
        ("e", ["e"]),
        ("a*x > -1", None),
    ],
)
def test_links_are_the_assumptions_without_which_a_claim_is_false(claim, links):
    supports = {"a": 0.5, "b": 0.6, "c": 0.7, "d": 0.4, "e": 0.4}
    found = answer(
        f"""
        assume a support 0.5
        assume b support 0.6
        assume c support 0.7
        assume d support if a then 0.8 else 0
        assume e support if a then 0.8 else 1e-13
        param x ~ normal(0, 1)
        query q = {claim}
    """,
        tolerance=0.02,
    ).weakest_link
    assert (found and list(found.links)) == links
    if links:
        assert found.product == approx(math.prod(supports[name] for name in links))


def test_each_reports_part_is_averaged_over_the_orders():
    ratios = {"one": 4, "two": 0.5, "three": 9}
    text = "".join(f"evidence {name} on a {{ ratio: {r} }}\n" for name, r in ratios.items())
    trail = sgalang.loads("assume a support 0.2\n" + text).run().evidence["a"]

    def support(names):
        return 1 / (1 + 4 / math.prod(ratios[name] for name in names))

    for step in trail.steps:
        before = [order[: order.index(step.name)] for order in itertools.permutations(ratios)]
        assert step.part == approx(np.mean([support((*b, step.name)) - support(b) for b in before]))
        assert step.alone == approx(support([step.name]))
        assert step.without == approx(support(ratios.keys() - {step.name}))
    assert len(trail.steps) == 3


def test_observations_are_the_last_step_of_a_trail():
    text = "assume a support 0.5\nevidence seen on a { ratio: 3 }\nobserve m = 1 ~ normal(a, 1)"
    steps = sgalang.loads(text).run().evidence["a"].steps
    updated = 1 / (1 + math.exp(-0.5) / 3)
    assert {s.name: s.part for s in steps} == approx({"seen": 0.25, "m": updated - 0.75})


def test_the_noise_of_too_few_units_is_taken_out():
    """So many arrows leave work for only a few units in each world."""
    parts = range(1, 41)
    text = "".join(
        f"assume a{i} support 0.5\nnode M{i} = a{i} * tanh(normal(0, 1) * 3 + 0.3)\n" for i in parts
    )
    text += "node Y = abs(100 + " + " + ".join(f"M{i}" for i in parts) + ")\nquery q = E(Y)"
    totals = [each.total for each in answer(text, tolerance=0.01).drivers.values()]
    assert np.mean(totals) == approx(1 / 40, rel=0.1)


def test_picking_out_the_tails_leaves_the_shares_as_they_are():
    spreads = np.array([0.5, 0.4, 0.3, 0.2])
    text = "".join(f"param x{i} ~ lognormal(0, {sd})\n" for i, sd in enumerate(spreads))
    found = answer(text + "assume a support 0.4\nquery q = min(a*x0*x1*x2*x3, 1e9)")
    parts = np.r_[np.expm1(spreads**2), 1.5]  # each factor's variance over its squared mean
    variance = np.prod(1 + parts) - 1
    for name, part in zip(["x0", "x1", "x2", "x3", "a"], parts, strict=True):
        total = part * np.prod(1 + parts) / (1 + part)
        assert_within_errors(found.drivers[name], part / variance, total / variance)
    a = found.drivers["a"]
    assert a.if_holds == approx(np.exp((spreads**2).sum() / 2), abs=min(4 * a.if_error, 0.03))
    assert found.uncertainty.structural == approx(
        1.5 / variance, abs=4 * min(found.uncertainty.error, 0.01)
    )


def test_a_rare_disaster_comes_first():
    text = "assume ruin support 0.0005\nparam a ~ normal(1, 0.2)\nquery q = a - 1000 * ruin"
    loss = 1e6 * 0.0005 * 0.9995
    found = sgalang.loads(text).run().queries["q"].drivers["ruin"]
    assert abs(found.first - loss / (loss + 0.04)) < 1e-9
