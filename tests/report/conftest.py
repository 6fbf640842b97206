import os
import shutil
import subprocess
from pathlib import Path

import pytest
from browser import chromium, page  # noqa: F401
from click.testing import CliRunner

from sgalang.cli.main import main

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def sga():
    def call(*words, status=0):
        done = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    return call


@pytest.fixture
def report(sga, tmp_path):
    """Writes the report on some text, and gives its path."""

    def write(text, out="report.html", *options):
        (tmp_path / "model.sga").write_text(text, encoding="utf-8")
        sga("report", tmp_path / "model.sga", "-o", tmp_path / out, "--jobs", 1, *options)
        return tmp_path / out

    return write


@pytest.fixture(scope="session")
def microcredit(sga, tmp_path_factory):
    out = tmp_path_factory.mktemp("microcredit") / "report.html"
    sga("report", ROOT / "examples/microcredit.sga", "-o", out, "--jobs", 1)
    return out


def _needs(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")


@pytest.fixture
def pdf_text():
    _needs(shutil.which("pdflatex") and shutil.which("pdftotext"), "pdflatex and pdftotext on PATH")

    def read(path):
        text = subprocess.run(["pdftotext", path, "-"], capture_output=True, check=True).stdout
        return " ".join(text.decode().split())

    return read


@pytest.fixture
def axe():
    script = ROOT / "node_modules/axe-core/axe.min.js"
    _needs(script.exists(), "axe-core: npm install --no-save --no-package-lock axe-core")
    return script.read_text(encoding="utf-8")
