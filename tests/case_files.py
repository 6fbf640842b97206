"""Reads the answers that the files in `cases/` state in their `#?` lines."""

import json
import re
import shlex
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


def command_for(case, options):
    """The options may start with another command than `run`."""
    words = shlex.split(options)
    verb = words.pop(0) if words and not words[0].startswith("-") else "run"
    return [verb, str(case), "--json", *words]


def expected_error(line):
    lines, words = re.fullmatch(r"error(?: line ([\d|]+))? mentions (.*)", line).groups()
    return lines or r"\d+", words.split("; ")


def expected_value(line):
    path, text, margin = re.fullmatch(r"(\S+) = (.*?)(?: \+- (\S+))?", line).groups()
    return path, json.loads(text), float(margin or 1e-9)


def at_path(result, path):
    """`a[name=x]` picks from the list `a` by a field."""
    for key in path.split("/"):
        if picked := re.fullmatch(r"(\w+)\[(\w+)=(.*)\]", key):
            items, field, value = picked.groups()
            result = next(item for item in result[items] if item[field] == value)
        else:
            result = result[int(key)] if isinstance(result, list) else result[key]
    return result
