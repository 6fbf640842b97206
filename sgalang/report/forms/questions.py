"""What experts are asked: the same questions for the page and for the spreadsheet."""

from __future__ import annotations

from sgalang.compile.attributes import form_of
from sgalang.compile.unanswered import unanswered_populations
from sgalang.data.answers import given_text, row_keys
from sgalang.data.values import is_binary, value_names
from sgalang.data.wording import Fact, facts_at, former_labels, question_of, subject_of, words_of
from sgalang.model import Node, Population
from sgalang.records import record
from sgalang.syntax import ast
from sgalang.syntax.program import Program

# The words of the certainty scale, as an expert is told them.
CERTAINTY_MEANINGS = {
    "very low": "Little more than a guess",
    "low": "I have a rough idea",
    "medium": "I have some experience of this",
    "high": "I know this well",
    "very high": "I have good data on this",
}


@record()
class FormRow:
    given: str  # as an answers file has it
    facts: tuple[Fact, ...]


@record()
class FormQuestion:
    """One node's table."""

    node: str
    subject: str
    outcomes: dict[str, str]  # for each `level` that is asked about, its words
    situations: tuple[FormRow, ...]

    def asked(self, situation: FormRow, outcome: str) -> str:
        return question_of(situation.facts, Fact(self.subject, outcome))


@record()
class Form:
    title: str | None
    file: str  # the model's name, without its folder or ending
    population: str | None  # None for the top level
    setting: str | None  # that population, in words
    questions: tuple[FormQuestion, ...]
    relabelled: dict[str, str]  # for each former label, today's

    @property
    def heading(self) -> str:
        return self.title or self.file


PRACTICE = FormQuestion(
    "practice",
    "The bus is late",
    {"": "true"},
    tuple(
        FormRow("", (Fact("It is raining", rain), Fact("It is rush hour", rush)))
        for rain in ("false", "true")
        for rush in ("false", "true")
    ),
)


def forms_for(program: Program, file: str) -> list[Form]:
    """A form for each population that declares elicited nodes, as their answers are its own."""
    title = next((d.text for d in program.declarations if isinstance(d, ast.Title)), None)
    asked: set[int] = set()
    forms = []
    for population in unanswered_populations(program):
        nodes = [
            node
            for node in population.nodes.values()
            if form_of(node.declaration) == "elicited" and id(node.declaration) not in asked
        ]
        asked.update(id(node.declaration) for node in nodes)
        if nodes:
            # The author's order is the one that tells the story.
            nodes.sort(key=lambda n: (n.declaration.span.source.name, n.declaration.span.start))
            block = population.declaration
            questions = tuple(_question(node, population) for node in nodes)
            name, setting = (block.name.id, block.label or block.name.id) if block else (None, None)
            relabelled = {
                old: subject_of(node)
                for node in population.nodes.values()
                for old in former_labels(node.declaration)
            }
            relabelled |= dict.fromkeys(former_labels(block) if block else (), setting or "")
            forms.append(Form(title, file, name, setting, questions, relabelled))
    return forms


def _question(node: Node, population: Population) -> FormQuestion:
    parents = [population.nodes[name] for name in node.parents]
    situations = tuple(
        FormRow(given_text(parents, key), facts_at(parents, key)) for key in row_keys(parents)
    )
    outcomes = dict(zip(value_names(node), words_of(node), strict=True))
    return FormQuestion(
        node.name, subject_of(node), {"": "true"} if is_binary(node) else outcomes, situations
    )
