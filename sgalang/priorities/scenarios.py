"""The file with one thing changed: a value fixed, an arrow cut, an assumption denied."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sgalang.analysis.conditions import condition
from sgalang.analysis.open_value import OpenValue, left_open
from sgalang.compile import edits
from sgalang.diagnostics import SgaError
from sgalang.engine import Posterior
from sgalang.model import Arrow, Input, Model, Population
from sgalang.priorities.verdicts import Standing, Target, compile_cost, rough

_PROBE = "typical_value_of_the_parent"


class Scenarios:
    """Each is a run that a user could make by hand."""

    def __init__(self, model: Model, posterior: Posterior) -> None:
        """`model` is the file's own; `posterior` is under the run's options."""
        self.posterior, self._model = posterior, model
        self._settings = rough(posterior).settings
        self._fixed: dict[tuple[tuple[str, float], ...], Posterior | None] = {}
        self.compiling = compile_cost(posterior.model)
        self._open: dict[str, OpenValue | None] = {}

    def fixing(self, values: Mapping[str, float]) -> Posterior | None:
        """Nothing if the file does not allow it."""
        if (key := tuple(values.items())) not in self._fixed:
            settings = replace(self._settings, fix={**self._settings.fix, **values})
            try:
                self._fixed[key] = (
                    self._substituted(values)
                    or condition(self._model, settings, self.posterior).posterior
                )
            except SgaError:
                self._fixed[key] = None
        return self._fixed[key]

    def _substituted(self, values: Mapping[str, float]) -> Posterior | None:
        """Where it can be, a constant is put into one graph, and what is known is fitted once."""
        model, [(name, value), *others] = self.posterior.model, values.items()
        if others or not (opened := self._opened(name)):
            return None
        queries = [name for name, query in model.queries.items() if not query.is_point]
        changed = opened.at(value, queries, model.decisions)
        return changed.at_tolerance(self._settings.tolerance)

    def cost_of(self, name: str) -> float:
        """Of fixing this input, which is far less where it need not be compiled anew."""
        share = 0.05 if self._opened(name) else self.posterior.model.inputs[name].kind != "random"
        return share * self.compiling

    def _opened(self, name: str) -> OpenValue | None:
        if name not in self._open:
            stated = self.posterior.model.inputs[name].kind in ("constant", "interval")
            self._open[name] = left_open(self.posterior, name) if stated else None
        return self._open[name]

    def denying(self, assumption: Input) -> Posterior:
        return self._conditioned(edits.denying(self.posterior.model, assumption))

    def cutting(self, arrow: Arrow, population: Population) -> Posterior:
        """Where the language asks for a stand-in, it is the parent's typical value."""
        edge = f"edge {arrow.tail} {'<' * arrow.bidirected}-> {arrow.head} support 0"
        try:
            return self._adding(f"{edge} {{ shared: true }}", population)
        except SgaError:
            stand_in = self._typical(arrow.tail, population)
            return self._adding(f"{edge} else {stand_in} {{ shared: true }}", population)

    def touches(self, changed: Posterior, target: Target) -> bool:
        """Whether the target, or anything known that bears on it, is other than it was."""

        def essence(posterior: Posterior) -> object:
            return target.subject(posterior).basis(target.values(posterior.model))

        return essence(changed) != essence(self.posterior)

    def refits(self, changed: Posterior, target: Target) -> bool:
        """Whether it needs a fit that no scenario has made."""
        return not target.subject(changed).is_fitted(target.values(changed.model))

    def standing(self, changed: Posterior | None, target: Target) -> Standing | None:
        try:
            return target.under(changed) if changed else None
        except SgaError:
            return None

    def _typical(self, name: str, population: Population) -> str:
        # Of a series, the first member stands for all.
        node = next(
            e for e in population.nodes.values() if name in (e.name, e.declaration.stated_name)
        )
        asked = [f"P({node.name} == {level})" for level in node.levels] or [f"E({node.name})"]
        where = (
            f'{population.site_of}."{population.name}"' if population.site_of else population.name
        )
        text = "\n".join(f"query {_PROBE}{at} in {where} = {q}" for at, q in enumerate(asked))
        probe = self._adding(text)
        means = [probe.mean(probe.model.queries[f"{_PROBE}{at}"].value) for at in range(len(asked))]
        if node.levels:
            return f"{name} = {node.levels[means.index(max(means))]}"
        return (
            f"{name} ~ bernoulli({means[0]:.3g})"
            if node.values == (0, 1)
            else f"{name} = {means[0]:.3g}"
        )

    def _adding(self, text: str, population: Population | None = None) -> Posterior:
        return self._conditioned(edits.with_text(self.posterior.model, text, population))

    def _conditioned(self, model: Model) -> Posterior:
        return condition(model, replace(self._settings, view=None), self.posterior).posterior
