"""Populations, data, intervals, plans, decisions and views together, against a grid of worlds."""

import pytest
from robustness.mixed import MixedModel, Worlds

import sgalang

TOLERANCE = 0.02


def near(truth, error, slack=1e-5):
    """The slack is the grid's own error. No figure here passes 1, which caps an honest error."""
    return pytest.approx(truth, abs=4.5 * min(error, 0.01) + slack)


def check_queries(result, worlds):
    for name, values in worlds.queries.items():
        found, sd = result.queries[name], worlds.variance(values) ** 0.5
        assert found.mean == near(worlds.mean(values), found.error, 0.002 * sd + 1e-9), name
        assert found.sd == pytest.approx(sd, rel=0.1 if found.error else 0.002, abs=1e-9), name
        bounds = found.bounds or (found.mean, found.mean)
        assert bounds == near(worlds.bounds(values), TOLERANCE * sd), name


@pytest.mark.parametrize("seed", [*range(6), 25])
def test_a_mixed_model_matches_the_grid(seed):
    model = MixedModel(seed)
    worlds = Worlds(model)
    sections = ["queries", "decisions", "plans"]
    unviewed = model.text().rpartition("\n")[0]  # the next test is of views
    result = sgalang.loads(unviewed).run(tolerance=TOLERANCE, jobs=1, only=sections)
    check_queries(result, worlds)

    truths = {"a": worlds.a, "X->Y": worlds.arrow, "target.M->Y": worlds.hurdle}
    for name, truth in truths.items():
        assert result.assumptions[name].support == near(worlds.mean(truth), TOLERANCE / 4), name

    decision, gain = result.decisions["d"], worlds.mean(worlds.gain)
    variance = worlds.variance(worlds.gain)
    sd = variance**0.5
    assert decision.options["adopt"].mean == near(gain, TOLERANCE * sd)
    assert decision.best == ("adopt" if gain > 0 else "reject") or abs(gain) < 4 * TOLERANCE * sd
    assert decision.evpi == near(worlds.evpi(), decision.evpi_error, 0.01 * sd)

    for name, parts in {**{plan: [plan] for plan in model.plans}, "both": model.plans}.items():
        left, evsi = worlds.worth(*parts)
        learning, worth = result.plans[name].queries["here"], result.plans[name].decisions["d"]
        assert learning.expected_variance == near(left, learning.error, 0.005 * variance), name
        assert worth.evsi == near(evsi, worth.error, 0.005 * sd), name


@pytest.mark.parametrize("seed", range(10, 14))
def test_a_view_of_a_mixed_model_matches_the_grid(seed):
    model = MixedModel(seed)
    result = sgalang.loads(model.text()).run(
        tolerance=TOLERANCE, jobs=1, view="other", only=["queries"]
    )
    check_queries(result, Worlds(model, in_view=True))
