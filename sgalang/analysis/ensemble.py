"""The models: how many there are, and which are the heaviest. Neither lists them all."""

from __future__ import annotations

import heapq
from collections.abc import Sequence

import numpy as np

from sgalang.analysis.estimate import estimate
from sgalang.analysis.queries import subject_of
from sgalang.engine import Posterior, cells_of
from sgalang.model import Input
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic.eliminate import COUNTING, Budget, Potential, TooHard, eliminate
from sgalang.symbolic.network import Network, discrete_bits
from sgalang.symbolic.vertex import Vertex, bits_of, independent_groups

_FOR_EACH_MODEL = 0.01  # the tolerance of one model's own answers


@record()
class ModelAnswer:
    mean: float | None
    error: float | None
    quantiles: dict[str, float | None]


@record()
class Member:
    weight: float
    states: dict[str, bool | str]  # of each assumption and choice
    answers: dict[str, ModelAnswer]


def count_models(posterior: Posterior) -> int | None:
    """How many have weight above 0; nothing if they are too entangled to count."""
    values = posterior.resolved([each.value for each in posterior.model.structural_inputs])
    terms = [term for component in posterior.bearing_on(values) for term in component.terms]
    own = bits_of(each.source for each in posterior.model.structural_inputs if each.source)
    # Only a chance that a model can put at 0 can rule it out.
    hard = [
        t.value
        for t in terms
        if t.kind != "log" and t.count > 0 and t.value.low <= 0 and not t.value.sampled
    ]
    total = 1
    for _, group in independent_groups((value.sources & own, value) for value in [*values, *hard]):
        try:
            budget = Budget(500_000)
            network = Network(group, discrete_bits(group, own), budget)
            tables = [network.weights(value) for value in group if value in hard]
            tables += network.laws_behind(range(len(network.values)))
            possible = [Potential(table.scope, dict.fromkeys(table.entries, 1)) for table in tables]
            total *= eliminate(possible, COUNTING, budget).entries.get((), 0)
        except TooHard:
            return None
    return total


def heaviest(posterior: Posterior, count: int, queries: Sequence[str]) -> list[Member]:
    """The heaviest models, with their answers to these queries."""
    inputs = posterior.model.structural_inputs
    reach = [posterior.reach([each.value]) for each in inputs]
    best: list[tuple[float, tuple[tuple[Input, int], ...]]] = [(1.0, ())]
    for _, group in independent_groups(zip(reach, inputs, strict=True)):
        own = _heaviest_of(posterior, group, count)
        pairs = ((weight * more, states + added) for weight, states in best for more, added in own)
        best = heapq.nlargest(count, pairs, key=lambda pair: pair[0])
    order = {each.name: at for at, each in enumerate(inputs)}
    return [
        _member(posterior, w, sorted(states, key=lambda s: order[s[0].name]), queries)
        for w, states in best
    ]


def within_model(posterior: Posterior, states: dict[str, bool | str]) -> Posterior:
    for name, state in states.items():
        each = posterior.model.inputs[name]
        posterior = posterior.given(
            _is(each, each.alternatives.index(state) if isinstance(state, str) else state)
        )
    return posterior.at_tolerance(max(posterior.settings.tolerance, _FOR_EACH_MODEL))


def _is(each: Input, code: int) -> Vertex:
    return build.compare("==", each.value, build.const(code))


def _heaviest_of(
    posterior: Posterior, group: list[Input], count: int
) -> list[tuple[float, tuple[tuple[Input, int], ...]]]:
    """Draws suggest the candidates; their weights are then exact wherever they can be."""
    first, *others = group
    if first.value.binary and not (
        others or posterior.bearing_on(posterior.resolved([first.value]))
    ):
        held = posterior.mean(first.value)
        return [(w, ((first, code),)) for code, w in enumerate((1 - held, held)) if w > 0]
    sample = posterior.sample([], [each.value for each in group])
    cells = cells_of(list(sample.values), sample.size)
    _, firsts, kinds = np.unique(cells, return_index=True, return_inverse=True)
    codes, weights, found = sample.values[:, firsts], np.bincount(kinds, sample.weights), []
    for at in np.argsort(-weights, kind="stable")[: count if sample.listed else 2 * count]:
        states = tuple(zip(group, codes[:, at].astype(int).tolist(), strict=True))
        exact = None if sample.listed else posterior.exact_mean(*(_is(*state) for state in states))
        found.append((float(weights[at]) if exact is None else exact, states))
    return [pair for pair in found if pair[0] > 0]


def _member(
    posterior: Posterior, weight: float, codes: Sequence[tuple[Input, int]], queries: Sequence[str]
) -> Member:
    states = {
        each.name: each.alternatives[code] if each.alternatives else bool(code)
        for each, code in codes
    }
    given, answers = within_model(posterior, states), {}
    for name in queries:
        if not (query := posterior.model.queries[name]).ends:
            own = given.for_chances() if query.claim else given
            found = estimate(*subject_of(own, query), name)
            answers[name] = ModelAnswer(found.mean, found.error, found.quantiles)
    return Member(weight, states, answers)
