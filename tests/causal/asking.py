"""Answers the `identify` questions of a file whose supports are plain numbers."""

import math
from pathlib import Path

import numpy as np

import sgalang
from sgalang.causal.identify import identify_all

EXAMPLES = Path(__file__).parents[2] / "examples" / "identification"


def independent_supports(model):
    def chance(values):
        supports = ((model.inputs[name].declaration.support.value, v) for name, v in values.items())
        return math.prod(support if holds else 1 - support for support, holds in supports)

    return chance


def answers(model):
    return identify_all(model, independent_supports(model), seed=0)


def ask(text, question=None):
    """The answer to the file's only question."""
    (answer,) = answers(
        sgalang.loads(text + (f"\nidentify it = {question}" if question else ""))
    ).values()
    return answer


def example(name):
    return answers(sgalang.load(EXAMPLES / f"{name}.sga"))


def inline(nodes, counts):
    """Rows of a `data` block, from an array with an axis for each node."""
    cells = np.ndenumerate(np.asarray(counts))
    keys = ((", ".join(f"{n}={v}" for n, v in zip(nodes, at, strict=True)), c) for at, c in cells)
    return "; ".join(f"{key}: {round(count)}" for key, count in keys)


def table(path, **columns):
    np.savetxt(
        path,
        np.column_stack(list(columns.values())),
        "%.10g",
        ",",
        header=",".join(columns),
        comments="",
    )
    return f'"{path.as_posix()}"'
