"""`sga diff`, on files and on a git repository."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from sgalang.cli.main import main

OLD = """
param a "Size" = 2 { because: "a guess"; source: "none" }
assume lit support 0.5
query q = a * lit
query holds = lit
decision d { option go = q - 1.5; option stay = 0 }
"""
MODEL = 'import "../common.sga"\nnode Y ~ types()\ndata seen from "y.csv"\nquery q = size * E(Y)\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def sga(*arguments, status=0):
    done = CliRunner().invoke(main, ["diff", *arguments], catch_exceptions=False)
    assert done.exit_code == status, done.stderr
    return done.stderr if status else done.stdout


def diff(old, new, *options):
    Path("old.sga").write_text(old)
    Path("new.sga").write_text(new)
    return sga("old.sga", "new.sga", *options)


def found(old, new):
    return json.loads(diff(old, new, "--json"))


def parts(result, query="q"):
    return {part["name"]: part["amount"] for part in result["queries"][query]["split"]["parts"]}


def git(*arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.check_output(command, text=True)


@pytest.fixture
def repository():
    git("init", "-q")
    Path("study").mkdir()
    for path, text in {
        "study/m.sga": MODEL,
        "common.sga": "param size = 10\n",
        "study/y.csv": "Y\n1\n0\n",
    }.items():
        Path(path).write_text(text)
    git("add", ".")
    git("commit", "-qm", "First")


def test_layout_and_order_are_no_change():
    shuffled = """
    decision d { option stay = 0
      option go = (q) - 1.50 }  # a comment
    query holds = lit
    query q = a*lit
    assume lit support 50%
    param a "Size" = 2 { source: "none"; because: "a guess" }
    """
    assert found(OLD, shuffled)["changes"] == []
    assert "Nothing has changed" in diff(OLD, shuffled)
    nodes = "node A, B, C\n"
    assert found(nodes + "edge A -> B -> C", nodes + "edge B -> C\nedge A -> B")["changes"] == []


def test_changes_share_the_move_and_flips_are_named():
    result = found(OLD, OLD.replace("= 2", "= 2.5").replace("0.5\n", "0.8\n"))
    assert parts(result) == pytest.approx({"a": 0.5 * 0.65, "lit": 0.3 * 2.25})
    assert parts(result, "holds") == pytest.approx({"lit": 0.3})
    assert result["queries"]["holds"]["flipped"]
    verdict = result["decisions"]["d"]
    assert (verdict["before"], verdict["after"], verdict["decisive"]) == ("stay", "go", ["lit"])


def test_rewording_is_listed_and_moves_nothing():
    text = diff(OLD, OLD.replace("a guess", "a survey"))
    assert "a: reworded" in text and "no query moves" in text


def test_a_new_name_counts_with_whatever_uses_it():
    new = (
        OLD.replace("= 2", "= 2 * k").replace("0.5\n", "0.5 * k\n")
        + "param k = 1.5\nquery more = k"
    )
    result = found(OLD, new)
    assert parts(result) == pytest.approx({"a": 0.625, "lit": 0.625})
    assert result["queries"]["more"]["before"] is None
    assert parts(found(new, OLD)) == pytest.approx({"a": -0.625, "lit": -0.625})


def test_an_edge_and_the_equation_that_it_needs_share_a_part():
    old = "node X = 1\nnode Z = 3\nparam c = 0\nnode Y = X + c\n"
    old += "query q in p = E(Y)\npopulation p { %s }"
    result = found(old % "", old % "node Y = X + Z + c; edge Z -> Y support 0.5; param c = 1")
    assert parts(result) == pytest.approx({"p.Y and p.Z->Y": 1.5, "p.c": 1})


def test_a_changed_row_of_sites_can_flip_the_first_rank():
    text = 'population s from "%s.csv" { param r = row.r }\nquery q in each s = r\nrank o = q'
    Path("1.csv").write_text("site,r\nA,2\nB,1\nC,0\n")
    Path("2.csv").write_text("site,r\nA,2\nB,3\n")
    result = found(text % 1, text % 2)
    assert (result["ranks"]["o"]["after"], result["ranks"]["o"]["decisive"]) == ("q.B", ["s"])
    assert result["queries"]["q.C"]["after"] is None


def test_an_interval_that_becomes_a_distribution_loses_its_bounds():
    shift = found("param b in [0, 1]\nquery q = b", "param b ~ uniform(0, 1)\nquery q = b")
    assert [shift["queries"]["q"][side]["bounds"] for side in ("before", "after")] == [[0, 1], None]


def test_a_table_that_several_nodes_read_is_one_change():
    text = 'node A ~ elicited() { from: "a.csv" }\nnode B ~ elicited() { from: "a.csv" }\n'
    for side, chance in (("old", 0.2), ("new", 0.6)):
        Path(side).mkdir()
        Path(side, "m.sga").write_text(text + "query q = E(A) + E(B)")
        rows = f"E,A,,{chance},10\nE,B,,{chance},10\n"
        Path(side, "a.csv").write_text("expert,node,given,probability,certainty\n" + rows)
    assert parts(json.loads(sga("old/m.sga", "new/m.sga", "--json"))) == pytest.approx(
        {"a.csv": 0.8}
    )


def test_markdown_keeps_text_as_text():
    unit = '{ unit: "a|b <img> [x](y) @all #1"; because: "````" }'
    text = diff("query q = 1", f"query q = 2 {unit}", "--markdown")
    [row] = [line for line in text.splitlines() if line.startswith("| q")]
    assert len(re.findall(r"(?<!\\)\|", row)) == 5
    assert not re.search(r"(?<!\\)[<\[]|@all|#1", row)
    assert text.count("`````") == 2


def test_a_revision_has_its_own_imports_and_data(repository, monkeypatch):
    Path("common.sga").write_text("param size = 20\n")
    Path("study/y.csv").write_text("Y\n1\n1\n")
    git("commit", "-qam", "Second")
    wanted = pytest.approx({"size": 10 * 0.625, "y.csv": 0.25 * 15})
    assert parts(json.loads(sga("HEAD~1", "study/m.sga", "--json"))) == wanted
    monkeypatch.chdir("study")
    assert parts(json.loads(sga("HEAD~1:m.sga", "HEAD:study/m.sga", "--json"))) == wanted


def test_data_kept_out_of_git_is_read_from_disk_and_that_is_said(repository):
    git("rm", "-q", "--cached", "study/y.csv")
    git("commit", "-qm", "Second")
    assert "`HEAD` has no such file" in sga("HEAD:study/m.sga", "study/m.sga", status=1)
    Path(".gitignore").write_text("*.csv\n")
    assert "study/y.csv is read as it is now" in sga("HEAD:study/m.sga", "study/m.sga")


def test_wrong_calls(repository):
    assert "no revision `nowhere`" in sga("nowhere:study/m.sga", "study/m.sga", status=1)
    assert "cannot read absent.sga" in sga("absent.sga", "study/m.sga", status=1)
    assert "OLD and NEW" in sga("study/m.sga", status=2)
    Path("common.sga").write_text('import "../outside.sga"')
    git("commit", "-qam", "Second")
    assert "outside the repository" in sga("HEAD:common.sga", "HEAD~1:common.sga", status=1)


def test_the_git_driver_as_the_manual_sets_it_up(repository):
    manual = (Path(__file__).parents[2] / "docs/comparing.md").read_text()
    subprocess.run(re.search(r"```sh\n(echo .*?)```", manual, re.S)[1], shell=True, check=True)
    Path("study/m.sga").write_text(MODEL.replace("size *", "3 * size *"))
    Path("broken.sga").write_text("query q = \n")
    git("add", "broken.sga")
    text = git("diff", "HEAD")
    assert "q       5 (" in text and "  15 (" in text and "common.sga is read as it is now" in text
    assert "+query q = " in text


def test_a_model_at_the_root_of_the_repository_reads_its_table(repository):
    Path("m.sga").write_text(
        'param p ~ beta(1, 1)\nnode Y ~ bernoulli(p)\nquery q = p\ndata d from "d.csv"'
    )
    Path("d.csv").write_text("Y\n1\n0\n")
    git("add", ".")
    git("commit", "-qm", "Second")
    Path("d.csv").write_text("Y\n1\n0\n1\n")
    assert parts(json.loads(sga("HEAD", "m.sga", "--json"))) == pytest.approx({"d.csv": 0.1})
