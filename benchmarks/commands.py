"""Whole processes: start-up beside `import scipy.stats`, and each command at two sizes."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import families
import numpy as np
from timing import row

ROOT = Path(__file__).parent.parent
SMALL = ROOT / "tests" / "cases" / "core" / "two_models.sga"
# An installed package has its bytecode.
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}


def python(*arguments: Any) -> tuple[float, float]:
    """CPU seconds, and peak memory in MB."""
    command = [sys.executable, Path(__file__).with_name("launch.py"), *map(str, arguments)]
    seconds, memory = subprocess.check_output(command, env=ENVIRONMENT).split()
    return float(seconds), float(memory)


def beside_an_import(*arguments: Any) -> tuple[float, float]:
    """The least seconds of three, and of `import scipy.stats`. They take turns, as speed drifts."""
    pairs = [(python(*arguments)[0], python("-c", "import scipy.stats")[0]) for _ in range(3)]
    ours, theirs = map(min, zip(*pairs, strict=True))
    return ours, theirs


def measure() -> list[dict[str, Any]]:
    def seconds(*arguments: Any) -> float:
        return statistics.median(python(*arguments)[0] for _ in range(7))

    theirs, rows = seconds("-c", "import scipy.stats"), []
    for command, most in (("check", 0.6), ("run", 1.5)):
        ours = seconds("-m", "sgalang", command, SMALL)
        rows.append(
            row(f"`sga {command}` on a small file", "`import scipy.stats`", ours, theirs, 1 / most)
        )
    return rows


def growth() -> list[tuple[str, float, float]]:
    """Each command, with its seconds and MB."""
    with tempfile.TemporaryDirectory() as name:
        folder, found = Path(name), []

        def run(title: str, text: str, *commands: str) -> None:
            (folder / "old.sga").write_text(text.replace("support 0.9", "support 0.8", 2))
            (folder / "m.sga").write_text(text)
            for command in commands:
                word, *rest = command.split()
                files = [folder / "old.sga"] * (word == "diff") + [folder / "m.sga"]
                rest += ["-o", folder / "out.html"] * (word == "report")
                found.append(
                    (f"`{command}`, {title}", *python("-m", "sgalang", word, *files, *rest))
                )

        for size in (20, 200):
            title, text = (
                f"{size} nodes, {size // 4} uncertain arrows",
                families.large(size, size // 4),
            )
            run(title, text, "check", "run", "models", "stress", "diff", "report")
        for kind, curve in (("linear", "{}"), ("nonlinear", "3 * tanh(({}) / 3)")):
            text = families.large(2000, 500, curve).replace("query works", "# ")
            run(f"2,000 {kind} nodes, 500 uncertain arrows", text, "check", "run --only queries")
        for count in (20, 200):
            rows = (f"S{at},{0.1 + at / 1000},{0.5 + at / 1000}" for at in range(count))
            (folder / "sites.csv").write_text("\n".join(["site,low,high", *rows]))
            sites = 'population site from "sites.csv" { param reach ~ beta(row.low to row.high) }'
            text = (
                "param gain ~ 1 to 4\n"
                f"{sites}\n"
                "query value in each site = gain * reach\n"
                "rank order = value"
            )
            run(f"{count} sites", text, "run", "report")
        for count in (100_000, 1_000_000):
            cells = np.random.default_rng(0).integers(0, 2, (count, 2))
            np.savetxt(folder / "rows.csv", cells, "%d", ",", header="X,Y", comments="")
            text = (
                'node X ~ types()\nnode Y ~ types(X)\ndata d from "rows.csv"\nquery q = ate(X, Y)'
            )
            run(f"{count:,} rows of data", text, "run")
        np.savetxt(
            folder / "rows.csv",
            families.trial_rows(1_000_000, 200),
            "%d",
            ",",
            header="school,X,Y",
            comments="",
        )
        run("1,000,000 rows in 200 sites", families.MULTI_SITE, "check", "run --only queries")
        run("six parents, 2,000 cases", families.many_parents(6, 2000), "run")
        run("chain of twelve, 2,000 cases", families.chain_of_types(12, 2000), "run")
        examples = ROOT / "examples"
        for command, file, *rest in (
            ("report", "microcredit.sga", "-o", folder / "out.html"),
            ("run", "../tests/cases/core/welfare.sga"),
            ("run", "nutrition.sga"),
            ("run", "deworming/deworming.sga"),
            ("run", "elicitation/theory_of_change.sga"),
            ("elicit", "elicitation/theory_of_change.sga", "-o", folder),
        ):
            found.append(
                (
                    f"`{command}`, `{Path(file).name}`",
                    *python("-m", "sgalang", command, examples / file, *rest),
                )
            )
        grid = [
            python("-m", "sgalang", "run", examples / "case_selection" / f"{diagram}{kind}.sga")
            for diagram in ("chain", "confounded", "moderator", "two_path")
            for kind in ("", "_monotonic")
        ]
        seconds, memory = zip(*grid, strict=True)
        found.append(("`run`, all eight files of `case_selection`", sum(seconds), max(memory)))
    return found
