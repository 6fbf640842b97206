"""Files as they came, targets from a table, and sites predicted from each other."""

import numpy as np
import pytest
from running import answer, assert_near, refusal, run
from scipy import stats

import sgalang
from sgalang.symbolic.row_draws import RowPicker

MEAN = "param m ~ normal(0, 1000)\nnode Y ~ normal(m, 1)\nquery q = m\n"
RAW = {"wave": [1, 2, 2, 2, ""], "area": ["a", "Inner City", "b", "", "b"], "a": ["x", 2, 4, 6, 8]}


@pytest.mark.parametrize(
    ("attributes", "mean", "left_out"),
    [
        ("where: row.wave == 2; columns: Y = row.a / 2", 2, 2),
        ('where: row.wave == 2 and row.area != "inner city"; columns: Y = a', 5, 3),
        ('where: row.area != "a", row.area != ""; columns: Y = row.a + row.wave', 5, 2),
        ('columns: Y = if row.area == "b" then row.a else 0', 3, 0),
    ],
)
def test_filters_and_derived_columns(table, attributes, mean, left_out):
    result = run(f"{MEAN}data d from {table(**RAW)} {{ {attributes} }}")
    assert result.queries["q"].mean == pytest.approx(mean, abs=1e-4)
    assert result.checks.left_out.get("d", 0) == left_out


@pytest.mark.parametrize(
    ("attributes", "said"),
    [
        ("where: row.wave == 3", "none of the 5 rows"),
        ("where: row.wave > 1", "row 6: an empty cell"),
        ('where: row.area != "iner city"', "did you mean `Inner City`"),
        ("where: row.wave", "not true or false"),
        ("where: wave == 2; columns: Y = wave", "write `row.wave`"),
        ("columns: Y = 2 * row.a", "row 2, column `a`"),
        ("columns: Y = log(row.wave - 1)", "row 2: `log(row.wave - 1)` is not a finite"),
        ("columns: Y = wave; randomized: Y", '`where: row.wave != ""`'),
    ],
)
def test_faults_in_them(table, attributes, said):
    assert said in str(refusal(f"{MEAN}data d from {table(**RAW)} {{ {attributes} }}"))


def test_quoted_levels_stand_wherever_a_level_does():
    text = """
    node rich ~ bernoulli(0.25)
    node age = if rich then "65+" else young { levels: young, "65+" }
    node ill ~ table(age) { age=young: 0.1; age="65+": 0.5 }
    query q = P(ill) + P(ill[age="65+"]) + P(age == "65+")
    """
    assert answer(text).mean == pytest.approx(0.2 + 0.5 + 0.25)


TARGET = """
node age ~ normal(40, 10)
node poor ~ bernoulli(0.2)
node X ~ bernoulli(0.5)
node Y = X * age * poor + normal(0, 1)
query there in base = ate(X, Y)
query q in city = ate(X, Y)
"""


def test_a_large_survey_has_the_error_of_its_mean(table):
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, 3000)
    poor = 1 * (rng.random(3000) < age / 100)
    found = answer(f"{TARGET}population city {{ units from {table(age=age, poor=poor)} }}")
    assert found.mean == pytest.approx(np.mean(age * poor), abs=0.02)
    assert found.sd == pytest.approx(stats.sem(age * poor), rel=0.08)


