"""Warnings where a file is valid, but asks for other than its author is likely to mean."""

from __future__ import annotations

from collections.abc import Iterator

from sgalang.compile import attributes, nodes
from sgalang.compile.context import Compilation
from sgalang.diagnostics import Diagnostic, warning
from sgalang.model import Model
from sgalang.symbolic import build
from sgalang.symbolic.rewrite import substitute, without_readings
from sgalang.syntax import ast


def misreadings(compilation: Compilation, model: Model) -> Iterator[Diagnostic]:
    asked = {query.declaration.span: query.declaration.value for query in model.queries.values()}
    calls = [
        part for value in asked.values() for part in ast.walk(value) if isinstance(part, ast.Call)
    ]
    if model.identifies or any(call.function.id == "affects" for call in calls):
        yield from _switched_arrows(compilation, model)
    if model.identifies:
        for node in (node for each in model.populations.values() for node in each.nodes.values()):
            entry = node.declaration.attribute("decreasing")
            if entry and attributes.form_of(node.declaration) == "types":
                hint = "code one end the other way round, and write `increasing`"
                yield warning("`identify` makes no use of `decreasing`", entry.span, hint)


def _switched_arrows(compilation: Compilation, model: Model) -> Iterator[Diagnostic]:
    """Where an equation drops a parent in some models, and the diagram does not say so."""
    for population in {each.block: each for each in model.populations.values()}.values():
        scope = compilation.scopes.by_name[population.name]
        for node in population.nodes.values():
            parts = ast.walk(node.declaration.value) if node.declaration.value else ()
            for name in (part for part in parts if isinstance(part, ast.Name)):
                switch = model.inputs.get(population.inputs.get(name.id, ""))
                if not (switch and switch.structural and switch.value.sources):
                    continue
                mechanism = nodes.built(compilation, scope, node.name).mechanism
                [equation] = without_readings([mechanism.template])
                for state in range(len(switch.alternatives) or 2):
                    left = substitute(equation, {switch.value: build.const(state)})
                    for parent in mechanism.parents:
                        if nodes.placeholder(parent).sources & equation.sources & ~left.sources:
                            arrow = f"{parent} -> {node.name}"
                            yield warning(
                                f"`{name.id}` can switch off {arrow}, "
                                "but `identify` and `affects` take that arrow as certain",
                                name.span,
                                f"put the doubt on the arrow instead: `edge {arrow} support …`",
                            )
