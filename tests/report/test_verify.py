import json
import shutil
from pathlib import Path

import pytest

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
