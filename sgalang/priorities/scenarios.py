"""The file with one thing changed: a value fixed, an arrow cut, an assumption denied."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sgalang.analysis.conditions import condition
from sgalang.compile.compiler import compile_program, declarations_of
from sgalang.diagnostics import SgaError, Source
from sgalang.engine.posterior import Posterior
from sgalang.model import Arrow, Input, Model, Population, Variation
from sgalang.priorities.verdicts import Standing, Target, rough
from sgalang.syntax import ast
from sgalang.syntax.parser import parse

_PROBE = "typical_value_of_the_parent"


class Scenarios:
    """Each is a run that a user could make by hand."""

    def __init__(self, model: Model, posterior: Posterior) -> None:
        """`model` is the file's own; `posterior` is under the run's options."""
        self.posterior, self._model = posterior, model
        self._settings = rough(posterior).settings
        self._declarations = declarations_of(model.program, posterior.model.variation.view)
        self._fixed: dict[tuple[str, float], Posterior | None] = {}

    def fixing(self, name: str, value: float) -> Posterior | None:
        """Nothing if the file does not allow it."""
        if (name, value) not in self._fixed:
            settings = replace(self._settings, fix={**self._settings.fix, name: value})
            try:
                self._fixed[name, value] = condition(self._model, settings).posterior
            except SgaError:
                self._fixed[name, value] = None
        return self._fixed[name, value]

    def denying(self, assumption: Input) -> Posterior:
        old = assumption.declaration
        assert isinstance(old, ast.Assume | ast.Edge)
        new = replace(old, support=ast.Number(0, span=old.span))

        def changed(declarations: Sequence[ast.Declaration]) -> tuple[ast.Declaration, ...]:
            return tuple(
                replace(d, body=changed(d.body))
                if isinstance(d, ast.Population)
                else new
                if d.span == old.span
                else d
                for d in declarations
            )

        return self._compiled(changed(self._declarations))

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
            subject = target.subject(posterior)
            values = subject.resolved(target.values(posterior.model))
            return values, [each.terms for each in subject.bearing_on(values)]

        return essence(changed) != essence(self.posterior)

    def standing(self, changed: Posterior | None, target: Target) -> Standing | None:
        try:
            return target.under(changed) if changed else None
        except SgaError:
            return None

    def _typical(self, name: str, population: Population) -> str:
        node = population.nodes[name]
        asked = [f"P({name} == {level})" for level in node.levels] or [f"E({name})"]
        where = (
            f'{population.site_of}."{population.name}"' if population.site_of else population.name
        )
        text = "\n".join(f"query {_PROBE}{at} in {where} = {q}" for at, q in enumerate(asked))
        probe = self._compiled((*self._declarations, *_parsed(text)))
        means = [probe.mean(probe.model.queries[f"{_PROBE}{at}"].value) for at in range(len(asked))]
        if node.levels:
            return f"{name} = {node.levels[means.index(max(means))]}"
        return (
            f"{name} ~ bernoulli({means[0]:.3g})"
            if node.values == (0, 1)
            else f"{name} = {means[0]:.3g}"
        )

    def _adding(self, text: str, population: Population) -> Posterior:
        added, block = _parsed(text), population.declaration
        if block is None:
            return self._compiled((*self._declarations, *added))
        grown = replace(block, body=(*block.body, *added))
        own = (
            grown if isinstance(d, ast.Population) and d.name == block.name else d
            for d in self._declarations
        )
        return self._compiled(tuple(own))

    def _compiled(self, declarations: tuple[ast.Declaration, ...]) -> Posterior:
        program = replace(self._model.program, declarations=declarations)
        model = compile_program(program, Variation(None, self.posterior.model.variation.replaced))
        return condition(model, replace(self._settings, view=None)).posterior


def _parsed(text: str) -> tuple[ast.Declaration, ...]:
    declarations, faults = parse(Source("<stress test>", text))
    if faults:
        raise SgaError(*faults)
    return declarations
