"""Does the model fit what was observed, and did the prior expect it?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sgalang.analysis.observations import predicted
from sgalang.analysis.predictions import FitCheck, in_bins, in_cells
from sgalang.analysis.site_predictions import SitesCheck, predict_sites
from sgalang.engine import Posterior
from sgalang.model import Cell, Model, NodePart, RowPredictions
from sgalang.model.dataset import DataSet
from sgalang.records import record

_TOLERANCE = 0.02
_SURPRISE = 0.01  # the chance of a false alarm, over all the comparisons of one kind


@record()
class DataCheck:
    cases: float
    effective_cases: float
    design_effects: dict[str, float]
    ignored_columns: list[str]
    empty_cells: dict[str, float]
    cells: list[FitCheck]


@dataclass
class Checks:
    observations: dict[str, FitCheck] = field(default_factory=dict)
    data: dict[str, DataCheck] = field(default_factory=dict)
    conflicts: list[str] = field(default_factory=list)  # what a reader must know
    uncovered: list[str] = field(default_factory=list)  # where a target is unlike a trial
    left_out: dict[str, int] = field(default_factory=dict)  # rows, by `where`
    sites: dict[str, SitesCheck] = field(default_factory=dict)  # by `data` or `observe`
    notes: list[str] = field(default_factory=list)
    effective_sample_size: float | None = None  # the least among the sampled queries
    converged: bool = True


def check_fit(posterior: Posterior) -> Checks:
    model, checks = posterior.model, Checks()
    after = posterior.at_tolerance(max(posterior.settings.tolerance, _TOLERANCE))
    before = after.keeping(f for f in after.factors if f.kind not in ("observe", "data"))
    alarm = _alarm(len(model.observations))
    expected = [predicted(each, alarm) for each in (before, after)]
    for name, observation in model.observations.items():
        predictions = (each[name] for each in expected)
        checks.observations[name] = FitCheck(f"`{name}`", observation.value, None, *predictions)
    _flag(checks, list(checks.observations.values()))
    described: set[str] = set()
    for name in model.datasets:
        if model.datasets[name].counts.size:
            cells = [cell for cell in model.cells if cell.data == name]
            compared = list(in_cells(before, after, [c for c in cells if isinstance(c, Cell)]))
            for rows in (each for each in cells if isinstance(each, RowPredictions)):
                compared += in_bins(before, after, rows)
            first = model.datasets[name].declaration.name.id not in described
            described.add(model.datasets[name].declaration.name.id)
            checks.data[name] = _describe(model, name, compared, checks.notes, first)
            _flag(checks, compared)
    checks.conflicts += _heavy_priors(model)
    _add_tables(model, checks)
    checks.sites = predict_sites(after)
    return checks


def _alarm(comparisons: int) -> float:
    return _SURPRISE / max(comparisons, 1)


def _add_tables(model: Model, checks: Checks) -> None:
    studies: dict[str, list[DataSet]] = {}
    for each in (each for each in model.datasets.values() if each.cases):
        studies.setdefault(each.declaration.name.id, []).append(each)
    left_out = {name: sites[0].left_out for name, sites in studies.items()}
    for table in model.units:
        from sgalang.data.units import gaps_in_cover

        left_out[table.declaration.path.value] = table.left_out
        for name, sites in studies.items():
            if sites[0].population != table.population:
                checks.uncovered += gaps_in_cover(table, name, sites)
    checks.left_out = {name: rows for name, rows in left_out.items() if rows}
    checks.notes[:0] = [
        f"`{name}`: `where` left out {rows:,} row{'s' * (rows > 1)}"
        for name, rows in checks.left_out.items()
    ]


def _flag(checks: Checks, compared: Sequence[FitCheck]) -> None:
    level = _alarm(len(compared))
    for stage, wording in (
        ("posterior", "does not fit the model even after updating"),
        ("prior", "conflicts with the prior"),
    ):
        missed = [each for each in compared if getattr(each, stage).tail < level]
        if missed:
            worst = min(missed, key=lambda each: getattr(each, stage).tail)
            expected = getattr(worst, stage)
            others = f", as do {len(missed) - 1} more" * (len(missed) > 1)
            checks.conflicts.append(
                f"{worst.subject} {wording}{others}: observed {worst.observed:.3g}, "
                f"expected {expected.low:.3g} to {expected.high:.3g} (5th to 95th percentile)"
            )
            return


def _describe(
    model: Model, name: str, cells: list[FitCheck], notes: list[str], first: bool
) -> DataCheck:
    from sgalang.data.design import effective_counts

    dataset = model.datasets[name]
    population = model.populations[dataset.population]
    empty = {
        node: float(dataset.counts[np.isnan(values)].sum())
        for node, values in dataset.columns.items()
    }
    empty = {node: count for node, count in empty.items() if count}
    modelled = {node.missing for node in population.nodes.values()}
    if ignorable := [
        f"{node} {count:,.0f}" for node, count in empty.items() if node not in modelled
    ]:
        notes.append(f"`{name}`: empty cells are taken as ignorable ({', '.join(ignorable)})")
    if dataset.ignored_columns and first:
        notes.append(
            f"`{dataset.declaration.name.id}`: these columns name no node, and are ignored: "
            f"{', '.join(dataset.ignored_columns)}"
        )
        unseen = [n for n, node in population.nodes.items() if not node.latent]
        if unseen := [node for node in unseen if node not in dataset.columns]:
            notes[-1] += (
                f". No column has {', '.join(unseen[:6])}{', …' * (len(unseen) > 6)}; "
                f'to name one, add `columns: {unseen[-1]} = "…"`'
            )
    effects = dict(dataset.design_effects)
    if effects:
        notes.append(
            f"`{name}`: the greatest design effects of clustering: "
            + ", ".join(f"{n} {e:.2f}" for n, e in effects.items())
        )
    return DataCheck(
        dataset.cases,
        float(effective_counts(dataset).sum()),
        effects,
        list(dataset.ignored_columns),
        empty,
        cells,
    )


def _heavy_priors(model: Model) -> list[str]:
    found = []
    for each in model.inputs.values():
        if isinstance(each.local, NodePart) and each.source and each.declaration.attribute("prior"):
            node, weight = each.local.node, each.source.data.total
            columns = (
                (d.counts, d.columns[node]) for d in model.datasets.values() if node in d.columns
            )
            cases = sum(float(counts[~np.isnan(values)].sum()) for counts, values in columns)
            if 0 < cases < weight and weight > 4:
                found.append(
                    f"the stated prior of `{node}` is worth {weight:,.4g} cases, "
                    f"and outweighs the {cases:,.0f} in the data"
                )
    return list(dict.fromkeys(found))
