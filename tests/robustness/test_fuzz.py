"""Whatever a file says, it gets a result or a diagnostic: no traceback and no warning."""

import json
import random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from robustness.senseless import ORIGINALS, damaged, senseless, without_remarks

import sgalang
from sgalang.api import LoadedModel
from sgalang.compile.compiler import compile_program
from sgalang.diagnostics import Source
from sgalang.files import Files, read_from_disk
from sgalang.plain import as_json
from sgalang.syntax.parser import parse
from sgalang.syntax.program import load_program

pytestmark = pytest.mark.filterwarnings("error")

SEEDS = st.integers(0, 2**32)
# These take seconds even when they are whole.
HEAVY = ("job_training", "job_training_eight", "theory_of_change", "welfare", "forty_arrows")
LIGHT = [path for path in ORIGINALS if path.stem not in HEAVY]


def seeded(examples):
    """A smaller seed is no simpler, so nothing is shrunk."""
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
    )


def compiled(text, path):
    """As if `text` stood at `path`, beside the files that it names."""

    def read(wanted, most):
        return text.encode() if wanted == path else read_from_disk(wanted, most)

    return LoadedModel(**vars(compile_program(load_program(Files(path, read)))))


def check(text, path="senseless.sga"):
    try:
        result = compiled(text, path).run(tolerance=0.1, jobs=1)
    except sgalang.SgaError as fault:
        assert "error: " in str(fault)
        return
    str(result)
    for answer in json.loads(as_json(result), parse_constant=pytest.fail)["queries"].values():
        assert answer["mean"] is not None or answer["null_because"]
        quantiles = [
            float(each) for each in (answer["quantiles"] or {}).values() if each is not None
        ]
        assert quantiles == sorted(quantiles)


@seeded(60)
@given(SEEDS)
def test_a_senseless_file(seed):
    check(senseless(random.Random(seed)))


@seeded(100)
@given(SEEDS)
def test_a_damaged_file(seed):
    rng = random.Random(seed)
    path = rng.choice(LIGHT)
    check(damaged(without_remarks(path), rng), path.as_posix())


def test_senseless_files_get_past_the_parser_and_some_past_the_compiler():
    accepted = 0
    for seed in range(40):
        text = senseless(random.Random(seed))
        assert not parse(Source("senseless.sga", text))[1]
        try:
            sgalang.loads(text)
        except sgalang.SgaError:
            continue
        accepted += 1
    assert accepted >= 4
