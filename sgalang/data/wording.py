"""The words in which experts are asked. An answer holds only for its own words."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

from sgalang.data.values import is_binary, value_names
from sgalang.diagnostics import error
from sgalang.model import Node
from sgalang.records import record
from sgalang.syntax import ast

_ASKING = "How likely is it that "
_PLAIN = str.maketrans("“”‘’", "\"\"''")


@record()
class Fact:
    """Read as: “subject” is value."""

    subject: str
    value: str

    def __str__(self) -> str:
        return f"“{self.subject}” is {self.value}"


def subject_of(node: Node) -> str:
    return node.notes.label or node.name.replace("_", " ")


def words_of(node: Node) -> list[str]:
    """For each of its values."""
    names = value_names(node)
    if is_binary(node):
        return ["true" if name == "1" else "false" for name in names]
    return [name.replace("_", " ") for name in names]


def facts_at(parents: Sequence[Node], key: Sequence[int]) -> tuple[Fact, ...]:
    return tuple(Fact(subject_of(p), words_of(p)[k]) for p, k in zip(parents, key, strict=True))


def situation_of(facts: Sequence[Fact]) -> str:
    return " and ".join(map(str, facts))


def question_of(facts: Sequence[Fact], outcome: Fact) -> str:
    return f"Suppose {situation_of(facts)}. " * bool(facts) + f"{_ASKING}{outcome}?"


def former_labels(declaration: ast.Declaration) -> list[str]:
    """Earlier labels, which the model says meant the same."""
    entry, found = declaration.attribute("formerly"), []
    for value in entry.values if entry else ():
        if not isinstance(value, ast.Text):
            hint = 'write `formerly: "The old label"`'
            raise error("`formerly` takes labels, in quotes", value.span, hint)
        found.append(value.value)
    return found


def reworded(asked: str, nodes: Sequence[Node], key: Sequence[int]) -> list[Node]:
    """Of the parents, and last the node: those that a form's question put in other words.

    Text that no form wrote is someone's own note, and records no wording.
    """
    situation, found, outcome = plain(asked).rpartition(plain(_ASKING))
    parts = [*[f"{situation.strip()[:-1]} and "] * (len(nodes) - 1), outcome]
    ends = [*[" and "] * (len(nodes) - 1), "?"]

    def is_in(part: str, end: str, node: Node, value: int) -> bool:
        labels = subject_of(node), *former_labels(node.declaration)
        return any(plain(str(Fact(each, words_of(node)[value]))) + end in part for each in labels)

    each = zip(parts, ends, nodes, key, strict=True)
    return [node for part, end, node, value in each if found and not is_in(part, end, node, value)]


def plain(words: str) -> str:
    """Without what a spreadsheet or an editor may change."""
    return " ".join(unicodedata.normalize("NFC", words).translate(_PLAIN).casefold().split())
