"""Observations for each row of a table, and one site's exception."""

import numpy as np
import pytest
from running import refusal, run

import sgalang

ESTIMATES, ERRORS = np.array([10, 14, 3]), np.array([1, 6, 2])
TRIALS = """
param mu ~ normal(0, 10)
population trial from "trials.csv" { param effect ~ normal(mu, 3); param cost = row.cost }
observe result in each trial = row.estimate ~ normal(effect, row.se)
query pooled = mu
query price in each trial = cost
"""


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "name,estimate,se,cost\nKenya,10,1,1\nCôte d'Ivoire,14,6,2\nMali,3,2,3\n"
    (tmp_path / "trials.csv").write_text(rows, encoding="utf-8")


@pytest.mark.parametrize(("without", "kept"), [((), 3), (["result.Mali"], 2), (["result"], 0)])
def test_a_table_of_trials_is_a_meta_analysis(without, kept):
    weights = 1 / (9 + ERRORS[:kept] ** 2)
    precision = weights.sum() + 1 / 100
    found = run(TRIALS, without=without).queries["pooled"]
    assert found.mean == pytest.approx(weights @ ESTIMATES[:kept] / precision)
    assert found.sd == pytest.approx(precision**-0.5)


def test_one_site_can_be_amended_in_the_file_or_in_a_view():
    amendment = "population Côte_d_Ivoire from trial { param cost = 10 * row.cost }"
    for text, view in ((amendment, None), (f"view v {{ {amendment} }}", "v")):
        found = run(TRIALS + text, view=view).queries
        assert [found[f"price.{s}"].mean for s in ("Kenya", "Côte d'Ivoire", "Mali")] == [1, 20, 3]
        assert found["pooled"].mean == pytest.approx(run(TRIALS).queries["pooled"].mean)


def test_an_amendment_must_name_a_row_and_its_table():
    assert "did you mean `Kenya`" in refusal(TRIALS + "population Kenia from trial")
    assert "`population Kenya from trial`" in refusal(TRIALS + "population Kenya")


def test_a_value_that_every_site_overrides_is_not_unused():
    assert not sgalang.loads("param cost = 1" + TRIALS).warnings


def test_the_least_certain_site_is_the_most_worth_checking():
    text = """
    population trial from "trials.csv" { param effect ~ normal(row.estimate, row.se) }
    query value in each trial = effect
    """
    first = sgalang.loads(text).run().priorities[0]
    assert (first.name, first.share) == ("Côte d'Ivoire.effect", pytest.approx(36 / 41, abs=0.03))


def test_row_numbers_from_r_are_not_names(tmp_path):
    (tmp_path / "r.csv").write_text('"","country","cost"\n"1","Kenya",3\n"2","Mali",4\n')
    found = run('population c from "r.csv" { param cost = row.cost }\nquery q in each c = cost')
    assert {name: each.mean for name, each in found.queries.items()} == {"q.Kenya": 3, "q.Mali": 4}
