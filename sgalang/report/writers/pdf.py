"""LaTeX to PDF, with the user's own pdflatex."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from sgalang.diagnostics import error

_GET_LATEX = (
    "install TeX Live, MacTeX or MiKTeX; on Debian or Ubuntu,\n"
    "`sudo apt install texlive-latex-base texlive-latex-recommended texlive-pictures`.\n"
    "Or write an .html report, and print it to PDF from a browser"
)
_MOST_PASSES = 3


def find_pdflatex() -> str:
    if not (program := shutil.which("pdflatex")):
        raise error("a PDF needs pdflatex, which is not installed", hint=_GET_LATEX)
    return program


def to_pdf(source: str, inputs: Path | None = None) -> bytes:
    """`inputs` is a folder in which LaTeX may find a template's own logos and styles."""
    command = [find_pdflatex(), "-no-shell-escape", "-interaction=batchmode", "-halt-on-error"]
    environment = {**os.environ, "SOURCE_DATE_EPOCH": "0"}
    if inputs:
        environment["TEXINPUTS"] = f"{inputs.resolve()}{os.pathsep}{os.getenv('TEXINPUTS', '')}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "report.tex").write_text(source, encoding="utf-8")
        for _ in range(_MOST_PASSES):
            done = subprocess.run(
                [*command, "./report.tex"],  # not the template of that name among the inputs
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
            written = folder / "report.log"
            log = (written.read_bytes() if written.exists() else done.stderr).decode("latin-1")
            if done.returncode or not (folder / "report.pdf").exists():
                raise _failure(log)
            if "Rerun" not in log:
                break
        return (folder / "report.pdf").read_bytes()


def _failure(log: str) -> Exception:
    complaint = next((line[2:] for line in log.splitlines() if line.startswith("! ")), "no pages")
    hint = _GET_LATEX if "not found" in complaint else "write a .tex report, and run pdflatex on it"
    return error(f"pdflatex stopped: {complaint}", hint=hint)
