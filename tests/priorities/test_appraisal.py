"""The best guess, sweeps, groups and advice, beyond the files in `cases`."""

import re

import numpy as np
import pytest
from click.testing import CliRunner
from running import refusal
from scipy import stats

import sgalang
from sgalang.cli.main import main
from sgalang.priorities.stress import stress

FUND = """
assume lasts "The effect lasts" support 0.7
param drug ~ normal(9_000, 500)
param wtp = 30_000
query gained = if lasts then 0.5 else 0.1
decision fund {
  willingness_to_pay: wtp
  option usual { cost: 0; effect: 0 }
  option new { cost: drug; effect: gained }
}
"""


def run(text):
    return sgalang.loads(text).run()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("param u ~ beta(2, 3) { guess: 1.2 }\nquery q = u", "guess"),
        (f"{FUND}param twice = 2 * drug\nsweep twice = 0 to 1", "worked out from"),
        (f"{FUND}sweep wtp = 0 to 1 {{ steps: 500 }}", "500 points"),
        (f"{FUND}sweep lasts = 0 to 1", "lasts.support"),
        (f"{FUND}sweep lasts.support = 0 to 2", "from 0 to 1"),
        (FUND.replace("; effect: gained", ""), "needs an `effect`"),
        (FUND.replace("willingness_to_pay: wtp", ""), "willingness_to_pay"),
        (f"{FUND}report {{ headline: gaind }}", "did you mean `gained`"),
    ],
)
def test_a_mistake_gets_a_fix(text, said):
    found = str(refusal(text))
    assert said in found and "fix:" in found


def test_the_acceptability_curve_and_where_the_choice_changes():
    swept = run(f"{FUND}sweep wtp = 0 to 100_000 {{ steps: 10 }}").sweeps["wtp"]
    for wtp, point in zip(swept.values, swept.points, strict=True):
        best = stats.norm(9_000, 500).cdf([0.5 * wtp, 0.1 * wtp]) @ [0.7, 0.3]
        assert point.decisions["fund"].options["new"].chance_best == pytest.approx(best, abs=0.005)
    [change] = swept.changes["fund"]
    assert (change.to, change.at) == ("new", pytest.approx(9_000 / 0.38, rel=0.003))


def test_a_swept_support_keeps_its_evidence():
    text = f"{FUND}evidence trial on lasts {{ ratio: 3 }}\nsweep lasts.support = [0.25, 0.5]"
    means = [p.queries["gained"].mean for p in run(text).sweeps["lasts.support"].points]
    assert means == pytest.approx([0.1 + 0.4 * 0.5, 0.1 + 0.4 * 0.75])


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_swept_support_beside_data(elsewhere):
    """The sweep also replaces the support of a trial, where the run's own fit had another."""
    supports = [0, 0.05, 0.3, 0.9, 1]
    text = f"""
        param stated = 0.6
        assume works support stated
        param b ~ uniform(0, 2)
        population trial {{ param stated = 0.4 }}
        observe here = 0.5 ~ normal(works * b^2, 0.3)
        {"observe there in trial = 0.8 ~ normal(works * b, 0.4)" * elsewhere}
        query q = works * b
        query pays = q > 0.6
        sweep works.support = {supports}
    """
    b, levels = np.linspace(0.0005, 1.9995, 2000), np.linspace(0.005, 0.995, 100)[:, None]
    for support, point in zip(supports, run(text).sweeps["works.support"].points, strict=True):
        q = (levels < support) * b
        weights = stats.norm.pdf(0.5, q * b, 0.3) * stats.norm.pdf(0.8, q, 0.4) ** elsewhere
        for name, values in (("q", q), ("pays", q > 0.6)):
            found, truth = point.queries[name], np.average(values, weights=weights)
            assert found.mean == pytest.approx(truth, abs=4 * found.error + 1e-9)
            assert found.error < 0.004


def test_a_value_that_data_read_is_fitted_at_each_point():
    text = "param se = 1\nparam x ~ normal(0, 1)\nobserve o = 2 ~ normal(x, se)\nquery q = x\n"
    means = [p.queries["q"].mean for p in run(f"{text}sweep se = [1, 2]").sweeps["se"].points]
    assert means == pytest.approx([1, 0.4])


def test_a_horizon_can_be_swept():
    text = "param last = 2\nindex t = 1 to last\nquery q = sum(k for k in t)\nsweep last = [1, 4]"
    assert [p.queries["q"].mean for p in run(text).sweeps["last"].points] == [1, 10]


def test_there_is_no_best_guess_where_mean_shares_would_cut_an_unmeasured_path():
    text = """node X ~ types(); node M ~ types(X); node Y ~ types(M); query q = ate(X, Y)
    data trial { X=0, Y=0: 180; X=0, Y=1: 20; X=1, Y=0: 20; X=1, Y=1: 180 }"""
    found = sgalang.loads(text).run(only=["queries"]).queries["q"]
    assert found.mean == pytest.approx(0.78, abs=0.03) and found.guess is None


