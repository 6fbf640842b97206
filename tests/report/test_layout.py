"""Reports in a browser, on a desktop and a phone. With EXAMPLES=all, every example is read."""

import math
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest

import sgalang

ROOT = Path(__file__).parents[2] / "examples"
EVERY = sorted(each for each in ROOT.rglob("*.sga") if each.stem != "strategies")
QUICK = ("nutrition", "lipids", "bcg", "alley_gating", "job_training", "lasting_benefits")
EXAMPLES = [each for each in EVERY if os.environ.get("EXAMPLES") or each.stem in QUICK]
FAULTS = (Path(__file__).parent / "layout.js").read_text(encoding="utf-8")
LONG = "The household that took part in the programme has reached step number {} of the chain"
SLIDE = """([row, percent]) => {
  const slider = row.querySelector("input");
  slider.value = percent;
  slider.dispatchEvent(new Event("input"));
  return [...document.querySelectorAll("[data-answer]")].map((cell) => Number(cell.dataset.value));
}"""


def assert_legible(tab, path):
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto(path.as_uri())
    assert tab.evaluate(FAULTS) == []
    assert tab.locator(".lead, .tiles").last.bounding_box()["y"] < 740
    tab.set_viewport_size({"width": 390, "height": 800})
    assert tab.evaluate(FAULTS) == []


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda each: each.stem)
def test_an_example_is_legible_and_its_sliders_start_from_its_answers(page, sga, tmp_path, example):
    shutil.copytree(example.parent, tmp_path, dirs_exist_ok=True)
    sga("report", example, "-o", tmp_path / "r.html", "--jobs", 1, "--tolerance", 0.01)
    assert_legible(page, tmp_path / "r.html")
    if not page.locator(".support").count():
        return
    page.wait_for_selector("#panel")
    answers = page.evaluate(
        "JSON.parse(document.getElementById('sga-record').text).results.queries"
    )
    names = [cell.get_attribute("data-answer") for cell in page.locator("[data-answer]").all()]
    for row in page.locator(".support").element_handles():
        start = int(row.query_selector("input").input_value())
        near, back = (page.evaluate(SLIDE, [row, at]) for at in (start - 1, start))
        for name, moved, restored in zip(names, near, back, strict=True):
            if (answer := answers.get(name)) and answer["sd"]:
                assert restored == pytest.approx(answer["mean"])
                assert abs(moved - restored) < 0.1 * answer["sd"]
        far = page.evaluate(SLIDE, [row, start - 15 if start > 50 else start + 15])
        view = page.locator("#view").text_content()
        page.evaluate(SLIDE, [row, start])
        (tmp_path / "pasted.sga").write_text(f"{example.read_text('utf-8')}\n{view}", "utf-8")
        pasted = sgalang.load(tmp_path / "pasted.sga")
        due = pasted.run(view="what_if", only=["queries"], jobs=1, tolerance=0.01).queries
        for name, moved in zip(names, far, strict=True):
            if name in due and due[name].has_mean and not math.isnan(moved):
                assert moved == pytest.approx(due[name].mean, abs=0.07 * due[name].sd + 1e-9), view


def test_a_large_model_with_long_labels(page, report):
    lines = ["node n0 ~ bernoulli(0.5)", "query q = ate(n0, n24)"]
    for at in range(1, 25):
        parent = f"n{(at - 1) // 2}"
        lines.append(f'node n{at} "{LONG.format(at)}" = 0.9 * {parent} + normal(0, 1)')
        lines += [f"edge {parent} -> n{at} support 0.{60 + at}"] * (at in (2, 5, 11, 24))
    assert_legible(page, report("\n".join(lines), "r.html", "--tolerance", 0.01))
    diagram = page.locator("#causal-diagram svg")
    page.get_by_text("Show all").click()
    assert diagram.bounding_box()["width"] < 390


def test_saving_a_model_keeps_its_folders(page, report, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/é.sga").write_text("param x = 3")
    page.goto(report('import "parts/é.sga"\nquery q = x').as_uri())
    with page.expect_download() as saved:
        page.click("#sources a")
    zipfile.ZipFile(saved.value.path()).extractall(tmp_path / "saved")
    assert sgalang.load(tmp_path / "saved/model.sga").run().queries["q"].mean == 3


def test_page_one_leads_with_the_target_and_the_chance_of_harm(report):
    text = """
    param gain ~ normal(1, 1)
    node old ~ bernoulli(0.2)
    node X ~ bernoulli(0.5)
    node Y ~ normal(gain * X * (1 + old), 1)
    population city { node old ~ bernoulli(0.6) }
    data trial in base { X=0, Y=0.1: 1; X=1, Y=1.2: 1; measured: X, Y }
    data census in city { old=1: 6; old=0: 4 }
    query there "There" in base = ate(X, Y)
    query here "Here" in city = ate(X, Y)
    """
    said = re.sub("<.*?>", "", report(text, "r.md", "--tolerance", 0.02).read_text("utf-8"))
    assert re.search(r"The answer\s+Here: .* The chance that it is below 0 is [\d.]+%", said)
