"""Measure sgalang and its peers side by side, and print Markdown tables.

python benchmarks/run.py [PART…]
"""

from __future__ import annotations

import importlib
import os
import statistics
import sys
from collections import defaultdict

PARTS = (
    "queries",
    "drivers",
    "networks",
    "hierarchies",
    "cohorts",
    "identification",
    "commands",
    "waits",
)


def main(parts: list[str]) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    print("| work | peer | ours, s | peer, s | times as fast | goal |\n" + "| --- " * 6 + "|")
    ratios = defaultdict(list)
    for part in (part for part in parts if part in PARTS):
        for row in importlib.import_module(part).measure():
            ours, theirs = row["ours_seconds"], row["peer_seconds"]
            ratios[row["peer"]].append(theirs / ours)
            peer = row["peer"] + " (scaled)" * bool(row.get("scaled"))
            goal = f"{row['target']:.3g}" + " (missed)" * bool(theirs / ours < row["target"])
            ratio = f"{theirs / ours:,.{3 if theirs < ours else 1 if theirs < 100 * ours else 0}f}"
            print(
                f"| {row['work']} | {peer} | {ours:.3g} | {theirs:.3g} | {ratio} | {goal} |",
                flush=True,
            )
    print("\n| peer | models | worst ratio | median ratio |\n" + "| --- " * 4 + "|")
    for peer, each in ratios.items():
        if len(each) > 2:
            print(f"| {peer} | {len(each)} | {min(each):.1f} | {statistics.median(each):.1f} |")
    if "growth" in parts:
        print("\n| command | seconds | MB |\n| --- | --- | --- |")
        for part in ("commands", "hierarchies"):
            for title, seconds, memory in importlib.import_module(part).growth():
                print(f"| {title} | {seconds:.1f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [*PARTS, "growth"])
