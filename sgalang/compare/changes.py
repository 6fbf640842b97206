"""How two sets of declarations differ, whatever their layout and order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

from sgalang.compare.results import Change
from sgalang.files import Files, possible_files
from sgalang.records import record
from sgalang.syntax import ast
from sgalang.syntax.identity import identity
from sgalang.syntax.printer import format_declaration, format_expression
from sgalang.syntax.program import tables_named

Slot = tuple[str, str]  # the population that a declaration stands in, if any, and its identity
Stated = tuple[ast.Declaration, ...]
_WORDING = ("because", "source", "unit")


@record()
class Edit:
    """A change, and the places of the declarations that it touches."""

    slots: tuple[Slot, ...]
    stated: Stated  # those of both sides
    change: Change


def slots_of(
    declarations: Iterable[ast.Declaration], opened: set[str], within: str = ""
) -> dict[Slot, Stated]:
    """Each declaration by its place. The `opened` populations are taken apart."""
    found: dict[Slot, Stated] = {}
    for each in declarations:
        pieces = [each]
        if isinstance(each, ast.Population) and each.name.id in opened:
            found |= slots_of(each.body, opened, each.name.id)
            pieces = [replace(each, body=())]
        elif isinstance(each, ast.Edge):
            pieces = [replace(each, arrows=(arrow,)) for arrow in each.arrows]
        for piece in pieces:
            slot = within, identity(piece)
            found[slot] = (*found.get(slot, ()), piece)
    return found


def assembled(slots: Mapping[Slot, Stated]) -> list[ast.Declaration]:
    """The reverse of `slots_of`."""
    bodies: dict[str, list[ast.Declaration]] = {"": []}
    for (within, _), stated in slots.items():
        bodies.setdefault(within, []).extend(stated)
    return [
        replace(each, body=(*each.body, *bodies.get(each.name.id, ())))
        if isinstance(each, ast.Population)
        else each
        for each in bodies[""]
    ]


def edits_between(
    old: Mapping[Slot, Stated], new: Mapping[Slot, Stated], old_files: Files, new_files: Files
) -> list[Edit]:
    """In the order of their names, and then the tables that changed under unchanged readers."""
    edits, readers = [], defaultdict(list)
    for slot in sorted({*old, *new}):
        before, after = old.get(slot, ()), new.get(slot, ())
        was, now = _tables(before, old_files), _tables(after, new_files)
        same_tables = sorted(was.values()) == sorted(now.values())
        same_meaning = _forms(before, False) == _forms(after, False)
        if same_meaning and not same_tables:
            readers[", ".join(now), _hashes(was), _hashes(now)].append(slot)
        if _forms(before, True) != _forms(after, True):
            texts = as_text(before), as_text(after)
            if before and after and not same_meaning and not same_tables:
                texts = f"{texts[0]}\n{_hashes(was)}".strip(), f"{texts[1]}\n{_hashes(now)}".strip()
            change = Change(".".join(filter(None, slot)), *texts, reason_in(after), same_meaning)
            edits.append(Edit((slot,), (*before, *after), change))
    return edits + [
        Edit(tuple(slots), new[slots[0]], Change(*table)) for table, slots in readers.items()
    ]


def _hashes(tables: Mapping[str, str]) -> str:
    return "\n".join(f"# {path} has the SHA-256 {digest[:12]}" for path, digest in tables.items())


def as_text(stated: Stated) -> str | None:
    return "\n".join(map(format_declaration, stated)) or None


def note_in(declaration: ast.Declaration, key: str) -> str | None:
    entry = declaration.attribute(key)
    return entry.values[0].value if entry and isinstance(entry.values[0], ast.Text) else None


def reason_in(stated: Stated) -> str | None:
    return next(filter(None, (note_in(each, "because") for each in stated)), None)


def names_in(syntax: Iterable[ast.Syntax]) -> set[str]:
    parts = (part for each in syntax for part in ast.walk(each) if isinstance(part, ast.Name))
    return {word for part in parts for word in (part.id, part.owner) if word}


def _tables(stated: Stated, files: Files) -> dict[str, str]:
    """The hash of each table that these declarations read."""
    paths = list(tables_named(stated))
    found, hashes = {}, files.hashes if paths else {}
    for text in paths:
        for written in possible_files(text.value):
            name = files.portable(files.locate(written, text.span))
            if name in hashes:
                found[name] = hashes[name]
    return found


def _forms(stated: Iterable[ast.Declaration], wording: bool) -> frozenset[Hashable]:
    return frozenset(_form(each, wording) for each in stated)


def _form(declaration: ast.Declaration, wording: bool) -> Hashable:
    """What a declaration says, with no order where order has no meaning."""
    fields = dict(vars(declaration))
    del fields["span"]
    fields["attributes"] = frozenset(
        entry
        for entry in declaration.attributes
        if wording or not (entry.key.id in _WORDING and note_in(declaration, entry.key.id))
    )
    fields["rows"] = tuple(
        sorted(
            ((frozenset(row.key), row.values) for row in declaration.rows),
            key=lambda row: sorted(map(format_expression, row[0])),
        )
    )
    if not wording:
        fields |= {"label": None, "text": None}
    match declaration:
        case ast.Population(body=body) | ast.View(body=body):
            fields["body"] = _forms(body, wording)
        case ast.Decision(options=options):
            fields["options"] = _forms(options, wording)
        case ast.Correlate() | ast.Differs() | ast.Rank():
            key = "queries" if isinstance(declaration, ast.Rank) else "names"
            fields[key] = frozenset(fields[key])
    return type(declaration).__name__, frozenset(fields.items())
