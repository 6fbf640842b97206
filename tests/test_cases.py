"""Files with independently computed answers, through the command line."""

import json
import re

import pytest
from case_files import CASES, at_path, command_for, expected_error, expected_value, runs_of
from click.testing import CliRunner

from sgalang.cli.main import main

RUNS = [
    pytest.param(case, options, lines, id=f"{case.parent.name}/{case.stem} {options}".strip())
    for case in sorted(CASES.rglob("*.sga"))
    for options, lines in runs_of(case).items()
]


@pytest.mark.parametrize(("case", "options", "lines"), RUNS)
def test_case(case, options, lines):
    done = CliRunner().invoke(main, command_for(case, options), catch_exceptions=False)
    if lines[0].startswith("error "):
        assert done.exit_code == 1
        message = done.stderr.replace(str(case), "").lower()
        for line in lines:
            place, words = expected_error(line)
            assert re.search(rf"{re.escape(case.name)}:({place}):", done.stderr)
            assert all(word.lower() in message for word in words), message
        return
    assert done.exit_code == 0, done.stderr
    result = json.loads(done.stdout)
    for path, wanted, margin in map(expected_value, lines):
        is_number = isinstance(wanted, int | float)
        assert at_path(result, path) == (
            pytest.approx(wanted, abs=margin) if is_number else wanted
        ), path
