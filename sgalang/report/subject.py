"""A result, with the names, anchors and headline figures that all sections share."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from sgalang.analysis.estimate import HEAVY_TAILS
from sgalang.analysis.queries import Answer
from sgalang.model import Input
from sgalang.report.document import Headline, Paragraph, Run, Text
from sgalang.report.labels import Labels, local_name
from sgalang.result import Result
from sgalang.syntax import ast

MOST_ROWS = 15
MOST_CHARTED = 4  # queries


class Subject(Labels):
    def __init__(self, result: Result) -> None:
        super().__init__(result.posterior.model)
        self.result, self.posterior = result, result.posterior
        self.headlines: dict[str, Headline] = {}

    @cached_property
    def sites(self) -> dict[str, dict[str, Answer]]:
        """The answers to each query that is asked `in each` site, by their names."""
        found: dict[str, dict[str, Answer]] = {}
        for name, answer in self.result.queries.items():
            if self.model.queries[name].declaration.each:
                found.setdefault(name.partition(".")[0], {})[name] = answer
        return found

    @cached_property
    def answers(self) -> dict[str, Answer]:
        """Those that are asked once, in the order of `featured`."""
        queries = self.model.queries
        return {n: a for n, a in self.featured.items() if not queries[n].declaration.each}

    @cached_property
    def featured(self) -> dict[str, Answer]:
        """The answers to go into, with three sites for each table. The target's come first."""
        queries = self.model.queries
        found = [
            pair for pair in self.result.queries.items() if not queries[pair[0]].declaration.each
        ]
        for answers in self.sites.values():
            found += sorted(answers.items(), key=lambda pair: -middle(pair[1]))[:3]
        observed = self.model.observations.values()
        named = {
            part.id
            for each in observed
            for part in ast.walk(each.declaration.likelihood)
            if isinstance(part, ast.Name)
        }
        studied = {queries[name].population for name in named & queries.keys()}
        studied |= {each.population for each in self.model.datasets.values()}
        studied |= {place.id for each in observed if (place := each.declaration.population)}
        studied |= {gap.start_population for gap in self.result.gaps}
        studied.discard("base")  # where a query that only reads other queries is asked
        return dict(
            sorted(found, key=lambda pair: (pair[1].population in studied, pair[0] in named))
        )

    @cached_property
    def lead(self) -> str | None:
        """The query that page one is about, unless it is about sites."""
        first = next(iter(self.featured), None)
        return first if first in self.answers else None

    @cached_property
    def declared(self) -> list[list[Input]]:
        """The inputs that each declaration gives: one, or one for each of several populations."""
        groups: dict[tuple[object, str], list[Input]] = {}
        for each in self.model.inputs.values():
            # One `table` or `types` node gives many inputs.
            part = "" if each.kind == "assumption" else local_name(each)
            groups.setdefault((each.declaration.span, part), []).append(each)
        return list(groups.values())

    @cached_property
    def assumptions(self) -> list[list[Input]]:
        return [group for group in self.declared if group[0].kind == "assumption"]

    @cached_property
    def anchors(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for group in self.assumptions:
            anchor = "assumption-" + slug(self.group_name(group))
            while anchor in found.values():
                anchor += "-"
            found |= {each.name: anchor for each in group}
        return found

    def input_link(self, name: str) -> Run:
        anchor = self.anchors.get(name)
        return Run(self.input_label(name), "link" if anchor else "plain", anchor or "")

    def headline(
        self, key: str, text: str, value: float | None = None, error: float | None = 0
    ) -> Run:
        self.headlines[key] = Headline(text, value, error or 0.0)
        return Run(text, "headline", key)


def stated_text(declared: ast.Declaration, key: str) -> str:
    entry = declared.attribute(key)
    return entry.values[0].value if entry and isinstance(entry.values[0], ast.Text) else ""


def trusts_mean(answer: Answer) -> bool:
    return answer.mean is not None and answer.caution != HEAVY_TAILS


def middle(answer: Answer) -> float:
    return (answer.mean if trusts_mean(answer) else answer.quantiles["0.5"]) or 0.0


def slug(name: str) -> str:
    """Safe in an address and in a LaTeX label."""
    name = name.replace("<->", "-with-").replace("->", "-to-")
    return re.sub(r"[^A-Za-z0-9.-]", lambda c: "-" if c[0] in "_ " else f"u{ord(c[0]):x}", name)


def left_out(
    items: Sequence[object], most: int, things: str, command: str = "sga run --json"
) -> Paragraph | None:
    if len(items) <= most:
        return None
    text: Text = f"{len(items) - most:,} more {things} are not shown; "
    return Paragraph([text, Run(command, "code"), " lists them all."], "note")
