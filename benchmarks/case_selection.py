"""Time table 13.6 of *Integrated Inferences*, and the grid of its section 13.3.2.

Each is timed in a new process, after the imports, so that no cache holds any of its work.
"""

from __future__ import annotations

import importlib
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import sgalang

ROOT = Path(__file__).parent.parent
TABLE = [ROOT / "tests" / "cases" / "design" / "on_or_off_the_line.sga"]
GRID = [
    ROOT / "examples" / "case_selection" / f"{diagram}{restriction}.sga"
    for diagram in ("chain", "confounded", "moderator", "two_path")
    for restriction in ("", "_monotonic")
]
REPEATS = 3


def seconds_for(paths: list[Path], only: list[str] | None) -> float:
    for module in ("scipy.special", "sgalang.run", "sgalang.planning.appraisal"):
        importlib.import_module(module)
    sgalang.loads("query warm = 1")  # builds the parser's table
    start = time.process_time()
    for path in paths:
        assert sgalang.load(path).run(only=only, jobs=1).plans
    return time.process_time() - start


def cold(paths: list[Path], only: list[str] | None) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(seconds_for, paths, only).result()


def measure() -> list[dict[str, Any]]:
    return [
        {
            "work": "every finding of three case-selection strategies (table 13.6), from the file",
            "peer": "CausalQueries",
            "ours_seconds": min(cold(TABLE, ["plans"]) for _ in range(REPEATS)),
            "peer_seconds": 16.0,
            "target": 100,
            "quoted": True,
        }
    ]


if __name__ == "__main__":
    for row in measure():
        own, other = row["ours_seconds"], row["peer_seconds"]
        print(f"{row['work']}: {own:.3f} s; {row['peer']} {other:.0f} s (quoted)")
        print(f"{other / own:.0f} times as fast (target {row['target']})")
    print(f"the grid of section 13.3.2, with all that `sga run` does: {cold(GRID, None):.1f} s")
