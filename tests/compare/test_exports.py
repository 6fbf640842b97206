"""Draws and summaries, read back as another program would."""

import io

import pandas
import pytest
from running import posterior_of, run

import sgalang
from sgalang.exhibits.joint_draws import draws_csv
from sgalang.report.tables import summary_csv


def table(export, text, **settings):
    result = (posterior_of if export is draws_csv else run)(text, **settings)
    return pandas.read_csv(io.BytesIO(export(result)))


def test_listed_worlds_come_in_proportion_and_in_random_order():
    text = """
    assume a support 0.2
    evidence e on a { ratio: 6 }
    choice form { plain: 0.9; odd: 0.1 }
    query q = 5 * a
    decision d { option go = q - 1; option stay = 0 }
    """
    draws = table(draws_csv, text)
    assert list(draws) == ["q", "d.go", "d.stay", "a", "form"]
    assert draws.a.mean() == pytest.approx(0.6, abs=0.0003)
    assert (draws.form == "odd").mean() == pytest.approx(0.1, abs=0.0003)
    assert draws.a[:1000].mean() == pytest.approx(0.6, abs=0.05)
    assert (draws.q == 5 * draws.a).all()


def test_weighted_worlds_need_no_weights():
    text = "param rate ~ gamma(2, 1)\nobserve n = 10 ~ poisson(rate)\nquery twice = 2 * rate"
    draws = table(draws_csv, text)
    assert (draws.rate.mean(), draws.rate.var()) == pytest.approx((6, 3), rel=0.04)
    assert draws.twice.to_numpy() == pytest.approx(2 * draws.rate.to_numpy())


def test_undefined_draws_are_empty_and_fixed_values_are_fixed():
    text = "assume a support 0.5\nparam b ~ 1 to 2\nquery q = (b * a) / a"
    draws = table(draws_csv, text, fix={"b": 1.5})
    assert (draws.q.isna() == (draws.a == 0)).all() and set(draws.b) == {1.5}


def test_the_summary_keeps_text_as_text():
    text = 'param b in [1, 3]\nquery q "=HYPERLINK(1)" = -b\nquery r = 1 / (b - 2)'
    rows = table(summary_csv, text).set_index("query")
    assert rows.label.q == "'=HYPERLINK(1)"
    assert list(rows.loc["q", ["mean", "lower_bound", "upper_bound"]]) == [-2, -3, -1]
    assert pandas.isna(rows["mean"].r) and "no mean" in rows.note.r
    frame = sgalang.loads(text).run(only=["queries"]).to_frame()
    assert (frame.label.q, frame.p50.q) == ("=HYPERLINK(1)", pytest.approx(-2, abs=0.001))
