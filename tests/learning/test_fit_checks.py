import json

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import sgalang

REGRESSION = """
param a ~ normal(0, 2)
param b ~ normal(0, 2)
node X
node Y ~ bernoulli(logistic(a + b * X))
data d from "d.csv"
query q = b
"""


def checks(folder, model, **columns):
    rows = np.column_stack(list(columns.values()))
    np.savetxt(folder / "d.csv", rows, "%.6f", ",", header=",".join(columns), comments="")
    (folder / "m.sga").write_text(model)
    return sgalang.load(folder / "m.sga").run(only=["queries"]).to_dict()["checks"]


@pytest.mark.parametrize("curve", [0, 1])
def test_a_continuous_cause_is_checked_in_bins_that_show_no_row(tmp_path, curve):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    y = rng.random(2000) < expit(x + curve * (x * x - 1))
    found = checks(tmp_path, REGRESSION, X=x, Y=y)
    cells = found["data"]["d"]["cells"]
    by_x = y[np.argsort(x)].reshape(8, 250).mean(axis=1)
    assert [cell["observed"] for cell in cells] == pytest.approx(by_x)
    assert bool(found["conflicts"]) == bool(curve)
    assert "X=" not in json.dumps(found)


def test_a_group_of_under_five_rows_is_not_shown(tmp_path):
    found = checks(tmp_path, REGRESSION, X=[0] * 5 + [1] * 4, Y=[0, 1] * 4 + [1])
    assert [cell["cases"] for cell in found["data"]["d"]["cells"]] == [5]


@pytest.mark.parametrize(("ones", "conflicts"), [(89, 1), (37, 0)])
def test_data_that_contradict_a_fixed_node(tmp_path, ones, conflicts):
    model = 'node Y ~ bernoulli(0.35)\ndata d from "d.csv"\nquery q = E(Y)'
    found = checks(tmp_path, model, Y=np.arange(100) < ones)
    assert len(found["conflicts"]) == conflicts


def test_a_far_observation_has_its_true_tail_and_raises_no_false_alarm():
    """Among 100, one in 5,000 is no surprise, though no ordinary world reaches it."""
    seen = [*stats.norm.ppf(np.linspace(0.05, 0.95, 99)), 3.7]
    text = "".join(
        f"param x{at} ~ normal(0, 1)\nobserve o{at} = {value:.4f} ~ normal(x{at}, 0.02)\n"
        for at, value in enumerate(seen)
    )
    found = sgalang.loads(text).run().checks
    assert not found.conflicts
    assert found.observations["o99"].prior.tail == pytest.approx(2 * stats.norm.sf(3.7), rel=0.1)
    far = sgalang.loads(text.replace("3.7000", "5")).run().checks
    assert "`o99` conflicts with the prior" in far.conflicts[0]
