"""The way from each stated support to the updated one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import permutations

from sgalang.analysis.marginals import Support, means
from sgalang.engine.posterior import Posterior
from sgalang.model import Factor, Input
from sgalang.priorities.results import EvidenceTrail, Step
from sgalang.symbolic.vertex import Vertex, independent_groups
from sgalang.syntax import ast

_MOST_SHUFFLED = 5  # things known, for all their orders to be tried
_MOST_STEPS = 60  # among a group's assumptions, for indirect reports to be told apart


def trails(posterior: Posterior, supports: Mapping[str, Support]) -> dict[str, EvidenceTrail]:
    groups = independent_groups((f.value.sources, f) for f in posterior.factors if f.value.sources)
    assumptions = {name: posterior.model.inputs[name] for name in supports}
    sizes = [sum(bool(e.value.sources & bits) for e in assumptions.values()) for bits, _ in groups]
    found = {}
    for name, each in assumptions.items():
        near = [at for at, (bits, _) in enumerate(groups) if bits & each.value.sources]
        factors = sorted((f for at in near for f in groups[at][1]), key=lambda f: f.name)
        direct = [f for f in factors if _is_on(f, each)]
        if (
            direct
            or abs(supports[name].support - supports[name].stated) > 1e-9 + 3 * supports[name].error
        ):
            plain = [factor for factor in factors if not factor.log]
            few = (
                len(plain) <= _MOST_SHUFFLED
                or len(plain) * sum(sizes[at] for at in near) <= _MOST_STEPS
            )
            found[name] = _trail(posterior, each, supports[name], factors, plain if few else direct)
    return found


def _is_on(factor: Factor, assumption: Input) -> bool:
    if not isinstance(factor.declaration, ast.Evidence) or not assumption.source:
        return False
    on = factor.declaration.on
    written = (
        on.id if isinstance(on, ast.Name) else f"{on.tail.id}{'<' * on.bidirected}->{on.head.id}"
    )
    reads = factor.value.sources & assumption.source.sources
    return bool(reads) and assumption.name.rpartition(".")[2] == written


def _trail(
    posterior: Posterior,
    assumption: Input,
    support: Support,
    factors: Sequence[Factor],
    apart: Sequence[Factor],
) -> EvidenceTrail:
    """Factors that are not told `apart` make one last step, so that no data are fitted again."""
    every, rest = frozenset(range(len(apart))), [f for f in factors if f not in apart]
    whole = not rest and not posterior.held
    known = {frozenset[int](): (support.stated, 0.0)}
    known |= {every: (support.support, support.error)} if whole else {}

    def given(chosen: Iterable[int]) -> float:
        key = frozenset(chosen)
        if key not in known:
            known[key] = _support(posterior, [apart[at] for at in sorted(key)], assumption.value)
        return known[key][0]

    forward = tuple(range(len(apart)))
    orders = (
        list(permutations(forward)) if len(apart) <= _MOST_SHUFFLED else [forward, forward[::-1]]
    )
    parts = dict.fromkeys(forward, 0.0)
    for order in orders:
        for place, at in enumerate(order):
            parts[at] += (given(order[: place + 1]) - given(order[:place])) / len(orders)
    steps = [
        Step(
            f.name,
            f.kind,
            parts[at],
            given([at]),
            given(every - {at}) if whole else None,
            _is_on(f, assumption),
        )
        for at, f in enumerate(apart)
    ]
    if not whole:
        names = [factor.name for factor in rest] or ["--fix"]
        name = ", ".join(names) if len(names) < 4 else f"{names[0]} and {len(names) - 1} more"
        kind = rest[0].kind if rest else "fix"
        steps.append(Step(name, kind, support.support - given(every), None, given(every), False))
    steps = [step for step in steps if step.direct or abs(step.part) > 1e-12]
    error = max(support.error, *(error for _, error in known.values()))
    return EvidenceTrail(support.stated, support.support, steps, error)


def _support(posterior: Posterior, factors: Sequence[Factor], value: Vertex) -> tuple[float, float]:
    return means(replace(posterior, factors=tuple(factors), held=()), [value])[0]
