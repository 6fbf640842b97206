"""What `sga diff` prints: plain text, or Markdown for a pull request."""

from __future__ import annotations

import difflib
import re

from sgalang.compare.results import Change, Comparison
from sgalang.diagnostics import printable
from sgalang.report.text import phrases
from sgalang.report.text.layout import heading, table, wrapped

_MOST_ANSWERS = 40


def as_text(found: Comparison, old: str, new: str) -> str:
    lines = heading(f"{old} -> {new}")
    lines += [line for text in _headlines(found) for line in wrapped(text)]
    if found.changes:
        lines += heading("Changes")
        for change in found.changes:
            lines += [*wrapped(_title(change)), *(f"    {line}" for line in _sides(change))]
    rows, left_out = _answers(found)
    if rows:
        lines += heading(f"Answers: {phrases.LEGEND}")
        for name, before, after, parts in rows:
            lines += wrapped(f"{name}: {before} -> {after}") + table(parts, (1,), 4)
        lines += wrapped(left_out)
    return "\n".join(lines).strip("\n")


def as_markdown(found: Comparison, old: str, new: str) -> str:
    lines = [f"### {_code(old)} → {_code(new)}", ""]
    lines += [f"- {_escaped(text)}" for text in _headlines(found)]
    rows, left_out = _answers(found)
    if rows:
        lines += ["", "| answer | before | after | moved by |", "| --- | --- | --- | --- |"]
        for name, before, after, parts in rows:
            moved = "<br>".join(f"{_escaped(part)} {amount}" for part, amount in parts)
            lines.append(f"| {_escaped(name)} | {_escaped(before)} | {_escaped(after)} | {moved} |")
        lines += ["", _escaped(f"{phrases.LEGEND}. {left_out}".strip())]
    if found.changes:
        body = [line for each in found.changes for line in (f"# {_title(each)}", *_sides(each))]
        fence = _ticks("".join(body), 3)
        lines += ["", f"{fence}diff", *map(printable, body), fence]
    return "\n".join(lines)


def _headlines(found: Comparison) -> list[str]:
    lines = []
    for name, verdict in (found.decisions | found.ranks).items():
        if verdict.flipped:
            lines.append(phrases.flip_text(name, verdict))
        elif verdict.before != verdict.after:
            lines.append(
                f"{name}: {verdict.before or 'no best'} before, {verdict.after or 'no best'} now"
            )
    lines += [
        phrases.claim_flip_text(n, shift) for n, shift in found.queries.items() if shift.flipped
    ]
    lines += phrases.identify_texts(found)
    if not found.changes:
        lines.append("Nothing has changed but layout, order or comments.")
    elif not lines and (found.queries or found.decisions or found.identify):
        moved = any(map(phrases.has_moved, found.queries.values()))
        lines.append(f"Nothing flips{'' if moved else ', and no query moves'}.")
    return lines + found.cautions


def _answers(found: Comparison) -> tuple[list[tuple[str, str, str, list[list[str]]]], str]:
    """Those that moved, and a word on any that there is no room for."""
    rows = [
        (
            name + (f" ({shift.unit})" if shift.unit else ""),
            phrases.figure_text(shift.before, shift.claim),
            phrases.figure_text(shift.after, shift.claim),
            phrases.part_rows(shift.split, shift.claim) if shift.split else [],
        )
        for name, shift in found.queries.items()
        if phrases.has_moved(shift)
    ]
    more = len(rows) - _MOST_ANSWERS
    return rows[:_MOST_ANSWERS], f"And {more} more, in --json." if more > 0 else ""


def _title(change: Change) -> str:
    what = "added" if not change.before else "removed" if not change.after else "changed"
    return f"{change.name}: {'reworded' if change.wording_only else what}"


def _sides(change: Change) -> list[str]:
    before, after = (text.split("\n") if text else [] for text in (change.before, change.after))
    marked = difflib.unified_diff(before, after, n=3, lineterm="")
    lines = [f"{line[0]} {printable(line[1:])}" for line in list(marked)[2:]]
    return [line for line in lines if not line.startswith("@")]


def _escaped(text: str) -> str:
    """An invisible joiner keeps a forge from making mentions, links and references of it."""
    inert = re.sub(r"[\\`*_\[\]<>|~&$!#]", r"\\\g<0>", printable(text))
    return re.sub(r"[@#]|:(?=\S)|(?<=www)(?=\.)", "\\g<0>\u2060", inert)


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    ticks = _ticks(text, 1)
    return f"{ticks} {printable(text)} {ticks}"
