"""A file's declarations as one view has them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sgalang.diagnostics import error
from sgalang.syntax import ast
from sgalang.syntax.identity import identity

# What a view's declaration keeps of the one that it replaces, unless it says otherwise.
_KEPT = ("unit", "cost", "each", "shared", "keep", "independent", "levels")


def overlaid(
    declarations: Sequence[ast.Declaration], changes: Sequence[ast.Declaration]
) -> list[ast.Declaration]:
    rivals = {identity(change): change for change in changes}
    kept = {identity(old) for old in declarations}
    for old in declarations:
        for inner in old.body if isinstance(old, ast.Population) else ():
            change = rivals.get(identity(inner))
            if change and identity(inner) not in kept and isinstance(old, ast.Population):
                hint = f"in the view, write it inside `population {old.name.id} {{ … }}`"
                raise error(f"what this replaces is declared in `{old.name.id}`", change.span, hint)
    merged, replaced = [], set()
    for old in declarations:
        if identity(old) not in rivals:
            merged.append(old)
        elif identity(old) not in replaced:
            replaced.add(identity(old))
            merged.append(_replacing(old, rivals[identity(old)]))
    return merged + [c for c in changes if identity(c) not in kept or rivals[identity(c)] is not c]


def _replacing(old: ast.Declaration, new: ast.Declaration) -> ast.Declaration:
    if isinstance(old, ast.Population) and isinstance(new, ast.Population):
        body = tuple(overlaid(old.body, new.body))
        return replace(
            old, body=body, table=new.table or old.table, parent=new.parent or old.parent
        )
    if type(old) is not type(new):
        return new
    if isinstance(old, ast.Edge) and isinstance(new, ast.Edge) and new.support and not new.stand_in:
        new = replace(new, stand_in=old.stand_in)
    kept = [a for a in old.attributes if a.key.id in _KEPT and not new.attribute(a.key.id)]
    return replace(new, label=new.label or old.label, attributes=(*new.attributes, *kept))
