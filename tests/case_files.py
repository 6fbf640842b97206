"""Reads the answers that the files in `cases/` state in their `#?` lines."""

import json
import re
from pathlib import Path

CASES = Path(__file__).parent / "cases"


def runs_of(case):
    """The answer lines, by the options of the run that they describe."""
    runs, options = {}, ""
    for line in case.read_text(encoding="utf-8-sig").splitlines():
        if line.startswith("#? with "):
            options = line.removeprefix("#? with ")
        elif line.startswith("#? "):
            runs.setdefault(options, []).append(line[3:].strip())
    return runs


def expected_error(line):
    lines, words = re.fullmatch(r"error(?: line ([\d|]+))? mentions (.*)", line).groups()
    return lines or r"\d+", words.split("; ")


def expected_value(line):
    path, text, margin = re.fullmatch(r"(\S+) = (.*?)(?: \+- (\S+))?", line).groups()
    return path, json.loads(text), float(margin or 1e-9)


def at_path(result, path):
    for key in path.split("/"):
        result = result[int(key)] if isinstance(result, list) else result[key]
    return result
