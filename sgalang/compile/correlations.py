"""`correlate`: a Gaussian copula over the parameters' own uniform draws."""

from __future__ import annotations

import itertools
import math

import numpy as np

from sgalang.compile import attributes, expressions, inputs, names
from sgalang.compile.context import Compilation, Place
from sgalang.compile.scopes import Scope
from sgalang.diagnostics import error
from sgalang.symbolic import build
from sgalang.symbolic.build import source
from sgalang.symbolic.compound_families import is_discrete
from sgalang.symbolic.distribution import Distribution, standard_normal
from sgalang.symbolic.domains import Domain
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast

# Whether each population draws it anew, how far from `base` it is drawn, and its name. What is
# inherited sorts first, so that its score is the same wherever it is worked out.
Draw = tuple[bool, int, str]


def level_of(declaration: ast.Param, distribution: Distribution, u: Vertex, place: Place) -> Vertex:
    """The level at which to read the parameter's distribution: `u`, unless it is correlated."""
    scores = copula(place.compilation, place.scope)
    if place.owner not in scores:
        return u
    if is_discrete(distribution.family) or not all(p.constant for p in distribution.parameters):
        message = (
            f"`{declaration.name.id}` is correlated, "
            "so it must be continuous, with constant arguments"
        )
        raise error(message, declaration.value.span, "or let both read one shared parameter")
    return build.call("normal_cdf", scores[place.owner])


def copula(compilation: Compilation, scope: Scope) -> dict[str, Vertex]:
    """The normal score of each correlated draw."""
    stated = [(s, d) for s in scope.lineage() for d in s.correlations]
    if not stated:
        return {}
    name = ast.Name("correlate", span=stated[0][1].span)
    return compilation.once("copula", scope, name, lambda: _scores(compilation, scope, stated))


def _scores(
    compilation: Compilation, scope: Scope, stated: list[tuple[Scope, ast.Correlate]]
) -> dict[str, Vertex]:
    pairs: dict[tuple[Draw, ...], float] = {}
    for owner, statement in stated:
        place = Place(compilation, owner)
        between = Domain("from -1 to 1", -1, 1)
        rank = expressions.constant(statement.value, place, "a correlation", between)
        draws = sorted({_draw(name, place, scope) for name in statement.names})
        if len(draws) < max(2, len(statement.names)):
            raise error("`correlate` takes two or more different parameters", statement.span)
        if sorted(depth for _, depth, _ in draws)[1] < len(list(owner.lineage())):
            hint = "move it to where they are declared"
            raise error(
                f"`{owner.name}` shares these draws, and cannot change them", statement.span, hint
            )
        for pair in itertools.combinations(draws, 2):
            if pair in pairs:
                raise error("this correlation is already stated", statement.span, "keep one")
            pairs[pair] = 2 * math.sin(math.pi * rank / 6)
    order = sorted({draw for pair in pairs for draw in pair})
    matrix = np.eye(len(order))
    for (one, other), value in pairs.items():
        matrix[order.index(other), order.index(one)] = value
    try:
        root = np.linalg.cholesky(matrix + 1e-14 * np.eye(len(order)))
    except np.linalg.LinAlgError:
        hint = "a pair that is not stated has correlation 0: state it, or weaken the others"
        raise error(
            "these correlations cannot all hold together", stated[0][1].span, hint
        ) from None
    root[np.abs(root) < 1e-6] = 0  # what was added above, so that a correlation of 1 is exact
    normals = [standard_normal(source(name)) for _, _, name in order]
    return {
        name: build.weighted(zip((row / np.linalg.norm(row)).tolist(), normals, strict=True))
        for (_, _, name), row in zip(order, root, strict=True)
    }


def _draw(name: ast.Name, place: Place, scope: Scope) -> Draw:
    declaration, _ = names.declared(name, place)
    if name.owner or not isinstance(declaration, ast.Param) or declaration.form != "~":
        hint = "name a parameter of this population that is declared with `~`"
        raise error(f"`{name.span.text}` cannot be correlated", name.span, hint)
    owner = next(s for s in place.scope.lineage() if name.id in s.names)
    overridden = scope.visible()[name.id] is not declaration
    drawer = inputs.drawn_in(place.scope if overridden else scope, owner, declaration)
    anew = attributes.for_each_population(declaration)
    return anew, len(list(drawer.lineage())), drawer.qualified(name.id)
