"""What the experts behind `elicited` nodes said, and how the data weighed them."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator

from sgalang.analysis.ensemble import within_model
from sgalang.analysis.held_means import mean_and_error
from sgalang.analysis.queries import subject_of
from sgalang.data.cells import loose
from sgalang.data.consistency import TableReview, review_tables
from sgalang.diagnostics import SgaError
from sgalang.engine import Posterior
from sgalang.model import Model, qualified
from sgalang.records import record
from sgalang.symbolic.vertex import Vertex, bits_of


@record()
class PanelReview:
    weights: dict[str, float] | None  # of each expert after the data; nothing if they are averaged
    review: TableReview


@record()
class Experts:
    tables: dict[str, PanelReview]  # by node
    # By expert: each query's mean on their tables, before data. NaN if it needs another's table.
    alone: dict[str, dict[str, float]]


def ruled_out(
    model: Model, choices: dict[str, dict[str, float]], fixed: Collection[str]
) -> Iterator[str]:
    """An answer of 0% is certain, however unsure the expert said they were."""
    for name, panel in model.panels.items():
        for table in panel.tables if model.datasets and name not in fixed else ():
            if choices.get(name, {}).get(table.expert) == 0 and min(map(min, table.rows)) == 0:
                node = qualified(panel.population, panel.node)
                yield (
                    f"{table.expert}'s table for `{node}` has no weight: "
                    "it answers 0% or 100% where the data show otherwise. For “rarely”, write 1%"
                )


def _mean_if_possible(posterior: Posterior, value: Vertex) -> float:
    try:
        return mean_and_error(posterior, value)[0]
    except SgaError:  # one expert's tables may rule out the case that is asked about
        return math.nan


def review_experts(posterior: Posterior, choices: dict[str, dict[str, float]]) -> Experts:
    model, tables = posterior.model, {}
    for name, panel in model.panels.items():
        nodes = model.populations[panel.population].nodes
        node = nodes[panel.node]
        review = review_tables(node, [nodes[parent] for parent in node.parents], panel.tables)
        tables[qualified(panel.population, panel.node)] = PanelReview(choices.get(name), review)
    mixed = {name: model.inputs[name].alternatives for name in model.panels if name in model.inputs}
    unlearned = posterior.keeping(
        factor
        for factor in posterior.factors
        if factor.kind not in ("observe", "data")
        and not any(factor.value.sources & model.inputs[n].value.sources for n in mixed)
    )
    unlearned = unlearned.at_tolerance(max(unlearned.settings.tolerance, 0.02))
    alone, tables_bits = {}, {name: _bits_of_table(model, name) for name in model.panels}
    people = {loose(expert): expert for experts in mixed.values() for expert in experts}
    for person, expert in sorted(people.items()):
        picked: dict[str, bool | str] = {
            name: e for name, experts in mixed.items() for e in experts if loose(e) == person
        }
        own = within_model(unlearned, picked)
        borrowed = 0
        for name, panel in model.panels.items():
            names = [loose(table.expert) for table in panel.tables]
            is_own = person in names and (name in mixed or len(names) == 1)
            borrowed |= 0 if is_own else tables_bits[name]
        every = {n: subject_of(own, query) for n, query in model.queries.items() if not query.ends}
        asked = {n: pair for n, pair in every.items() if not pair[0].reach([pair[1]]) & borrowed}
        plain = [value for subject, value in asked.values() if subject is own]
        # Over many tables one sample for all the queries is far quicker than exact sums for each.
        sample = None
        if plain and len(mixed) > 3:
            may_hold_a_loss = any(v.high - v.low > 2 for v in plain)  # wider than a gap in chances
            sample = own.sample(plain, sought=len(plain) * may_hold_a_loss)
        alone[expert] = dict.fromkeys(every, math.nan) | {
            name: sample.mean(plain.index(value))[0]
            if sample and subject is own
            else _mean_if_possible(subject, value)
            for name, (subject, value) in asked.items()
        }
    return Experts(tables, alone)


def _bits_of_table(model: Model, name: str) -> int:
    panel = model.panels[name]
    stated = model.populations[panel.population].nodes[panel.node].declaration
    own = (each for each in model.inputs.values() if each.population == panel.population)
    return bits_of(each.value for each in own if each.declaration is stated)
