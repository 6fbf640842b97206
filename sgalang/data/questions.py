"""What experts are asked: the same questions for the page and for the spreadsheet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sgalang.data.answers import given_text, row_keys
from sgalang.data.values import is_binary, value_names
from sgalang.model import Model, Node, Population
from sgalang.syntax import ast

# The words of the certainty scale, as an expert is told them.
CERTAINTY_MEANINGS = {
    "very low": "Little more than a guess",
    "low": "I have a rough idea",
    "medium": "I have some experience of this",
    "high": "I know this well",
    "very high": "I have good data on this",
}


@dataclass(frozen=True)
class Fact:
    """Read as: “subject” is value."""

    subject: str
    value: str


@dataclass(frozen=True)
class Situation:
    given: str  # as an answers file has it
    facts: tuple[Fact, ...]


@dataclass(frozen=True)
class Question:
    """One node's table."""

    node: str
    subject: str
    outcomes: dict[str, str]  # for each `level` that is asked about, its words
    situations: tuple[Situation, ...]


@dataclass(frozen=True)
class Form:
    title: str
    population: str | None  # None for the top level
    setting: str | None  # that population, in words
    questions: tuple[Question, ...]


PRACTICE = Question(
    "practice",
    "The bus is late",
    {"": "true"},
    tuple(
        Situation("", (Fact("It is raining", rain), Fact("It is rush hour", rush)))
        for rain in ("false", "true")
        for rush in ("false", "true")
    ),
)


def is_elicited(declaration: ast.Declaration) -> bool:
    call = declaration.value if isinstance(declaration, ast.Node) else None
    return isinstance(call, ast.Call) and call.function.id == "elicited"


def forms_for(model: Model, untitled: str) -> list[Form]:
    """A form for each population that declares elicited nodes, as their answers are its own."""
    asked: set[int] = set()
    forms = []
    for population in model.populations.values():
        nodes = [
            node
            for node in population.nodes.values()
            if is_elicited(node.declaration) and id(node.declaration) not in asked
        ]
        asked.update(id(node.declaration) for node in nodes)
        if nodes:
            block = population.declaration
            questions = tuple(_question(node, _parents(node, population)) for node in nodes)
            name, setting = (block.name.id, block.label or block.name.id) if block else (None, None)
            forms.append(Form(model.title or untitled, name, setting, questions))
    return forms


def _parents(node: Node, population: Population) -> list[Node]:
    call = node.declaration.value
    assert isinstance(call, ast.Call)
    return [population.nodes[name.id] for name in call.arguments if isinstance(name, ast.Name)]


def _question(node: Node, parents: Sequence[Node]) -> Question:
    situations = tuple(
        Situation(
            given_text(parents, key),
            tuple(Fact(_subject(p), _words(p)[k]) for p, k in zip(parents, key, strict=True)),
        )
        for key in row_keys(parents)
    )
    outcomes = dict(zip(value_names(node), _words(node), strict=True))
    return Question(
        node.name, _subject(node), {"": "true"} if is_binary(node) else outcomes, situations
    )


def _subject(node: Node) -> str:
    return node.notes.label or node.name.replace("_", " ")


def _words(node: Node) -> list[str]:
    names = value_names(node)
    if is_binary(node):
        return ["true" if name == "1" else "false" for name in names]
    return [name.replace("_", " ") for name in names]
