"""Each view as a run of its own, beside the file as it stands."""

from __future__ import annotations

from dataclasses import replace

from sgalang.analysis.conditions import condition
from sgalang.compare.changes import note_in
from sgalang.compare.comparison import Side, compare, side_of
from sgalang.compare.results import Comparison, ViewResult
from sgalang.compile.edits import under_view
from sgalang.diagnostics import SgaError
from sgalang.model import Variation
from sgalang.syntax import ast


def view_result(stated: Side, view: ast.View) -> ViewResult:
    name = view.name.id
    model = under_view(replace(stated.posterior.model, variation=Variation()), name)
    try:
        posterior = condition(
            model, replace(stated.posterior.settings, view=name), stated.posterior
        ).posterior
        found = compare(stated, side_of(posterior, stated))
    except SgaError as fault:  # such as a `--fix` that this view rules out
        reason = f"it cannot be run: {fault.diagnostics[0].message} (see `--view {name}`)"
        found = Comparison([], {}, {}, {}, {}, [reason])
    return ViewResult(**vars(found), label=view.label, because=note_in(view, "because"))
