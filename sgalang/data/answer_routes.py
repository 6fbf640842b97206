"""Which rows of the answers files belong to which node. No table may be left over."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from sgalang.data.answer_file import AnswerRow, answers_in
from sgalang.data.cells import listed
from sgalang.data.faults import Faults
from sgalang.data.wording import former_labels, plain
from sgalang.diagnostics import SgaError, did_you_mean, error
from sgalang.files import Files
from sgalang.records import record
from sgalang.syntax import ast


@record()
class Asked:
    """An elicited node, and the population's block that declares it."""

    node: ast.Node
    block: ast.Population | None

    @property
    def population(self) -> str:
        return self.block.name.id if self.block else "base"

    def is_meant_by(self, answer: AnswerRow) -> bool:
        names = self.population, *(former_labels(self.block) if self.block else ())
        return plain(answer.population) in ("", *map(plain, names))


class AnswerRoutes:
    def __init__(self, files: Files, shared: Sequence[ast.Answers]) -> None:
        self._files, self._shared = files, shared

    def rows_for(self, asked: Asked) -> list[AnswerRow]:
        rows = [row for row in self._offered(asked) if asked.is_meant_by(row)]
        answered = [row for row in rows if row.probability is not None]
        if (entry := asked.node.attribute("from")) and not answered:
            hint = "add a file with its table, or check the `node` column"
            if other := next((r for r in self._offered(asked) if r.probability is not None), None):
                raise self._unused(other, asked.node.name.id, [asked])
            raise error(f"no expert has answered for `{asked.node.name.id}`", entry.span, hint)
        if block := asked.block:
            now = block.label or block.name.id
            settings = ("", *map(plain, (now, *former_labels(block))))
            for row in (row for row in answered if plain(row.setting) not in settings):
                raise row.error(
                    f"{row.expert} answered for another setting\n"
                    f"  was asked about: {row.setting}\n  now reads: {now}",
                    "ask again with new forms; or, if the meaning is unchanged, add "
                    f'`formerly: "{row.setting}"` to the population `{block.name.id}`',
                )
        return rows

    def check_all_used(self, every: Sequence[Asked]) -> None:
        """`every` has the nodes of views too."""
        faults = Faults()
        takers: dict[int, set[str]] = {}
        for asked in every:
            for row in filter(asked.is_meant_by, self._offered(asked)):
                takers.setdefault(id(row), set())
                if not asked.node.attribute("from"):
                    takers[id(row)].add(asked.population)
        ignored = {
            name.span.text
            for entry in filter(None, (each.attribute("ignore") for each in self._shared))
            for name in entry.values
        }
        for path in self._paths(asked.node for asked in every):
            for name, rows in answers_in(self._files, path).items():
                answered = [row for row in rows if row.probability is not None]
                left = (row for row in answered if id(row) not in takers and name not in ignored)
                if unused := next(left, None):
                    faults.add(self._unused(unused, name, every))
                elif both := next((r for r in answered if len(takers.get(id(r), ())) > 1), None):
                    message = f"this table for `{name}` does not say which population it is about"
                    hint = (
                        f"add a column `population`, with one of {listed(sorted(takers[id(both)]))}"
                    )
                    faults.add(both.error(message, hint))
        faults.raise_any()

    def _offered(self, asked: Asked) -> Iterator[AnswerRow]:
        faults = Faults()
        for path in self._paths([asked.node]):
            with faults.caught():
                yield from answers_in(self._files, path).get(asked.node.name.id, ())
        faults.raise_any()

    def _paths(self, nodes: Iterable[ast.Node]) -> list[ast.Text]:
        """The whole model's files and these nodes' own, each once."""
        lists: list[Sequence[ast.Expr]] = [each.files for each in self._shared]
        lists += [entry.values for node in nodes if (entry := node.attribute("from"))]
        found: dict[str, ast.Text] = {}
        for own in lists:
            for at, value in enumerate(own):
                if not isinstance(value, ast.Text):
                    hint = 'write `from: "first.csv", "second.xlsx"`'
                    raise error("`from` takes the names of files, in quotes", value.span, hint)
                if value in own[:at]:
                    raise error("this file is named twice", value.span, "delete one")
                found.setdefault(self._files.locate(value.value, value.span), value)
        return list(found.values())

    @staticmethod
    def _unused(row: AnswerRow, name: str, every: Sequence[Asked]) -> SgaError:
        alike = [each for each in every if each.node.name.id == name]
        if not alike:
            near = did_you_mean(name, (each.node.name.id for each in every))
            hint = (
                near or f"correct the name; or leave it out: `answers from … {{ ignore: {name} }}`"
            )
            return row.error(f"the model has no elicited node `{name}`", hint)
        whose = f"{row.expert}'s table for `{name}`"
        if any(each.is_meant_by(row) for each in alike):
            hint = 'name the files once for the whole model: `answers from "a.csv", "b.csv"`'
            return row.error(f"{whose} is not used, as that node does not name this file", hint)
        return row.error(
            f"{whose} was given for the population `{row.population}`, "
            f"and the model asks it in {listed(each.population for each in alike)}",
            f'ask again; or give a renamed population `formerly: "{row.population}"`',
        )
