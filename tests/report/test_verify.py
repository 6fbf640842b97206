import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sgalang.report.record import digest, extracted

STORED = Path(__file__).parent / "format_1.tex"
COMMON = "param p ~ beta(1, 1)\nassume a support 0.5\nnode X ~ bernoulli(p)"
MODEL = """\ufeffimport "parts/common.sga"\r
data trial from "data/rows.csv"\r
query q = p * a + 1\r
view doubt { assume a support 0.25 }\r
"""


@pytest.fixture
def made(sga, tmp_path):
    """Writes a report, and gives it in a reviewer's folder that has the data but no sources."""

    def make(name, *options):
        for path, text in {
            "author/model.sga": MODEL,
            "author/parts/common.sga": COMMON,
            "author/data/rows.csv": "X\n1\n1\n0\n0\n",
            "reviewer/elsewhere/rows.csv": "X\n1\n1\n0\n0\n",
        }.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(text.encode())
        out = tmp_path / "reviewer" / name
        sga("report", tmp_path / "author/model.sga", "-o", out, "--tolerance", 0.05, *options)
        shutil.rmtree(tmp_path / "author")
        return out

    return make


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


@pytest.mark.parametrize(
    "arguments", [("r.html", "--seed", 3), ("r.tex", "--view", "doubt", "--fix", "p=0.3")]
)
def test_a_report_verifies_and_nothing_is_written(sga, made, tmp_path, arguments):
    out = made(*arguments)
    out.write_bytes(out.read_bytes().replace(b"\n", b"\r\n"))  # as mail or git may leave it
    before = sorted(tmp_path.rglob("*"))
    assert "is verified" in sga("verify", out)
    assert sorted(tmp_path.rglob("*")) == before


def test_edits_are_found_wherever_they_are(sga, made):
    out = made("r.html")
    written = out.read_bytes()

    def after(old, new):
        out.write_bytes(written)
        edit(out, old, new)
        return json.loads(sga("verify", out, "--json", status=1))

    found = after('"q.mean">1.25', '"q.mean">1.75')
    assert not found["embedded"] and "1.75" in found["shown"][0] and "1.25" in found["shown"][0]
    found = after('"stated":0.5', '"stated":0.9')
    assert found["embedded"] == ["assumptions.a.stated: the report has 0.9; recomputed, it is 0.5"]
    found = after("assume a support 0.5\\n", "assume a support 0.6\\n")
    assert any(line.startswith("queries.q.mean") for line in found["embedded"])


def test_data_is_found_by_hash_and_only_where_allowed(sga, made, tmp_path):
    out = made("r.html")
    rows = shutil.move(out.parent / "elsewhere/rows.csv", tmp_path / "rows.csv")
    (out.parent / "rows.csv").symlink_to(rows)
    assert "cannot find data/rows.csv" in sga("verify", out, status=1)
    assert "is verified" in sga("verify", out, "--data", tmp_path)
    (out.parent / "elsewhere/rows.csv").write_text("X\n1\n")
    assert "its SHA-256 differs" in sga("verify", out, status=1)


def test_format_1_still_opens(sga, tmp_path):
    assert "partly verified" in sga("verify", STORED)
    copy = Path(shutil.copy(STORED, tmp_path))
    edit(copy, r"\storedWorksChance{70\%}", r"\storedWorksChance{90\%}")
    said = sga("verify", copy, status=1)
    assert "works.chance: the report shows 90" in said and "has been edited" in said


def test_what_cannot_be_verified_says_why(sga, tmp_path):
    copy = Path(shutil.copy(STORED, tmp_path))
    edit(copy, '{"format":1', '{"format":99')
    assert "upgrade sgalang" in sga("verify", copy, status=1)
    edit(copy, '{"format":99', '{"format"')
    assert "is damaged" in sga("verify", copy, status=1)
    copy.write_bytes(b"%PDF-1.5\n\xff")
    assert "holds no record" in sga("verify", copy, status=1)
    assert "cannot read" in sga("verify", tmp_path / "none.html", status=1)


def resealed(path):
    text = path.read_text(encoding="utf-8")
    record, page = extracted(text, path.name)
    path.write_text(text.replace(record.seal, digest(page)), encoding="utf-8")


@pytest.mark.parametrize(
    "forged",
    [
        ">99%<",
        ' data-figure="q.chance">100%<',
        ' data-figure="q.chance">nearly all<',
        ' data-figure="q.chance">&gt;50%<',
    ],
)
def test_a_forged_headline_fails_even_with_a_new_seal(sga, report, forged):
    out = report("assume a support 0.84\nquery q = a")
    edit(out, '"custom":false', '"custom":true')
    assert "partly verified" in sga("verify", out)
    text, count = re.subn(' data-figure="q.chance">84%<', forged, out.read_text(encoding="utf-8"))
    assert count
    out.write_text(text, encoding="utf-8")
    resealed(out)
    assert "q.chance" in sga("verify", out, status=1)


def test_a_records_escape_codes_do_not_reach_the_terminal(sga, report):
    out = report("param x ~ 1 to 2\nquery q = x")
    edit(out, '"numpy":"', '"numpy":"\\u001b]0;title\\u0007')
    assert "\x1b" not in sga("verify", out)
    edit(out, '"files":{', '"files":{"\\u001b]0;title\\u0007.csv":"0",')
    assert "\x1b" not in sga("verify", out, status=1)


def test_git_may_change_the_line_ends_of_data(sga, made):
    out = made("r.html")
    (out.parent / "elsewhere/rows.csv").write_bytes(b"X\r\n1\r\n1\r\n0\r\n0\r\n")
    assert "is verified" in sga("verify", out)


def test_a_hierarchy_verifies_where_the_processor_rounds_otherwise(sga, report):
    trials = [(5, 40), (9, 35), (2, 50), (14, 45), (7, 30)]
    text = "param mu ~ normal(0, 2)\nparam tau ~ exponential(1)\nquery q = tau\n"
    for at, (cured, size) in enumerate(trials):
        text += f"param t{at} ~ normal(mu, tau)\n"
        text += f"observe o{at} = {cured} ~ binomial({size}, logistic(t{at}))\n"
    out = report(text, "report.html", "--only", "queries", "--tolerance", 0.03)
    plain = {**os.environ, "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"}
    code = "from sgalang.cli.main import as_process; as_process()"
    done = subprocess.run(
        [sys.executable, "-c", code, "verify", out], env=plain, capture_output=True
    )
    assert done.returncode == 0, done.stdout


def test_a_source_from_outside_the_folder_is_announced(sga, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "shared.sga").write_text("param x ~ 1 to 2")
    (tmp_path / "in/m.sga").write_text('import "../shared.sga"\nquery q = x')
    assert "outside the model's folder: `../shared.sga`" in sga("report", tmp_path / "in/m.sga")
    assert "from outside the model" in (tmp_path / "in/m.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("form", ["html", "tex"])
def test_a_released_report_whose_figures_now_show_their_errors(sga, form):
    assert "partly verified" in sga("verify", Path(__file__).parent / f"format_1_sampled.{form}")
