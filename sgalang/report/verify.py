"""Recompute a report from its record, and say what differs."""

from __future__ import annotations

import difflib
import html
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sgalang.compile.compiler import compile_program
from sgalang.diagnostics import error
from sgalang.exhibits.draws import are_alike
from sgalang.model import Model
from sgalang.report.build import full
from sgalang.report.headlines import ERRORS_APART, changed_headlines
from sgalang.report.record import Layout, damaged, digest, embedded, extracted, results_of
from sgalang.report.recorded_files import RecordedFiles
from sgalang.report.render import FORMS, render, run_in_full
from sgalang.result import Result
from sgalang.settings import Settings
from sgalang.syntax.program import load_program

_OPTIONS = ("threshold", "only", "fix", "without", "view")
_MOST_BYTES = 200_000_000
_PICTURE = re.compile(r"^\[a picture\] \w+$", re.M)
_DRAWS = re.compile(r'"packed": "([^"]*)"')
# What every release's results have, by section: the figures that are compared across releases.
_STABLE = {
    "assumptions": ("stated", "support"),
    "queries": ("mean",),
    "identify": ("identified", "undecided", "estimate"),
    "decisions": ("best",),
}


@dataclass
class Verification:
    verified: bool = True
    complete: bool = True  # whether the whole report could be written again, and compared
    embedded: list[str] = field(default_factory=list)  # differences in the record
    shown: list[str] = field(default_factory=list)  # differences in what a reader sees
    notes: list[str] = field(default_factory=list)


def verify(
    path: Path, folders: Sequence[Path], templates: Path | None, settings: Settings
) -> Verification:
    """`folders` may hold data, besides the report's own. `settings` only says how to work."""
    record, page = extracted(_read(path), path.name)
    try:
        made = record.results["provenance"]
        given = {key: made["options"].get(key, getattr(settings, key)) for key in _OPTIONS}
        given["fix"], given["without"] = dict(given["fix"]), [*map(str, given["without"])]
        settings = replace(settings, seed=int(made["seed"]), tolerance=made["tolerance"], **given)
        files = RecordedFiles(record, dict(made["files"]), [path.parent, *folders])
        versions = {"sgalang": made["version"], **made["libraries"]}
    except (KeyError, TypeError, ValueError, AttributeError):
        raise damaged(path.name) from None
    if record.layout.form not in FORMS or not isinstance(record.layout.prefix, str):
        raise damaged(path.name)
    model, result = run_in_full(compile_program(load_program(files)), settings, record.layout)
    document = full(model, result)
    found, now = Verification(), result.provenance
    recomputed = results_of(result)
    if versions != {"sgalang": now.version, **now.libraries}:
        then = ", ".join(f"{name} {version}" for name, version in versions.items())
        found.notes.append(
            f"It was made with other versions ({then}), so the main figures are compared to within "
            "their sampling error. Install those versions to compare everything."
        )
    else:
        found.embedded = list(_differences(record.results, recomputed))
        if found.embedded and _turns_on_last_digits(model, result):
            found.notes.append(
                "Its posterior was sampled with other draws, as happens on another kind of "
                "processor, so the main figures are compared to within their sampling error."
            )
    if found.notes:
        found.complete = False
        found.embedded = list(_beyond_error(record.results, recomputed))
    if record.layout.custom and templates is None:
        found.complete = False
        found.notes.append(
            "It was made with its own templates, so of the figures shown only the headlines are "
            "compared. Give --template DIR to compare everything."
        )
    if found.complete:
        again = render(document, record.layout, templates)
        if (
            page != again
            and _PICTURE.sub("", page) == _PICTURE.sub("", again)
            and digest(page) == record.seal
        ):
            found.complete, again = False, page
            found.notes.append("Its pictures come out otherwise here, so they are not compared.")
        found.shown = list(_changed_lines(page, again))
    else:
        found.shown = list(changed_headlines(page, record.layout, document))
        if digest(page) != record.seal:
            found.shown.append("the text has been edited since the report was written")
    found.verified = not (found.embedded or found.shown)
    return found


def _turns_on_last_digits(model: Model, result: Result) -> bool:
    """A sampler that learns accepts or rejects each move, so one rounding changes the rest."""
    return bool(model.factors) and any(answer.error for answer in result.queries.values())


def _read(path: Path) -> str:
    try:
        if path.suffix.lower() == ".docx":
            from sgalang.report.word_files import opened

            page, record = opened(path.read_bytes(), _MOST_BYTES)
            return embedded(page, record, Layout("markdown")) if record else ""
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MOST_BYTES)
    except OSError as problem:
        raise error(f"cannot read {path}: {problem.strerror}") from None


def _differences(then: Any, now: Any, place: str = "", slack: float = 0.0) -> Iterator[str]:
    if isinstance(then, dict) and isinstance(now, dict):
        for key in {**then, **now}:
            yield from _differences(then.get(key), now.get(key), f"{place}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for at, pair in enumerate(zip(then, now, strict=True)):
            yield from _differences(*pair, place=f"{place}[{at}]")
    elif then != now:
        # Processors differ in the last digits.
        numbers = isinstance(then, int | float) and isinstance(now, float)
        if not (numbers and math.isclose(then, now, rel_tol=1e-7, abs_tol=slack + 1e-12)):
            yield f"{place[1:]}: the report has {_brief(then)}; recomputed, it is {_brief(now)}"


def _brief(value: Any) -> str:
    text = "nothing" if value is None else f"{value:.8g}" if isinstance(value, float) else value
    return "".join(filter(str.isprintable, str(text)))[:200]


def _beyond_error(then: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    for section, keys in _STABLE.items():
        stored = then.get(section)
        for name, old in stored.items() if isinstance(stored, dict) else ():
            old, new = old if isinstance(old, dict) else {}, now[section].get(name, {})
            # The error is the recomputed one, or else the most that the tolerance allows.
            own = new.get("error") or new.get("standard_error") or 0
            allowed = now["provenance"]["tolerance"] * (new.get("sd") or 0) * bool(old.get("error"))
            for key in keys:
                place, slack = f".{section}.{name}.{key}", ERRORS_APART * max(own, allowed)
                yield from _differences(old.get(key), new.get(key), place, slack)


def _changed_lines(page: str, again: str) -> Iterator[str]:
    stored, due = _DRAWS.search(page), _DRAWS.search(again)
    if stored and due and are_alike(stored[1], due[1]):
        again = again.replace(due[0], stored[0])
    old, new = page.splitlines(), again.splitlines()
    for change, a, b, c, d in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if change != "equal":
            before, after = (" ".join(lines) for lines in (old[a:b], new[c:d]))
            read = [_as_read(before), _as_read(after)]
            shown, anew = _excerpts(*(read if read[0] != read[1] else (before, after)))
            yield f"line {a + 1}: the report shows “{shown}”; recomputed, it is “{anew}”"


def _as_read(line: str) -> str:
    return " ".join(html.unescape(re.sub(r"<[^<>]*>", " ", line)).split())


def _excerpts(one: str, other: str) -> list[str]:
    """Each, about the place where they part."""
    same = next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), 0)
    start = max(same - 50, 0)
    return [
        "…" * bool(start) + _brief(text[start : same + 40]) + "…" * (len(text) > same + 40)
        for text in (one, other)
    ]
