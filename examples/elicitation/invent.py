"""Invent answers.csv and cases.csv. No figure here comes from a real person or study."""

import math
import random
from itertools import product
from pathlib import Path

from sgalang.data.export import csv_bytes

# For each node, its log odds with every parent at its lowest, and what each parent adds.
TRUTH = {
    "land": (0.8, {}),
    "market": (0.0, {}),
    "attends": (-2.5, {"programme": 3.6, "market": -0.3}),
    "skills": (-1.5, {"attends": 2.2, "land": 0.5}),
    "knowledge": (-1.2, {"attends": 2.0, "market": 0.4}),
    "say": (-0.6, {"attends": 0.6, "knowledge": 0.4}),
    "garden": (-2.6, {"skills": 1.6, "land": 1.8, "say": 0.4}),
    "poultry": (-1.4, {"skills": 0.9, "land": 0.6, "market": 0.3}),
    "harvest": (-1.0, {"garden": 1.2, "skills": 0.6}),
    "sells": (-2.2, {"harvest": 0.7, "poultry": 0.6, "market": 1.1}),
    "buys": (-0.7, {"sells": 0.5, "say": 0.4, "knowledge": 0.5}),
    "diet": (-1.9, {"harvest": 0.5, "poultry": 0.5, "buys": 0.8, "knowledge": 0.9}),
    "hygiene": (-0.8, {"attends": 0.5, "knowledge": 0.7, "say": 0.3}),
    "growth": (-0.5, {"diet": 1.1, "hygiene": 0.6, "poultry": -0.1, "say": 0.2}),
}
LEVELS = {"harvest": ("poor", "fair", "good")}
# How much each expert scales the true effects, and how sure they say they are.
EXPERTS = {
    "Expert A": (1.0, "high"),
    "Expert B": (1.5, "high"),
    "Expert C": (0.6, "medium"),
    "Expert D": (1.2, "medium"),
    "Expert E": (0.9, "low"),
}
SHORT_SURVEY = ("programme", "land", "market", "attends", "diet", "growth")


def values(node):
    return LEVELS.get(node, ("0", "1"))


def chances(node, given, scale=1.0, shift=0.0):
    base, effects = TRUTH[node]
    odds = base + shift + scale * sum(effect * given[parent] for parent, effect in effects.items())
    p = 1 / (1 + math.exp(-odds))
    return [(1 - p) ** 2, 2 * p * (1 - p), p**2] if node in LEVELS else [1 - p, p]


def answers(rng):
    for (expert, (scale, certainty)), (node, (_, parents)) in product(
        EXPERTS.items(), TRUTH.items()
    ):
        bias = rng.uniform(-0.4, 0.4)
        for key in product(*(range(len(values(parent))) for parent in parents)):
            given = dict(zip(parents, key, strict=True))
            _, *believed = chances(node, given, scale, bias + rng.uniform(-0.1, 0.1))
            percents = [min(95, max(5, 5 * round(20 * p))) for p in believed]
            asked = zip(values(node), [100 - sum(percents), *percents], strict=True)
            written = ", ".join(f"{parent}={values(parent)[k]}" for parent, k in given.items())
            for level, percent in asked if node in LEVELS else [("", percents[0])]:
                yield expert, node, written, level, f"{percent}%", certainty


def cases(rng):
    for _ in range(2000):
        case = {"programme": int(rng.random() < 0.5)}
        for node in TRUTH:
            case[node] = rng.choices(range(len(values(node))), chances(node, case))[0]
        in_full = rng.random() < 0.6
        yield [
            values(node)[value] if node in SHORT_SURVEY or (in_full and rng.random() < 0.9) else ""
            for node, value in case.items()
        ]


def write(path, header, rows):
    note = ["Invented figures"] + [""] * (len(header) - 1)
    path.write_bytes(csv_bytes(note, [header, *rows]).replace(b"\r\n", b"\n"))


def main(folder):
    header = ["expert", "node", "given", "level", "probability", "certainty"]
    write(folder / "answers.csv", header, answers(random.Random(1)))
    write(folder / "cases.csv", ["programme", *TRUTH], cases(random.Random(2)))


if __name__ == "__main__":
    main(Path(__file__).parent)
