"""A model with something changed. Each is compiled afresh, as if a user had written it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from sgalang.compile.compiler import compile_program
from sgalang.diagnostics import SgaError, Source
from sgalang.model import Input, Model, Population, Variation
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast
from sgalang.syntax.parser import parse


def under_view(model: Model, view: str | None) -> Model:
    return _varied(model, replace(model.variation, view=view))


def with_values(model: Model, values: Mapping[str, float | Vertex]) -> Model:
    """With constants and intervals replaced, by name."""
    return _varied(model, replace(model.variation, replaced={**model.variation.replaced, **values}))


def with_declarations(model: Model, declarations: Iterable[ast.Declaration]) -> Model:
    """For its answers alone: it has no cells in which to check its fit."""
    program = replace(model.program, declarations=tuple(declarations))
    return compile_program(program, Variation(None, model.variation.replaced), checks_fit=False)


def with_text(model: Model, text: str, population: Population | None = None) -> Model:
    """With these statements added, at the top level or in a population's block."""
    added, faults = parse(Source("<edit>", text))
    if faults:
        raise SgaError(*faults)
    if not (population and (block := population.declaration)):
        return with_declarations(model, (*model.declarations, *added))
    grown = replace(block, body=(*block.body, *added))
    own = (isinstance(d, ast.Population) and d.name == block.name for d in model.declarations)
    return with_declarations(
        model, (grown if o else d for o, d in zip(own, model.declarations, strict=True))
    )


def denying(model: Model, assumption: Input) -> Model:
    old = assumption.declaration
    assert isinstance(old, ast.Assume | ast.Edge)
    new = replace(old, support=ast.Number(0, span=old.span))

    def changed(declarations: Sequence[ast.Declaration]) -> tuple[ast.Declaration, ...]:
        inner = (
            replace(d, body=changed(d.body)) if isinstance(d, ast.Population) else d
            for d in declarations
        )
        return tuple(new if d.span == old.span else d for d in inner)

    return with_declarations(model, changed(model.declarations))


def _varied(model: Model, variation: Variation) -> Model:
    return model if variation == model.variation else compile_program(model.program, variation)