def test_the_tornado_has_the_uncertain_arrow():
    found = run(f"{FUND}query net = wtp * gained - drug").queries["net"]
    assert found.guess == pytest.approx(6_000)
    assert list(found.tornado) == ["lasts", "drug"]
    assert (found.tornado["lasts"].low, found.tornado["lasts"].high) == (-6_000, 6_000)
    assert found.tornado["drug"].low == pytest.approx(6_000 + 500 * 1.645, rel=0.002)


def test_a_tornado_over_sampled_units_leaves_out_what_cannot_move_the_guess():
    scores, weights = np.polynomial.hermite_e.hermegauss(60)
    found = run("""
    assume reached support 0.3
    param gain ~ normal(1, 0.2); param bonus ~ normal(1, 0.2)
    node Y = tanh(gain + reached * bonus + normal(0, 1))
    query q = E(Y)
    """).queries["q"]
    assert set(found.tornado) == {"gain", "reached"}
    assert found.tornado["reached"].low == found.guess
    swing = found.tornado["gain"]
    truth = np.average(np.tanh(stats.norm.ppf(0.95, 1, 0.2) + scores), weights=weights)
    assert swing.high == pytest.approx(truth, abs=3 * swing.error) and swing.error < 0.001


def test_shares_of_dependent_inputs_add_up():
    text = """
    param a ~ normal(0, 1); param b ~ normal(0, 1); param c ~ normal(0, 1)
    observe seen = 0 ~ normal(a - b, 1)
    query q = a + b + c
    """
    shares = {name: each.shapley for name, each in run(text).queries["q"].drivers.items()}
    assert shares == pytest.approx(dict.fromkeys("abc", 1 / 3), abs=0.015)


def test_the_answer_under_another_name_is_no_advice():
    result = run("param log_odds ~ normal(0, 0.2)\nquery odds = exp(log_odds)")
    assert result.queries["odds"].drivers["log_odds"].is_the_answer and not result.priorities


def test_the_site_in_doubt_comes_before_the_one_that_varies_most(tmp_path):
    (tmp_path / "s.csv").write_text("name,mean,sd\nWide,30,13\nNear,7.8,1\n")
    (tmp_path / "m.sga").write_text(
        """
        population site from "s.csv" { param worth ~ normal(row.mean, row.sd) }
        query value in each site = worth
        decision grant in each site { option yes = value - 8; option no = 0 }
        """
    )
    result = sgalang.load(tmp_path / "m.sga").run()
    assert [each.best for each in result.decisions.values()] in (["yes", "no"], ["no", "yes"])
    assert [each.name for each in result.priorities] == ["Near.worth", "Wide.worth"]


def test_the_stress_test_finds_the_price_at_which_the_choice_changes():
    found = stress(sgalang.loads(FUND), sgalang.Settings()).decisions["fund"].switches
    assert next(e.at for e in found if e.name == "wtp") == pytest.approx(9_000 / 0.38, rel=1e-3)


def test_what_a_report_shows(tmp_path):
    model = tmp_path / "m.sga"
    model.write_text(
        f'{FUND}query spent "Spent" = drug\nreport {{ headline: spent; interval: 80% }}'
    )
    CliRunner().invoke(main, ["report", str(model), "-o", str(tmp_path / "r.md")])
    said = re.sub("<.*?>", "", (tmp_path / "r.md").read_text(encoding="utf-8"))
    assert "answer\n\nSpent: the mean is 9,000, with an 80% interval of 8,360 to 9,640" in said


def test_with_nothing_uncertain_there_is_no_chance_of_being_best(tmp_path):
    (tmp_path / "m.sga").write_text("decision d { option a = 3; option b = 2 }")
    said = CliRunner().invoke(main, ["run", str(tmp_path / "m.sga")]).stdout
    assert "“a”" in said and "hance" not in said and "EVPI" not in said


def test_a_guess_from_sampled_units_has_an_error_that_holds():
    text = """param x ~ normal(1, 0.2); param price ~ normal(1e6, 10)
    node U ~ normal(0, 1); node V ~ normal(0, 1)
    query q = price * P(min(U, V * x) > 1.5)"""
    chance = stats.norm.sf(1.5)
    for seed in range(4):
        found = sgalang.loads(text).run(seed=seed).queries["q"]
        assert 0 < found.guess_error < 200
        assert found.guess == pytest.approx(1e6 * chance**2, abs=3 * found.guess_error)
        swing, truth = found.tornado["x"], 1e6 * chance * stats.norm.sf(1.5 / (1 + 0.2 * 1.6449))
        assert swing.high == pytest.approx(truth, abs=min(3 * swing.error + 10, 600))


def test_a_guess_in_closed_form_has_none():
    assert run("param x ~ normal(1, 0.2); query q = exp(x)").queries["q"].guess_error == 0