@pytest.mark.parametrize("whole", [False, True])
def test_each_row_is_picked_by_its_weight_however_uneven_they_are(whole):
    rng = np.random.default_rng(0)
    picker = RowPicker("city", np.round(rng.lognormal(0, 3, 500)) + 1, whole)
    levels, values = (np.arange(2**20) + 0.5) / 2**20, rng.random(500)
    means = picker.means(values)
    for at in {0, len(means) // 2, len(means) - 1}:
        rows = picker.row(levels, (at + 0.5) / len(means)).astype(int)
        assert (np.diff(rows) >= 0).all()
        assert values[rows].mean() == pytest.approx(means[at], abs=2e-5)


def test_sampled_units_are_balanced_in_every_column_of_a_table(table):
    rng = np.random.default_rng(0)
    age, wealth = rng.normal(size=(2, 5000))
    found = answer(f"""
    param b ~ normal(1, 0.1)
    node age ~ normal(0, 1); node wealth ~ normal(0, 1)
    node Y = tanh(b + wealth + age / 100)
    population city {{ units from {table(age=age, wealth=wealth)} {{ whole: true }} }}
    query q in city = E(Y)
    """)
    scores, weights = np.polynomial.hermite_e.hermegauss(20)
    means = np.tanh(1 + 0.1 * scores[:, None] + wealth + age / 100).mean(axis=1)
    assert_near(found, np.average(means, weights=weights))
    assert found.units <= 2048  # rows in the order of `age` alone would need over 8,000


def test_the_gap_is_split_over_the_tables_nodes(table):
    rows = table(age=[60, 60], poor=[1, 0])
    model = sgalang.loads(f"{TARGET}population city {{ units from {rows} {{ whole: true }} }}")
    [gap] = model.run().to_dict()["gaps"]
    parts = {each["name"]: each["amount"] for each in gap["split"]["parts"]}
    assert parts == pytest.approx({"age": 20 * 0.35, "poor": 0.3 * 50})


def test_a_target_unlike_the_trial_is_said_first(table):
    rng = np.random.default_rng(0)
    trial = table("t.csv", age=rng.uniform(20, 50, 500), poor=rng.integers(2, size=500))
    city = table(age=[30, 40, 45, 70], poor=[0, 1, 0, 1])
    text = f"{TARGET}population city {{ units from {city} }}\ndata trial in base from {trial}"
    assert "BEYOND THE TRIAL: 25% of city lies where trial had" in str(run(text)).split("\n")[0]


@pytest.mark.parametrize(
    ("columns", "said"),
    [({"poor": [1, 0]}, "its cause `age` does not"), ({"age": [30, ""], "poor": [1, 0]}, "where:")],
)
def test_a_table_that_would_mislead_is_refused(table, columns, said):
    text = TARGET.replace("bernoulli(0.2)", "bernoulli(logistic(age / 50))")
    assert said in str(refusal(f"{text}population city {{ units from {table(**columns)} }}"))


def test_data_there_are_conditional_on_the_tables_nodes(table):
    text = f"""
    param p ~ beta(1, 1)
    node poor ~ bernoulli(0.2)
    node Y ~ bernoulli(if poor then p else 0.5)
    population city {{ units from {table(poor=[1, 0, 0, 0])} }}
    data d in city {{ poor=1, Y=1: 8 }}
    query q in city = P(poor) + p
    """
    assert_near(answer(text), 0.25 + 0.9)


@pytest.mark.parametrize("count", [5, 40])
def test_each_site_is_predicted_from_the_others(table, count):
    rng = np.random.default_rng(1)
    errors = rng.uniform(0.5, 2, count)
    seen = rng.normal(3, np.hypot(1, errors))
    rows = table(place=[f"s{at}" for at in range(count)], seen=seen, se=errors)
    found = run(f"""
    param centre ~ normal(0, 100)
    population site from {rows} {{ param own ~ normal(centre, 1) }}
    observe trials in each site = row.seen ~ normal(own, row.se)
    query q = centre
    """).checks.sites["trials"]
    precisions = 1 / (1 + errors**2)
    for at in range(count):
        others = np.delete(precisions, at)
        mean = others @ np.delete(seen, at) / others.sum()
        sd = (1 / others.sum() + 1 / precisions[at]) ** 0.5
        predicted = found.sites[f"s{at}"].predicted
        assert [predicted.low, predicted.middle, predicted.high] == pytest.approx(
            stats.norm.ppf([0.05, 0.5, 0.95], mean, sd), abs=0.15 * sd
        )
    assert found.new_site.high - found.new_site.middle == pytest.approx(
        1.645 * (1 + 1 / precisions.sum()) ** 0.5, rel=0.08
    )
