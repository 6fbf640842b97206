"""Short ways to run a model from a test."""

import pytest

import sgalang
from sgalang.analysis.conditions import condition


def run(text, **options):
    return sgalang.loads(text).run(**{"only": ["queries"], **options})


def answer(text, **options):
    """That of the query `q`."""
    return run(text, **options).queries["q"]


def assert_near(found, truth, errors=4):
    """Exactly, if the answer claims to be exact; else within so many of its own errors.

    Those are capped, so that a large error cannot excuse a wrong answer.
    """
    margin = min(errors * found.error, 0.02 * abs(truth) + 0.02)
    assert found.mean == pytest.approx(truth, rel=1e-9, abs=margin + 1e-12)


def refusal(text, **options):
    with pytest.raises(sgalang.SgaError) as caught:
        run(text, **options)
    return str(caught.value)


def posterior_of(text, **options):
    return condition(sgalang.loads(text), sgalang.Settings(**options)).posterior
