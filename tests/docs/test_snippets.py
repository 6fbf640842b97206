"""Runs the snippets in the manual, page by page, as a reader would.

A page's `sga` blocks add up to `model.sga`, on top of what `context/PAGE.sga` takes for granted.
Its `sh` and `python` blocks run beside that file, a copy of the examples, and a git history.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import sgalang
from sgalang.cli.main import main
from sgalang.compile.views import overlaid
from sgalang.syntax.printer import format_declaration
from sgalang.syntax.program import program_from_text

ROOT = Path(__file__).parents[2]
CONTEXT = Path(__file__).parent / "context"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Output, formulas, and settings of other programs.
NOT_OURS = {"text", "yaml", "lua", "latex", "html"}


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def parsed(text):
    program = program_from_text(text)
    assert not program.diagnostics, str(sgalang.SgaError(*program.diagnostics))
    return program.declarations


def shell(line):
    """`sga` alone is called in this process, which saves starting Python each time."""
    words = shlex.split(line, comments=True)
    if words[0] == "sga" and not {"|", "&&", ">>"} & set(words):
        done = CliRunner().invoke(main, words[1:], catch_exceptions=False)
        assert done.exit_code == 0, f"{line}\n{done.output}"
        return
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        ["bash", "-eo", "pipefail", "-c", line], check=True, env={**os.environ, "PATH": path}
    )


def commit():
    for name in ("old.sga", "new.sga"):
        shutil.copy("model.sga", name)
    git = "git -c user.name=Test -c user.email=test@example.org -c commit.gpgsign=false"
    shell(
        f"git init -q && git add -A && {git} commit -qm One && "
        f"{git} commit -qm Two --allow-empty && git tag v1"
    )


def needs(line):
    return {program for word, program in ((".pdf", "pdflatex"), ("jq ", "jq")) if word in line}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(CONTEXT, tmp_path / "work"))
    shutil.copytree(ROOT / "examples", "examples")
    for name in ("microcredit.sga", "model.sga"):
        shutil.copy(ROOT / "examples/volunteers.sga", name)
    context, found = CONTEXT / f"{page.stem}.sga", blocks(page)
    declarations = parsed(context.read_text()) if context.exists() else ()
    # A file that a page shows may be named before it is shown.
    for kind, text in found:
        if kind == "csv":
            for name, expert in (("answers-a.csv", "Expert A"), ("answers-b.csv", "Expert B")):
                Path(name).write_text(text.replace("Expert A", expert))
    for kind, text in found:
        assert kind in {"sga", "sh", "python", "csv", *NOT_OURS}, f"say what this is:\n{text}"
        if kind == "sga":
            afresh = page.stem == "from_other_tools"
            declarations = overlaid(() if afresh else declarations, parsed(text))
            Path("model.sga").write_text(
                "\n".join(map(format_declaration, declarations)), encoding="utf-8"
            )
        elif kind == "python":
            exec(text, {"sgalang": sgalang})
        for line in text.splitlines() if kind == "sh" else ():
            if re.search(r"\bgit\b|HEAD|old\.sga", line) and not Path(".git").exists():
                commit()
            lacking = not os.environ.get("CI") and not all(map(shutil.which, needs(line)))
            if "--watch" not in line and not lacking:
                shell(line)
    if any(kind == "sga" for kind, _ in found):
        for view in (None, *sgalang.load("model.sga").views):
            sgalang.load("model.sga").run(tolerance=0.05, view=view)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
