"""Time table 13.6 of *Integrated Inferences*.

It is timed in a new process, after the imports, so that no cache holds any of its work.
"""

from __future__ import annotations

import importlib
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from timing import row

import sgalang

ROOT = Path(__file__).parent.parent
TABLE = ROOT / "tests" / "cases" / "design" / "on_or_off_the_line.sga"
REPEATS = 3


def seconds_for_the_table() -> float:
    for module in ("scipy.special", "sgalang.run", "sgalang.planning.appraisal"):
        importlib.import_module(module)
    sgalang.loads("query warm = 1")  # builds the parser's table
    start = time.process_time()
    assert sgalang.load(TABLE).run(only=["plans"], jobs=1).plans
    return time.process_time() - start


def cold() -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(seconds_for_the_table).result()


def measure() -> list[dict[str, Any]]:
    table = min(cold() for _ in range(REPEATS))
    return [row("table 13.6, from the file", "CausalQueries", table, 16.0, 100, quoted=True)]
