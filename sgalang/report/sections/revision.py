"""What changed between two forms of a file, and how far it moved each answer."""

from __future__ import annotations

import difflib

from sgalang.compare.results import Change, Comparison
from sgalang.report import comparison_wording as phrases
from sgalang.report.document import BREAK, Bullets, Commands, Section, Table, joined, ticked
from sgalang.report.subject import left_out

_MOST_ANSWERS = 40


def revision(found: Comparison) -> Section:
    rows = [
        [
            name + (f" ({shift.unit})" if shift.unit else ""),
            *(phrases.figure_text(side, shift.claim) for side in (shift.before, shift.after)),
            joined(map(" ".join, phrases.part_rows(shift.split, shift.claim)), BREAK)
            if shift.split
            else "",
        ]
        for name, shift in found.queries.items()
        if phrases.has_moved(shift)
    ]
    answers = Table(phrases.LEGEND, ["answer", "before", "after", "moved by"], rows[:_MOST_ANSWERS])
    changes = [line for each in found.changes for line in (f"# {_title(each)}", *_sides(each))]
    return Section(
        "",
        [
            Bullets([ticked(line) for line in _headlines(found)]),
            Section("Answers", [answers, left_out(rows, _MOST_ANSWERS, "answers", "--json")]),
            Section("Changes", [Commands(changes, "diff") if changes else None]),
        ],
    )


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


def _title(change: Change) -> str:
    what = "added" if not change.before else "removed" if not change.after else "changed"
    return f"{change.name}: {'reworded' if change.wording_only else what}"


def _sides(change: Change) -> list[str]:
    before, after = (text.split("\n") if text else [] for text in (change.before, change.after))
    marked = difflib.unified_diff(before, after, n=3, lineterm="")
    lines = [f"{line[0]} {line[1:]}" for line in list(marked)[2:]]
    return [line for line in lines if not line.startswith("@")]
