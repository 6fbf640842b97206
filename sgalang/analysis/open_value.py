"""A constant, interval or support left open: compiled once, and then given any value."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from sgalang.analysis.conditions import replaced_name
from sgalang.compile import edits
from sgalang.diagnostics import SgaError
from sgalang.engine import Posterior
from sgalang.model import Model
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.vertex import bits_of, leaf


@dataclass(frozen=True, eq=False)
class OpenValue:
    _posterior: Posterior
    _model: Model

    def at(self, value: float, queries: Collection[str], decisions: Collection[str]) -> Posterior:
        """With these queries and decisions as `--fix` would have them, in the same worlds."""
        model = self._model
        old = [model.queries[name].value for name in queries]
        old += [each for name in decisions for each in model.decisions[name].options.values()]
        new = iter(substitute_all(old, {leaf(ops.MARK, _OPEN): build.const(value)}))
        asked = {name: replace(model.queries[name], value=next(new)) for name in queries}
        decided = {
            name: replace(each, options={option: next(new) for option in each.options})
            for name, each in ((name, model.decisions[name]) for name in decisions)
        }
        own = replace(self._posterior.model, queries=asked, decisions=decided)
        return replace(self._posterior, model=own)


_OPEN = "the value that is left open"


def left_open(posterior: Posterior, name: str) -> OpenValue | None:
    """Nothing if it must be a constant, as the end of an index must, or bears on what is known."""
    model, mark = posterior.model, leaf(ops.MARK, _OPEN)
    threshold = model.threshold is not None or posterior.settings.threshold is not None
    if threshold or posterior.held or len(posterior.factors) > len(model.factors):
        return None
    try:
        opened = edits.with_values(model, {replaced_name(model, name) or name: mark})
    except SgaError:
        return None
    known = [factor.value for factor in opened.factors]
    for query in opened.queries.values():
        known += [query.value] * bool(query.case or query.outcome or query.ends)
        known += [query.case.chance] if query.case else []
    return None if bits_of(known) & mark.sources else OpenValue(posterior, opened)
