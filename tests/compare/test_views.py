"""Views beside the file as it stands."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import sgalang

TEXT = """
assume delivered support 0.8
param size ~ normal(10, 2)
param cost in [5, 7]
def cost(x) = x
query gain = size * delivered - cost(cost)
query pays = gain > 0
query aside = size
observe trial = 12 ~ normal(size, 2)
decision d { option adopt = gain; option reject = 0 }
view sceptic "A sceptic" { assume delivered support 0.4; param cost in [5, 8] }
view thrifty { param cost = 5 }
"""
EXAMPLES = Path(__file__).parents[2] / "examples"


def views(text=TEXT, **settings):
    return sgalang.loads(text).run(**{"only": ["queries", "decisions"], **settings}).views


def test_a_view_is_the_run_that_its_option_gives():
    found = views()["sceptic"]
    alone = sgalang.loads(TEXT).run(view="sceptic", only=["queries"])
    assert alone.views == {}
    for name, answer in alone.queries.items():
        after = found.queries[name].after
        assert (after.value, after.low, after.bounds) == (
            answer.mean,
            answer.quantiles["0.05"],
            answer.bounds,
        )


def test_the_declaration_that_flips_a_decision_is_named():
    found = views()
    sceptic, verdict = found["sceptic"], found["sceptic"].decisions["d"]
    assert (verdict.before, verdict.after, verdict.decisive) == ("adopt", "reject", ["delivered"])
    parts = {part.name: part.amount for part in sceptic.queries["gain"].split.parts}
    assert parts == pytest.approx({"delivered": -0.4 * 11, "cost": -0.5})
    assert sceptic.queries["pays"].flipped and sceptic.queries["aside"].split is None
    assert not found["thrifty"].decisions["d"].flipped


def test_a_cautious_decision_is_judged_by_its_worst_part():
    text = """
    assume a support 0.99
    decision d { option bold = 10*a - 2; option safe = 1; worst: 10% }
    view v { assume a support 0.9 }
    """
    verdict = views(text)["v"].decisions["d"]
    assert (verdict.before, verdict.after) == ("bold", "safe")
    assert (verdict.split.start, verdict.split.end) == pytest.approx((-6, 3))


def test_options_of_the_run_apply_to_each_view():
    found = views(fix={"delivered": True}, without=["trial"])["sceptic"].queries["gain"]
    assert (found.before.value, found.after.value) == pytest.approx((4, 3.5))
    assert views(only=["queries"])["sceptic"].decisions == {}
    assert views(only=["decisions"])["sceptic"].queries == {}
    assert views(only=["identify"]) == {}


def test_a_view_that_rules_out_what_is_fixed_says_so():
    text = TEXT + "view never { assume delivered support 0 }"
    assert "cannot be run" in views(text, fix={"delivered": True})["never"].cautions[0]


def test_a_fault_in_a_view_is_an_error_at_its_place():
    with pytest.raises(sgalang.SgaError, match=r"<text>:13:.*`typo` is not declared"):
        views(TEXT + "view v { param cost = typo }")


def test_a_file_that_only_a_view_reads_is_hashed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("more.csv").write_text("Y\n1\n1\n")
    text = 'node Y ~ types()\nquery q = E(Y)\nview v { data more from "more.csv" }'
    result = sgalang.loads(text).run(only=["queries"])
    assert "more.csv" in result.provenance.files
    assert result.views["v"].queries["q"].after.value == pytest.approx(0.75)


def test_the_nutrition_example():
    result = sgalang.load(EXAMPLES / "nutrition.sga").run(only=["queries", "decisions"])
    assert [view.decisions["launch"].after for view in result.views.values()] == ["adopt", "reject"]
    assert {part.name for part in result.gaps[0].split.parts} == {"knows->buys", "knows->serves"}


def test_the_deworming_example_gives_the_same_bytes_for_any_jobs_and_hash_seed():
    command = [sys.executable, "-m", "sgalang", "run", EXAMPLES / "deworming/deworming.sga"]
    command += ["--json", "--only", "queries", "--tolerance", "0.01", "--jobs"]
    one, two = (
        subprocess.check_output([*command, n], env=os.environ | {"PYTHONHASHSEED": n}) for n in "12"
    )
    assert one == two
    result = json.loads(one)
    assert result["rankings"]["order"]["order"][0]["label"] == "DR Congo"
    assert result["ranks"]["order"]["value.Kenya"]["rank"] == 1
    assert set(result["ranks"]["order"]["value.Kenya"]) == {"rank", "chance_best", "rank_interval"}


def test_a_view_shows_what_it_does_to_identification():
    text = """
    node X, Y
    assume clean support 0.2
    edge X -> Y
    edge X <-> Y support if clean then 0 else 1
    identify a = ate(X, Y)
    view hopeful { assume clean support 0.9 }
    """
    assert not sgalang.loads(text).warnings
    shift = views(text, only=None)["hopeful"].identify["a"]
    assert (shift.before.identified, shift.after.identified) == pytest.approx((0.2, 0.9))
