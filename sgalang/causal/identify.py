"""Answers a file's `identify` questions over its whole ensemble."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from sgalang.causal import remedies
from sgalang.causal.derivation import Derivation
from sgalang.causal.ensemble import MAX_BRANCHINGS, Branch, branches, turning_points
from sgalang.causal.estimate import Estimator
from sgalang.causal.from_model import Knowledge
from sgalang.causal.identified import described, estimated
from sgalang.causal.independence import contradictions
from sgalang.causal.notation import Notation
from sgalang.causal.results import Identification, ModelGroup, Resolution
from sgalang.causal.rows import EmptyStratum, NoEstimate
from sgalang.causal.search import Verdict, decide, find, shortest
from sgalang.causal.support import Chance
from sgalang.causal.unidentified import bounded, rules_out_a_point
from sgalang.diagnostics import error
from sgalang.model import Model
from sgalang.model.quantity import Identifiable

MAX_DETAILED_GROUPS = 12
MAX_ASSUMPTIONS_FOR_PROGRAMMES = 4  # each verdict may then cost a linear programme

__all__ = ["Identification", "identify_all"]


def identify_all(model: Model, chance: Chance, seed: int = 0) -> dict[str, Identification]:
    """The seed moves only the allowance for sampling error in bounds."""
    known: dict[str, Knowledge] = {}
    answers = {}
    for name, question in model.identifies.items():
        target = model.populations[question.population]
        if target.name not in known:
            known[target.name] = Knowledge(model, target)
        inquiry = _Inquiry(question, known[target.name], seed)
        answers[name] = inquiry.answered(chance)
    if answers and model.datasets:
        misfits = contradictions(next(iter(known.values())))
        return {
            name: replace(answer, warnings=answer.warnings + misfits)
            for name, answer in answers.items()
        }
    return answers


@dataclass
class _Members:
    """Branches with one answer. The derivation is that of the heaviest."""

    answer: Resolution
    derivation: Derivation | None
    branches: list[Branch] = field(default_factory=list)

    @property
    def weight(self) -> float:
        return sum(branch.weight for branch in self.branches)


class _Inquiry:
    def __init__(self, question: Identifiable, knowledge: Knowledge, seed: int) -> None:
        self.seed = seed
        self.question, self.quantity, self.knowledge = question, question.quantity, knowledge
        levels = {name: node.levels for name, node in knowledge.nodes.items()}
        # Beside another target, a bare P would be misread as the target's.
        unmarked = "base" if question.population == "base" else ""
        self.notation = Notation(unmarked=unmarked, levels=levels)
        self.has_rows = bool(knowledge.rows.of_study)

    def answered(self, chance: Chance) -> Identification:
        found = branches(self.knowledge.assumptions, self._verdict, chance)
        alike: dict[str, _Members] = {}
        for branch in found:
            members = self._outline(branch)
            key = repr((branch.verdict, members.answer))
            alike.setdefault(key, members).branches.append(branch)
        ranked = sorted(alike.values(), key=lambda members: -members.weight)
        leading = next((m for m in ranked if m.answer.formula), None)
        groups = [
            ModelGroup(
                **vars(
                    self._detailed(members, members is leading)
                    if rank < MAX_DETAILED_GROUPS or members is leading
                    else members.answer
                ),
                weight=members.weight,
                verdict=members.branches[0].verdict or "undecided",
                when=[dict(branch.when) for branch in members.branches],
            )
            for rank, members in enumerate(ranked)
        ]
        return Identification(
            **_headline(groups),
            question=self.question.text,
            population=self.question.population,
            identified=_weight(groups, "identified"),
            undecided=_weight(groups, "undecided"),
            by_model=groups,
            turns_on=turning_points(found, chance),
        )

    def _estimator(self, failing: frozenset[str]) -> Estimator:
        return Estimator(
            self.knowledge.rows, self.knowledge.situation(failing), self.notation, self.seed
        )

    def _verdict(self, failing: frozenset[str]) -> Verdict:
        estimator = self._estimator(failing)
        verdict = decide(self.quantity, estimator.situation)
        few = len(self.knowledge.assumptions) <= MAX_ASSUMPTIONS_FOR_PROGRAMMES
        if verdict == "undecided" and self.has_rows and few:
            with suppress(NoEstimate):
                if rules_out_a_point(self.quantity, estimator):
                    return "not identified"
        return verdict

    def _outline(self, branch: Branch) -> _Members:
        if branch.verdict is None:
            limit = (
                f"The search over uncertain arrows stopped at its limit of {MAX_BRANCHINGS} steps."
            )
            return _Members(Resolution(reason=limit), None)
        if branch.verdict == "identified":
            derivation = shortest(self.quantity, self.knowledge.situation(branch.failing))
            return _Members(described(self.quantity, derivation, self.notation), derivation)
        # In the barest diagram of the branch, so that no arrow that may be absent is blamed.
        absent = {name for name in self.knowledge.assumptions if not branch.when.get(name)}
        failed = find(self.quantity, self.knowledge.situation(absent))
        return _Members(Resolution(reason=remedies.reason(self.quantity, failed)), failed)

    def _detailed(self, members: _Members, leading: bool) -> Resolution:
        answer, derivation, alone = members.answer, members.derivation, len(members.branches) == 1
        if derivation is None:
            return answer
        try:
            if derivation.failure:
                # What holds with the arrows of all the branches holds in each.
                estimator = self._estimator(
                    frozenset.intersection(*(b.failing for b in members.branches))
                )
                mends = remedies.mends(self.quantity, estimator.situation)
                answer = replace(
                    answer, blame=remedies.blame(self.quantity, derivation), mends=mends
                )
                if self.has_rows:
                    answer = bounded(answer, self.quantity, estimator)
                return answer if alone else _blunted(answer)
            if not self.has_rows:
                return answer
            rows, situation = self.knowledge.rows, derivation.factors.situation
            estimator = Estimator(rows, situation, self.notation, regress=self.question.regress)
            return estimated(self.quantity, derivation, estimator, refine=alone)
        except EmptyStratum as empty:
            why = empty.in_words(self.notation)
            if leading:
                hint = (
                    "gather such cases, merge neighbouring values, or ask about fewer units;\n"
                    "to adjust for many covariates by regression, add `{ regression: true }`"
                )
                raise error(
                    f"an empty stratum: {why}", self.question.declaration.value.span, hint
                ) from None
        except NoEstimate as refusal:
            why = str(refusal)
        lacking = "bounds" if derivation.failure else "estimate"
        return replace(answer, notes=[*answer.notes, f"No {lacking}: {why}."])


def _blunted(answer: Resolution) -> Resolution:
    table = [replace(cell, sharp=cell.sharp and False) for cell in answer.table]
    return replace(answer, sharp=answer.sharp and False, table=table)


def _weight(groups: list[ModelGroup], verdict: str) -> float:
    """As a share of the total, so that a unanimous verdict has exactly 1."""
    return sum(g.weight for g in groups if g.verdict == verdict) / sum(g.weight for g in groups)


def _headline(groups: list[ModelGroup]) -> dict[str, Any]:
    lacking = [group for group in groups if group.formula is None]
    main = next((group for group in groups if group.formula), groups[0])
    headline = {name: getattr(main, name) for name in vars(Resolution())}
    if lacking:
        headline |= {name: getattr(lacking[0], name) for name in ("reason", "blame", "mends")}
    if lacking and groups[1:]:
        headline |= {
            "bounds": _spanning([g.bounds or [g.estimate] for g in groups]),
            "bounds_interval": _spanning(
                [g.bounds_interval or g.interval or [g.estimate] for g in groups]
            ),
            "sharp": None,
            "warnings": list(dict.fromkeys(main.warnings + lacking[0].warnings)),
        }
    return headline


def _spanning(ranges: list[Any]) -> list[float] | None:
    ends = [end for each in ranges for end in each]
    return None if None in ends else [min(ends), max(ends)]
