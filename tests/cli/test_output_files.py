"""No command loses or shows a file that it was not asked to."""

import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from sgalang.cli.main import main

FILES = {
    "m.sga": 'import "part.sga"\ndata d from "d.csv"\nquery q = E(X)\n'
    'view other { data d from "later.csv" }\n',
    "part.sga": "param p ~ beta(1, 1)\nnode X ~ bernoulli(p)\n",
    "d.csv": "X\n1\n0\n",
    "later.csv": "X\n1\n1\n",
    "ask.sga": "node X ~ bernoulli(0.5)\nnode Y ~ elicited(X)\n",
    "asked.sga": 'node X ~ bernoulli(0.5)\nnode Y ~ elicited(X) { from: "asked-form.xlsx" }\n',
    "asked-form.xlsx": "an expert's answers",
    "untidy.sga": "param  p=1\n",
    "g.dot": "digraph { X -> Y }",
    "own/report.html": '{% extends "default/report.html" %}',
    "../outside/notes.txt": "the secret word\n",
}
# Each command, and the file that it writes.
WRITERS = [
    ("run m.sga --csv o.csv", "o.csv"),
    ("run m.sga --draws o.csv", "o.csv"),
    ("graph m.sga -o o.dot", "o.dot"),
    ("report m.sga", "m.html"),
    ("elicit ask.sga --force", "ask-form.xlsx"),
    ("import g.dot -o o.sga --force", "o.sga"),
    ("init o.sga --force", "o.sga"),
    ("fmt o.sga", "o.sga"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        path = Path(os.path.normpath(tmp_path / "work" / name))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.chdir(tmp_path / "work")


def sga(call):
    return CliRunner().invoke(main, call.split(), catch_exceptions=False)


def refusal(call):
    def everything():
        return {path: path.read_bytes() for path in Path("..").rglob("*") if path.is_file()}

    before, done = everything(), sga(call)
    assert done.exit_code == 1, done.output
    assert everything() == before
    return done.output


@pytest.mark.parametrize(
    "call",
    [
        "graph m.sga --format dot -o m.sga",
        "graph m.sga --json -o d.csv",
        "graph m.sga --json -o own/../part.sga",
        "graph m.sga --json -o hard.csv",
        "graph m.sga --json -o later.csv",
        "run m.sga --draws new.csv --csv ./d.csv",
        "report m.sga --template own -o own/report.html",
        "elicit asked.sga --force",
        "import g.dot -o g.dot --force",
    ],
)
def test_an_input_is_never_replaced(call):
    os.link("d.csv", "hard.csv")
    assert "own files" in refusal(call)


@pytest.mark.parametrize(("call", "written"), WRITERS)
def test_links_and_read_only_files_are_left(call, written):
    target = Path("../outside/theirs.sga")
    target.write_text(FILES["untidy.sga"])
    Path(written).symlink_to(target)
    assert "is a link" in refusal(call)
    target.replace(written)
    Path(written).chmod(0o444)
    assert "is read-only" in refusal(call)


def test_a_linked_folder_is_followed_only_to_the_models_own():
    Path("out").symlink_to("../outside")
    assert "out is a link" in refusal("graph m.sga -o out/new.dot")
    Path("../outside/there.sga").write_text("node  X ~ bernoulli(0.5)\n")
    assert sga("graph out/there.sga -o out/new.dot").exit_code == 0
    assert sga("fmt out/there.sga").exit_code == 0


def test_two_outputs_are_written_together_or_not_at_all():
    assert "two outputs" in refusal("run m.sga --csv o.csv --draws ./o.csv")
    assert "cannot write absent/o.csv" in refusal("run m.sga --draws o.csv --csv absent/o.csv")


def test_a_replaced_file_keeps_its_mode_and_its_other_names_their_content():
    os.link("../outside/notes.txt", "o.dot")
    Path("o.dot").chmod(0o600)
    assert sga("graph m.sga -o o.dot").exit_code == 0
    assert Path("o.dot").stat().st_mode & 0o777 == 0o600
    assert Path("../outside/notes.txt").read_text() == "the secret word\n"


def test_a_pipe_that_the_shell_opened_is_written_to():
    reading, writing = os.pipe()
    assert sga(f"graph m.sga --format dot -o /dev/fd/{writing}").exit_code == 0
    os.close(writing)
    with open(reading) as pipe:
        assert "digraph" in pipe.read()


@pytest.mark.parametrize("name", ["../outside/notes.txt", "hidden.sga"])
def test_only_models_are_imported(name):
    Path("hidden.sga").symlink_to("../outside/notes.txt")
    Path("m.sga").write_text(f'import "{name}"\n')
    said = refusal("check m.sga")
    assert "a .sga file" in said and "secret" not in said


def test_a_file_checked_out_with_crlf_is_in_the_standard_layout():
    Path("untidy.sga").write_bytes(b"param  p=1\r\nquery q = p\r\n")
    assert sga("fmt untidy.sga").exit_code == 0
    assert Path("untidy.sga").read_bytes().startswith(b"param p = 1\r\n")
    assert sga("fmt --check untidy.sga").exit_code == 0
