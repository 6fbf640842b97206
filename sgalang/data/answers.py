"""Experts' answers, as one full table from each expert for each node."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from sgalang.data.answer_file import AnswerRow
from sgalang.data.cells import listed, loose, matching
from sgalang.data.faults import BadCell, Faults
from sgalang.data.values import is_binary, node_value, table_values, value_names
from sgalang.data.wording import facts_at, question_of, reworded
from sgalang.model import Node
from sgalang.model.dataset import ExpertTable

ROUNDING = 0.01  # three thirds, each written as 33%, fall short of 1 by this much

Key = tuple[int, ...]  # for each parent, a position among its values


def row_keys(parents: Sequence[Node]) -> list[Key]:
    return list(product(*(range(len(value_names(parent))) for parent in parents)))


def given_text(parents: Sequence[Node], key: Key) -> str:
    return ", ".join(f"{p.name}={value_names(p)[k]}" for p, k in zip(parents, key, strict=True))


def read_answers(
    answers: Sequence[AnswerRow], node: Node, parents: Sequence[Node], as_asked: bool = True
) -> tuple[ExpertTable, ...]:
    """Sorted by expert. Only the population that was asked about has the labels `as_asked`."""
    faults, tables = Faults(), []
    by_expert: dict[str, list[AnswerRow]] = defaultdict(list)
    for answer in answers:
        by_expert[loose(answer.expert)].append(answer)
    for _, own in sorted(by_expert.items()):
        if any(answer.probability is not None for answer in own):
            with faults.caught():
                tables.append(_expert_table(node, parents, own))
                for answer in own if as_asked else ():
                    _check_wording(answer, node, parents)
    faults.raise_any()
    return tuple(tables)


def _check_wording(answer: AnswerRow, node: Node, parents: Sequence[Node]) -> None:
    key, level = _key(parents, answer.given), _level(node, answer.level)
    if changed := reworded(answer.question, [*parents, node], [*key, level]):
        now = question_of(facts_at(parents, key), *facts_at([node], [level]))
        raise answer.error(
            f"{answer.expert} answered another question about `{node.name}`\n"
            f"  was asked: {answer.question}\n  now reads: {now}",
            "ask again with new forms; or, if the meaning is unchanged, add "
            f'`formerly: "the old label"` to {listed(each.name for each in changed)}',
        )


def _expert_table(node: Node, parents: Sequence[Node], answers: list[AnswerRow]) -> ExpertTable:
    faults = Faults()
    whose = f"{answers[0].expert}'s table for `{node.name}`"
    rows: dict[Key, dict[int, AnswerRow]] = {key: {} for key in row_keys(parents)}
    for answer in answers:
        try:
            row, level = rows[_key(parents, answer.given)], _level(node, answer.level)
        except BadCell as bad:
            faults.add(answer.error(bad.message, bad.hint))
            continue
        if level not in row or row[level].probability is None:
            row[level] = answer
        elif answer.probability is not None:
            hint = "keep one; if these are two people, give them different names"
            faults.add(answer.error(f"{whose} has this row already, in {row[level].place}", hint))
            break
    faults.raise_any()

    probabilities = []
    for key, row in rows.items():
        try:
            probabilities.append(_row(node, row))
        except BadCell as bad:
            given = f" where {given_text(parents, key)}" if parents else ""
            near = next(iter(row.values()), answers[0])
            raise near.error(f"{whose} {bad.message}{given}", bad.hint) from None
    return ExpertTable(answers[0].expert, _certainty(answers, whose), tuple(probabilities))


def _key(parents: Sequence[Node], given: str) -> Key:
    names = [parent.name for parent in parents]
    settings = [part.partition("=") for part in given.replace(";", ",").split(",") if part.strip()]
    meant = [matching(name, names) for name, _, _ in settings]
    if sorted(meant) != [[position] for position in range(len(parents))]:
        example = given_text(parents, (0,) * len(parents))
        hint = f"write it as in `{example}`" if parents else "leave it empty"
        has = f"the parents {listed(names)}" if parents else "no parents"
        message = f"`given` is `{given}`, but the node has {has}"
        raise BadCell(message, f"{hint}; if the model has changed, ask again with new forms")
    values = {found[0]: value for found, (_, _, value) in zip(meant, settings, strict=True)}
    return tuple(_position(parent, values[index]) for index, parent in enumerate(parents))


def _level(node: Node, level: str) -> int:
    return 1 if not level and is_binary(node) else _position(node, level)


def _position(node: Node, written: str) -> int:
    values = table_values(node)
    value = node_value(replace(node, values=values), written)
    if math.isnan(value):
        hint = f"write one of {listed(value_names(node))}"
        raise BadCell(f"this row does not say which value of `{node.name}` it is about", hint)
    return values.index(value)


def _row(node: Node, answers: dict[int, AnswerRow]) -> tuple[float, ...]:
    names = value_names(node)
    given = {level: a.probability for level, a in answers.items() if a.probability is not None}
    if len(names) == 2 and len(given) == 1:
        ((level, probability),) = given.items()
        given[1 - level] = 1 - probability
    if absent := [name for level, name in enumerate(names) if level not in given]:
        which = f" for {listed(absent)}" if given else ""
        raise BadCell(f"has no probability{which}", "fill in the whole table, or none of it")
    total = math.fsum(given.values())
    if abs(total - 1) > ROUNDING + 1e-9:
        raise BadCell(f"adds up to {100 * total:.4g}%", "make the levels add up to 100%")
    return tuple(given[level] / total for level in range(len(names)))


def _certainty(answers: list[AnswerRow], whose: str) -> float:
    stated = {answer.certainty: answer for answer in answers if answer.certainty is not None}
    if not stated:
        hint = "give it in one of the table's rows: a number of cases, or a word such as `medium`"
        raise answers[0].error(f"{whose} has no certainty", hint)
    first, *others = stated
    if others:
        message = f"{whose} has two certainties, {first:g} and {others[0]:g}"
        raise stated[others[0]].error(message, "give one for the whole table")
    return first
