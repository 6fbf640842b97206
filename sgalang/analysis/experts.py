"""What the experts behind `elicited` nodes said, and how the data weighed them."""

from __future__ import annotations

from dataclasses import dataclass

from sgalang.analysis.bounds import mean_and_error
from sgalang.analysis.ensemble import within_model
from sgalang.analysis.queries import subject_of
from sgalang.data.consistency import TableReview, review_tables
from sgalang.engine.posterior import Posterior


@dataclass(frozen=True)
class Panel:
    weights: dict[str, float] | None  # of each expert after the data; nothing if they are averaged
    review: TableReview


@dataclass(frozen=True)
class Experts:
    tables: dict[str, Panel]  # by node
    alone: dict[str, dict[str, float]]  # by expert: each query's mean on their tables, before data


def review_experts(posterior: Posterior, choices: dict[str, dict[str, float]]) -> Experts:
    model, tables = posterior.model, {}
    for name, panel in model.panels.items():
        qualified = name.removesuffix(".expert")
        owner, _, local = qualified.rpartition(".")
        nodes = model.populations[owner or "base"].nodes
        review = review_tables(
            nodes[local], [nodes[parent] for parent in nodes[local].parents], panel
        )
        tables[qualified] = Panel(choices.get(name), review)
    mixed = {name: model.inputs[name].alternatives for name in model.panels if name in model.inputs}
    unlearned = posterior.keeping(
        factor
        for factor in posterior.factors
        if factor.kind not in ("observe", "data")
        and not any(factor.value.sources & model.inputs[n].value.sources for n in mixed)
    )
    alone = {}
    for expert in sorted({expert for experts in mixed.values() for expert in experts}):
        own = within_model(
            unlearned, {name: expert for name, experts in mixed.items() if expert in experts}
        )
        asked = (query for query in model.queries.values() if not query.ends)
        alone[expert] = {query.name: mean_and_error(*subject_of(own, query))[0] for query in asked}
    return Experts(tables, alone)
