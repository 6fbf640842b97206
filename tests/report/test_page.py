"""What a reader finds on the page."""

import html
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import sgalang

CASES = Path(__file__).parents[1] / "cases"


def read(path):
    """The words that are shown."""
    text = re.sub(r"<(script|style).*?</\1>", "", path.read_text(encoding="utf-8"), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", text.replace("</t", " </t"))).split())


def test_page_one_answers_in_words(microcredit):
    first = read(microcredit).partition("What if")[0]
    assert re.search(r"new district: the mean is 3\d\.\d USD a year, with a 90% interval", first)
    assert "The chance of no effect is 42%" in first
    assert "(about as likely as not)" in first
    assert "What it hinges on Credit leads to investment (support 70%)" in first
    assert "What to check next Credit leads to investment" in first
    assert "42% no effect" in first  # the lump's own label
    assert microcredit.stat().st_size < 1_500_000


def test_the_log_shows_each_arrow_with_and_without(microcredit):
    log = read(microcredit)
    assert "With itincome = 900 + payoff × invest + normal(0, 100)" in log
    assert "Without itincome = 900 + payoff × 0 + normal(0, 100)" in log
    assert "No source is given for 1 of 2 assumptions" in log
    assert 'id="assumption-district.credit-to-invest"' in microcredit.read_text(encoding="utf-8")


def test_a_failed_arrow_reads_its_own_stand_in(report):
    shown = read(
        report("""
        node Z ~ normal(40, 5)
        node Y = 2 * (Z - 40)^2 + normal(0, 1)
        edge Z -> Y support 0.6 else Z = 30 + 5
        population far { edge Z -> Y support 0.5 else Z ~ normal(20, 1) }
        query q in far = E(Y)
        """)
    )
    assert "Without itY = 2 × ((30 + 5) − 40)2 + normal(0, 1)" in shown
    assert "reading Z ∼ normal(20, 1)" in shown


def test_it_is_accessible_and_fits_a_phone(page, microcredit, axe):
    page.goto(microcredit.as_uri())
    page.get_by_text("False", exact=True).first.click()
    page.evaluate(axe)
    for width, scheme in ((1100, "light"), (360, "light"), (1100, "dark")):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(each => each.id)")
    links = page.evaluate("[...document.querySelectorAll('[href^=\"#\"]')].map(each => each.hash)")
    assert len(set(ids)) == len(ids) and {link[1:] for link in links} <= set(ids)


def test_users_text_stays_text(page, report):
    words = "</script><!-- <b id=made>x</b> &amp; {{ 1 + 1 }}"
    text = f"""title "{words}"
    node X "{words}" ~ bernoulli(0.5)
    node Y = X + normal(0, 1)
    edge X -> Y "{words}" support 0.5 {{ because: "{words}" }}
    query q "{words}" = ate(X, Y) {{ unit: "{words}" }}
    decision d "{words}" {{ option a "{words}" = q; option b = 0.1 }}
    """
    page.goto(report(text).as_uri())
    page.wait_for_selector("#panel")
    assert page.title() == page.inner_text("h1") == words
    assert page.inner_text('[data-answer="d"] .answer') == words
    assert page.locator("#made").count() == 0
    with page.expect_download() as saved:
        page.click("#sources a")
    assert Path(saved.value.path()).read_text(encoding="utf-8") == text


def test_rows_of_data_are_not_shown_or_embedded(report, tmp_path):
    rows = "".join(f"0,{at % 3}.5,Person{at}\n" for at in range(9))
    (tmp_path / "rows.csv").write_text(f"X,Y,who\n{rows}1,7.654321,Person\n")
    text = """
    param b ~ normal(0, 5)
    node X ~ bernoulli(0.5)
    node Y ~ normal(b * X, 2)
    data trial from "rows.csv"
    data inline { X=1: 3; X=0: 2 }
    query q = b
    """
    out = report(text, "report.html", "--tolerance", 0.05, "--only", "queries")
    assert not re.search(r"7\.654|Person", out.read_text(encoding="utf-8"))
    assert "rows.csv" in read(out) and not re.search(r"7\.65 |X=1: 3", read(out))


def test_the_same_inputs_give_the_same_bytes(report, tmp_path):
    text = (CASES / "core/populations.sga").read_text(encoding="utf-8")
    first = report(text, "first.html", "--tolerance", "0.01").read_bytes()
    command = [sys.executable, "-m", "sgalang", "report", "model.sga", "--tolerance", "0.01"]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "PYTHONHASHSEED": "7"}, check=True)
    assert (tmp_path / "model.html").read_bytes() == first
    assert tmp_path.name.encode() not in first


