"""A constant, interval or support left open: compiled once, and then given any value."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from sgalang.analysis.conditions import replaced_name
from sgalang.compile import edits
from sgalang.diagnostics import SgaError
from sgalang.engine import Posterior
from sgalang.model import Input, Model
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.summaries import summaries_in
from sgalang.symbolic.vertex import Vertex, bits_of, leaf
from sgalang.syntax import ast


@record(eq=False)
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


_OPEN, _STATE = "the value that is left open", "whether it holds"


def left_open(posterior: Posterior, name: str) -> OpenValue | None:
    """Nothing if it must be a constant, as the end of an index must, or bears on what is known."""
    mark = leaf(ops.MARK, _OPEN)
    if not _is_as_stated(posterior):
        return None
    if repriced := _as_price(posterior.model, name, mark):
        return OpenValue(posterior, repriced)
    if not (opened := _opened(posterior.model, name, mark)):
        return None
    known = [factor.value for factor in opened.factors]
    for query in opened.queries.values():
        known += [query.value] * bool(query.case or query.outcome or query.ends)
        known += [query.case.chance] if query.case else []
    return None if bits_of(known) & mark.sources else OpenValue(posterior, opened)


def only_weights_worlds(posterior: Posterior, name: str, assumption: Input) -> bool:
    """Whether this support, and the draw that it cuts, do no more than set that one assumption."""
    mark, support = leaf(ops.MARK, _OPEN), assumption.support
    if not (support and support.constant and assumption.source and _is_as_stated(posterior)):
        return False
    opened, queries = _opened(posterior.model, name, mark), posterior.model.queries.values()
    if not opened or any(each.case or each.outcome or each.ends for each in queries):
        return False

    def all_else(model: Model) -> list[Vertex]:
        read = [each.value for each in model.queries.values()] + [f.value for f in model.factors]
        read += (value for each in model.decisions.values() for value in each.options.values())
        return substitute_all(read, {model.inputs[assumption.name].value: leaf(ops.MARK, _STATE)})

    rest = all_else(posterior.model)
    is_alone = not (summaries_in(rest) or bits_of(rest) & assumption.source.sources)
    return is_alone and rest == all_else(opened)


def _is_as_stated(posterior: Posterior) -> bool:
    model = posterior.model
    threshold = model.threshold is not None or posterior.settings.threshold is not None
    return not (threshold or posterior.held or len(posterior.factors) > len(model.factors))


def _opened(model: Model, name: str, mark: Vertex) -> Model | None:
    try:
        return edits.with_values(model, {replaced_name(model, name) or name: mark})
    except SgaError:
        return None


def _as_price(model: Model, name: str, mark: Vertex) -> Model | None:
    """A willingness to pay that nothing else names needs no compiling."""
    stated = (each for each in model.declarations if not isinstance(each, ast.Sweep))
    uses = [
        part
        for each in stated
        for part in ast.walk(each)
        if isinstance(part, ast.Name) and part.id == name
    ]
    priced = {
        title: decision
        for title, decision in model.decisions.items()
        if (entry := decision.declaration.attribute("willingness_to_pay"))
        and entry.values[0] in uses
    }
    if not priced or len(uses) != 1 + len({each.declaration.span for each in priced.values()}):
        return None
    for title, each in priced.items():
        options = {
            n: build.subtract(build.mul(mark, gain), cost) for n, (cost, gain) in each.parts.items()
        }
        priced[title] = replace(each, options=options)
    return replace(model, decisions={**model.decisions, **priced})
