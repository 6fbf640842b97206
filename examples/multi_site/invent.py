"""Invents the rows of this example: python invent.py"""

import csv
from pathlib import Path

import numpy as np

ARMS = ("regular", "small")


def main(folder: Path) -> None:
    rng = np.random.default_rng(1)
    pupils = [["school", "year", "class_type", "free_lunch", "area", "reading", "maths"]]
    for school in range(12):
        level, gain, rural = rng.normal(100, 6), rng.normal(4, 1.5), school % 3 == 0
        for _ in range(110):
            small, poor = rng.random(2) < (0.45, 0.35)
            score = level - 8 * poor + small * (gain + 3 * poor) + rng.normal(0, 10)
            reading = round(score / 2 + rng.normal(0, 3))
            arm = ARMS[int(small)] if rng.random() > 0.02 else ""
            facts = ["yes" if poor else "no", "rural" if rural else "town"]
            year = "2" if rng.random() > 0.1 else "1"
            marks = [str(reading), str(round(score - reading))]
            pupils.append([f"School {school + 1:02}", year, arm, *facts, *marks])
    survey = [["free_lunch", "pupils"], ["no", "130"], ["yes", "270"]]
    for name, rows in (("pupils.csv", pupils), ("district.csv", survey)):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main(Path(__file__).parent)