@pytest.mark.parametrize(
    ("case", "phrases"),
    [
        ("queries/divisor_of_both_signs", ["the median is", "divisor takes both signs"]),
        ("queries/unstated_counterfactual", ["no single figure", "Bounds"]),
        ("queries/extreme_inside_interval", ["one stated interval held at each"]),
        ("refine/evidence", ["From stated to updated support"]),
        ("refine/value_of_information", ["EVPPI", "EVSI", "Switching values"]),
        ("design/on_or_off_the_line", ["The answer after each finding"]),
        ("graph/identified_in_some_models", ["What it turns on", "Formula", "Why not"]),
        ("sites/countries", ["Rank range", "the row is above the column"]),
        ("sites/two_reviewers", ["What this view changes"]),
    ],
)
def test_each_analysis_has_its_section(sga, tmp_path, case, phrases):
    sga("report", CASES / f"{case}.sga", "-o", tmp_path / "r.html", "--tolerance", 0.05)
    shown = read(tmp_path / "r.html")
    assert [phrase for phrase in phrases if phrase not in shown] == []


def test_a_lump_at_zero_stands_apart_from_a_logarithmic_axis(report):
    shown = read(report("param n ~ 10 to 5000\nassume a support 0.7\nquery q = a * n"))
    assert "q (log scale)" in shown and "30% exactly 0" in shown


def test_the_target_leads_though_the_trial_is_asked_first(report):
    text = """
    param b ~ normal(1, 1)
    population trial
    population target { param b ~ normal(base.b, 1) }
    query there "There" in trial = b
    query here "Here" in target = b
    observe rct = 1 ~ normal(there, 1)
    """
    assert "The answer Here: the mean is" in read(report(text, "r.html", "--only", "queries"))


def test_a_view_shows_its_changes_without_rows_of_data(report):
    text = """
    param p "Share" ~ beta(1, 1) { because: "Flat" }
    node X ~ bernoulli(p)
    data seen { X=1: 3; X=0: 2 }
    query q = p
    view other {
      param p ~ beta(2, 5) { because: "Seldom seen" }
      data seen { X=1: 41; X=0: 2 }
    }
    """
    shown = read(report(text, "r.html", "--tolerance", 0.05))
    assert "Seldom seen param p ~ beta(1, 1) param p ~ beta(2, 5)" in shown
    assert "X=1: 41" not in shown


def test_sections_with_nothing_to_say_are_left_out(report):
    titles = re.findall("<h2>(.*)</h2>", report("node A, B\nedge A -> B").read_text("utf-8"))
    assert titles == [
        "The answer",
        "Causal diagram",
        "Method, accuracy and limits",
        "How to reproduce it",
    ]


def test_a_notebook_shows_the_summary():
    shown = sgalang.loads('assume a support 0.8\nquery q "A < B" = a').run()._repr_html_()
    assert "A &lt; B" in shown and "80%" in shown
    assert "<script" not in shown and "<body" not in shown


def test_templates_can_be_overridden(report, sga, tmp_path):
    (folder := tmp_path / "house").mkdir()
    start = '{% extends "default/report.html" %}\n'
    (folder / "report.html").write_text(start + "{% block footer %}Our footer{% endblock %}")
    out = report("query q = 1", "report.html", "--template", folder)
    assert "Our footer" in read(out)
    assert "partly verified" in sga("verify", out)
    assert "is verified" in sga("verify", out, "--template", folder)
    (folder / "report.html").write_text(start + "{% block footer %}{{ nonsense }}{% endblock %}")
    fault = sga("report", tmp_path / "model.sga", "-o", out, "--template", folder, status=1)
    assert "report.html:2: 'nonsense' is undefined" in fault
    assert "Our footer" in read(out)


def test_wrong_calls_say_what_to_do(sga, monkeypatch):
    assert ".docx, .md, .tex or .pdf" in sga("report", "m.sga", "-o", "m.odt", status=2)
    assert "must end in .tex" in sga("report", "m.sga", "-o", "m.pdf", "--fragment", status=2)
    monkeypatch.setenv("PATH", "")
    assert "install TeX Live" in sga("report", "m.sga", "-o", "m.pdf", status=1)


def test_a_claim_in_each_site_is_stressed_in_the_report(report, tmp_path):
    (tmp_path / "sites.csv").write_text("site,size\nA,1\nB,4\n")
    text = """
    param size = 1
    node X ~ bernoulli(0.5)
    node Y = size * X + normal(0, 1)
    population place "The places" from "sites.csv" { param size ~ normal(row.size, 1) }
    population B from place { param size ~ normal(7, 1) { because: "A later survey" } }
    query works in each place = ate(X, Y) > 0
    """
    shown = report(text).read_text(encoding="utf-8")
    assert "Arrows that were taken as certain" in shown and "A later survey" in shown
