"""A model that is compiled again reads its rows again only where they would mean something else."""

import pytest

import sgalang
from sgalang.compile import edits

MODEL = """
node soil { levels: clay, sand, loam }
param a ~ normal(0, 1)
node Y = a * (soil == clay) + normal(0, 1)
data plots from "plots.csv"
query q = a
view reordered { node soil { levels: sand, loam, clay } }
view sceptic { param a ~ normal(0, 0.1) }
"""


@pytest.fixture
def model(tmp_path):
    (tmp_path / "plots.csv").write_text("soil,Y\nclay,2\nclay,1\nsand,0\nloam,-1\n")
    (tmp_path / "m.sga").write_text(MODEL)
    return sgalang.load(tmp_path / "m.sga")


def test_a_view_of_a_prior_shares_the_rows(model):
    assert edits.under_view(model, "sceptic").datasets["plots"] is model.datasets["plots"]


def test_a_view_with_other_levels_codes_them_anew(model):
    for view in (None, "reordered"):
        assert model.run(view=view, only=["queries"]).queries["q"].mean == pytest.approx(1)
