"""Models between two forms of a file: the earlier, with only some of the changes made."""

from __future__ import annotations

from dataclasses import replace

from sgalang.analysis.conditions import condition
from sgalang.analysis.shapley import Made
from sgalang.compare.changes import Edit, assembled, edits_between, names_in, slots_of
from sgalang.compile.edits import with_declarations
from sgalang.engine import Posterior
from sgalang.model import Variation
from sgalang.syntax import ast

# These ask for more, and move no query, decision or rank.
_APART = (ast.Title, ast.View, ast.Plan, ast.Budget, ast.Identify)
# These have an effect even if nothing names them.
_ACTIVE = (ast.Evidence, ast.Observe, ast.Data, ast.Require, ast.Threshold)


class Mixtures:
    def __init__(self, before: Posterior, after: Posterior) -> None:
        self._after = after
        self._unvaried = replace(after.model, variation=Variation())  # a mixture may lack a name
        models = before.model, after.model
        sides = [model.declarations for model in models]
        old, new = ({d.name.id for d in side if isinstance(d, ast.Population)} for side in sides)
        self._old, self._new = (slots_of(side, old & new) for side in sides)
        self.edits = edits_between(self._old, self._new, *(model.program.files for model in models))
        self.size = len(after.model.populations) * sum(1 for d in sides[1] for _ in ast.walk(d))

        active = list(_ACTIVE) + [ast.Node] * any(model.datasets for model in models)
        if after.settings.threshold is not None or any(m.threshold is not None for m in models):
            active += [ast.Assume, ast.Edge]
        mentioned = names_in(sides[0]) & names_in(sides[1])
        self.causes: dict[str, Edit] = {}
        # A name that only one side knows moves nothing itself: it comes with whatever uses it.
        self._helpers: list[tuple[str, Edit]] = []
        for edit in self.edits:
            first = edit.stated[0]
            if edit.change.wording_only or all(isinstance(d, _APART) for d in edit.stated):
                continue
            if (
                isinstance(first, ast.Named)
                and first.name.id not in mentioned
                and not any(isinstance(part, tuple(active)) for part in ast.walk(first))
            ):
                self._helpers.append((first.name.id, edit))
            else:
                self.causes[edit.change.name] = edit

    def posterior(self, made: Made) -> Posterior:
        """Raises `SgaError` if these changes cannot be made without others."""
        slots = dict(self._old)
        for slot in sorted(slot for name in made for slot in self.causes[name].slots):
            slots[slot] = self._new.get(slot, ())
        slots = {s: tuple(d for d in ds if not isinstance(d, _APART)) for s, ds in slots.items()}
        slots |= {edit.slots[0]: () for _, edit in self._helpers}
        used, waiting = names_in(d for stated in slots.values() for d in stated), self._helpers
        while needed := [edit for name, edit in waiting if _is_used(name, edit, used)]:
            waiting = [(name, edit) for name, edit in waiting if edit not in needed]
            for edit in needed:
                slots[edit.slots[0]] = edit.stated
                used |= names_in(edit.stated)
        settings = replace(self._after.settings, view=None, progress=None)
        return condition(
            with_declarations(self._unvaried, assembled(slots)), settings, self._after
        ).posterior


def _is_used(name: str, edit: Edit, used: set[str]) -> bool:
    """A table of populations may be used through the name of any row."""
    first = edit.stated[0]
    return name in used or (isinstance(first, ast.Population) and first.table is not None)
