"""The way from each stated support to the updated one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from sgalang.analysis.marginals import Support, means
from sgalang.analysis.shapley import split
from sgalang.engine import Posterior
from sgalang.model import Factor, Input
from sgalang.priorities.results import EvidenceStep, EvidenceTrail
from sgalang.rounding import Reading
from sgalang.symbolic.vertex import independent_groups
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
    return bool(reads) and assumption.local == written


def _trail(
    posterior: Posterior,
    assumption: Input,
    support: Support,
    factors: Sequence[Factor],
    apart: Sequence[Factor],
) -> EvidenceTrail:
    """Factors that are not told `apart` make one last step, so that no data are fitted again."""
    reports, rest = {f.name: f for f in apart}, [f for f in factors if f not in apart]
    every, whole = frozenset(reports), not rest and not posterior.held
    known = {frozenset[str](): (support.stated, 0.0)}
    known |= {every: (support.support, support.error)} if whole else {}

    def measure(names: frozenset[str]) -> list[Reading]:
        if names not in known:
            kept = tuple(factor for factor in apart if factor.name in names)
            [known[names]] = means(replace(posterior, factors=kept, held=()), [assumption.value])
        return [known[names]]

    def given(names: Iterable[str]) -> float:
        return measure(frozenset(names))[0][0]

    ends = [("support", measure(frozenset())[0], measure(every)[0])]
    found = split(reports, measure, ends, 2**_MOST_SHUFFLED)[0].parts if reports else []
    parts = {part.name: part.amount for part in found}
    steps = [
        EvidenceStep(
            name,
            f.kind,
            parts.get(name, 0.0),
            given([name]),
            given(every - {name}) if whole else None,
            _is_on(f, assumption),
        )
        for name, f in reports.items()
    ]
    if not whole:
        names = [factor.name for factor in rest] or ["--fix"]
        name = ", ".join(names) if len(names) < 4 else f"{names[0]} and {len(names) - 1} more"
        kind = rest[0].kind if rest else "fix"
        steps.append(
            EvidenceStep(name, kind, support.support - given(every), None, given(every), False)
        )
    steps = [step for step in steps if step.direct or abs(step.part) > 1e-12]
    error = max(support.error, *(error for _, error in known.values()), *(p.error for p in found))
    return EvidenceTrail(support.stated, support.support, steps, error)
