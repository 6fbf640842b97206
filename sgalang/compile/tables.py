"""`table` and `elicited` nodes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from sgalang.compile import attributes, distributions, expressions, names, nodes
from sgalang.compile.answers import routes_of
from sgalang.compile.context import Place
from sgalang.compile.scopes import Scope
from sgalang.data.values import table_values
from sgalang.diagnostics import did_you_mean, error
from sgalang.model import ExpertPanel, Input, Node, NodePart, Notes
from sgalang.symbolic import build, domains, families
from sgalang.symbolic.build import noise, source
from sgalang.symbolic.dirichlet import Dirichlet, share, shares
from sgalang.symbolic.domains import Demand, Domain
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast

MOST_ROWS = 4_096
Key = tuple[float, ...]


def listed_parents(declaration: ast.Node, place: Place) -> list[Node]:
    call = declaration.value
    assert isinstance(call, ast.Call)
    if call.given:
        raise error("list the parents with commas", call.given[0].span)
    parents = []
    for argument in call.arguments:
        name = names.node_named(argument, place).name.id
        assert isinstance(argument, ast.Name)
        if name in place.parents:
            raise error(f"`{name}` is already listed", argument.span, "list it once")
        place.parents[name] = argument
        parent = nodes.built(place.compilation, place.scope, name).node
        if parent.values is None and parent.declaration.value:
            hint = f"make a node for what matters of it, such as `node high = {name} > 0`"
            raise error(
                f"`{name}` takes too many values to have a row for each", argument.span, hint
            )
        parents.append(parent)
    return parents


def position(parent: Node, place: Place) -> Vertex:
    """Which of its values the parent has.

    An intervention or a stand-in may give it none of them.
    """
    values, value = table_values(parent), nodes.placeholder(parent.name)
    span = place.parents[parent.name].span
    wording = "one of " + ", ".join(parent.levels or (f"{each:g}" for each in values))
    demand = Demand(Domain(wording, 0, len(values) - 1, whole=True), f"`{parent.name}`", span)
    if values == tuple(range(len(values))):
        return build.check(demand, value)
    hits = [build.compare("==", value, build.const(each)) for each in values]
    return build.check(demand, build.weighted(zip(itertools.count(1.0), hits, strict=False), -1))


def row_text(parents: Sequence[Node], key: Key) -> str:
    pairs = zip(parents, key, strict=True)
    return ", ".join(f"{p.name}={p.levels[int(v)] if p.levels else f'{v:g}'}" for p, v in pairs)


def lower_table(declaration: ast.Node, owner: Scope, place: Place) -> Vertex:
    parents = listed_parents(declaration, place)
    sizes = [len(table_values(parent)) for parent in parents]
    if math.prod(sizes) > MOST_ROWS:
        hint = "combine some parents in a node of their own"
        raise error(
            f"this table is past the limit of {MOST_ROWS:,} rows", declaration.name.span, hint
        )
    keys = list(itertools.product(*map(table_values, parents)))
    place.compilation.spend(len(keys), declaration.span)
    unknowns = _Unknowns(declaration, owner, place, [row_text(parents, key) for key in keys])
    if attributes.form_of(declaration) == "elicited":
        rows = _elicited(declaration, parents, unknowns, place)
    else:
        rows = _stated(declaration, parents, keys, place)
        if certainty := attributes.single(declaration, "certainty"):
            weight = expressions.constant(certainty, place, "the certainty", domains.CASES_WORTH)
            if not all(chance.constant for row in rows for chance in row):
                hint = "write numbers, or leave out `certainty` and let parameters carry the doubt"
                raise error(
                    "with a `certainty`, each entry must be a constant", certainty.span, hint
                )
            rows = unknowns.rows(
                build.ZERO, [("", weight, [[c.data for c in row] for row in rows])]
            )
    if not rows:
        count = len(attributes.levels(declaration)) or 2
        return nodes.unstated(
            place.owner,
            "has no experts' answers yet (`sga elicit`, then `answers from`)",
            place.parents,
            count,
        )
    strides = [float(math.prod(sizes[at + 1 :])) for at in range(len(sizes))]
    index = build.weighted(zip(strides, (position(p, place) for p in parents), strict=True))
    chances = [build.lookup(index, column) for column in zip(*rows, strict=True)]
    u = noise(f"{place.owner}#0")
    if len(chances) == 2 and not unknowns.made:
        return build.draw(families.BERNOULLI, u, chances[1])
    return build.draw(families.categorical(len(chances)), u, *chances)


def _stated(
    declaration: ast.Node, parents: list[Node], keys: list[Key], place: Place
) -> list[list[Vertex]]:
    world = Place(place.compilation, place.scope)
    found: dict[Key, list[Vertex]] = {}

    def read(row: ast.Row) -> None:
        key = _key(row, parents, world)
        if key in found:
            raise error(
                f"there is already a row for {row_text(parents, key)}", row.span, "keep one"
            )
        found[key] = _chances(row, attributes.levels(declaration), world)

    place.compilation.problems.each(declaration.rows, read)
    if missing := [row_text(parents, key) for key in keys if key not in found]:
        more = f" (and {len(missing) - 4} more)" if len(missing) > 4 else ""
        hint = f"add `{missing[0]}: …`" if parents else "with no parents, write `bernoulli(p)`"
        raise error(
            f"the table has no row for {'; '.join(missing[:4])}{more}", declaration.name.span, hint
        )
    return [found[key] for key in keys]


def _key(row: ast.Row, parents: list[Node], world: Place) -> Key:
    given = {setting.name.id: setting for setting in row.key}
    known = [parent.name for parent in parents]
    for name, setting in given.items():
        if name not in known:
            hint = did_you_mean(name, known) or "add it to `table(…)`, or take it out of the row"
            raise error(f"`{name}` is not a parent in this table", setting.name.span, hint)
    if len(row.key) != len(parents) or len(given) != len(parents):
        raise error(f"a row names each of {', '.join(known)} once", row.span)
    key = []
    for parent in parents:
        written = given[parent.name].value
        value = names.among(written, parent.levels, world)
        near = [v for v in table_values(parent) if value.constant and math.isclose(v, value.data)]
        if not near:
            hint = "it takes " + ", ".join(
                parent.levels or (f"{v:g}" for v in table_values(parent))
            )
            raise error(f"`{parent.name}` is never {written.span.text}", written.span, hint)
        key.append(near[0])
    return tuple(key)


def _chances(row: ast.Row, levels: tuple[str, ...], world: Place) -> list[Vertex]:
    entries = row.values
    if levels and len(entries) == 1 and isinstance(entries[0], ast.Bracketed):
        entries = entries[0].items
    if len(entries) != (len(levels) or 1):
        wanted = f"a probability for each of {', '.join(levels)}" if levels else "one probability"
        raise error(f"a row takes {wanted}", row.span, attributes.comma_hint(row.span))
    one = "an entry of a table"
    if levels:
        return distributions.summing_to_one(entries, row, world, one, "the probabilities of a row")
    chance = expressions.within(entries[0], world, domains.PROBABILITY, one)
    return [build.negation(chance), chance]


Opinion = tuple[str, float, Sequence[Sequence[float]]]  # whose, its certainty, and its rows


class _Unknowns:
    """Makes the Dirichlet rows of one table, and lists them among the model's inputs."""

    def __init__(self, declaration: ast.Node, owner: Scope, place: Place, rows: list[str]) -> None:
        self._declaration, self.owner, self._place, self._rows = declaration, owner, place, rows
        self.name = owner.qualified(declaration.name.id)
        self.made = False

    def rows(self, expert: Vertex, opinions: Sequence[Opinion]) -> list[list[Vertex]]:
        self.made, rows = True, []
        for at, text in enumerate(self._rows):
            name = f"{self.name}[{text}]"
            options = [
                shares(Dirichlet(f"{name}{whose}", tuple(certainty * p for p in table[at])))
                for whose, certainty, table in opinions
            ]
            values = range(len(opinions[0][2][at]))
            rows.append([share(((0, value),), expert, *options) for value in values])
            self.declare(
                NodePart("row", self._declaration.name.id, text),
                rows[-1][-1],
                options[0] if len(options) == 1 else None,
            )
        return rows

    def declare(
        self, part: NodePart, value: Vertex, own: Vertex | None, labels: tuple[str, ...] = ()
    ) -> None:
        unknown = Input(
            part,
            "choice" if part.kind == "expert" else "shares",
            value,
            self._declaration,
            self.owner.name,
            Notes(),
            own,
            alternatives=labels,
        )
        self._place.compilation.list_unknown(unknown, self._place.scope)


def _elicited(
    declaration: ast.Node, parents: list[Node], unknowns: _Unknowns, place: Place
) -> list[list[Vertex]]:
    from sgalang.data.answer_routes import Asked
    from sgalang.data.answers import read_answers

    levels = attributes.levels(declaration)
    values = tuple(map(float, range(len(levels) or 2)))
    notes, owner = Notes(declaration.label), unknowns.owner
    node = Node(place.owner, declaration, notes, declaration.latent, levels, values, None)
    pooled = attributes.word(declaration, "pool", "average", "mixture") == "average"
    answers = routes_of(place.compilation).rows_for(Asked(declaration, owner.declaration))
    panel = read_answers(answers, node, parents, as_asked=place.scope is owner)
    if not panel:
        return []
    name, count = f"{unknowns.name}.expert", len(panel)
    place.compilation.panels[name] = ExpertPanel(unknowns.owner.name, declaration.name.id, panel)
    if pooled or count == 1:
        by_row = zip(*(table.rows for table in panel), strict=True)
        mean = [[sum(each) / count for each in zip(*rows, strict=True)] for rows in by_row]
        return unknowns.rows(build.ZERO, [("", sum(t.certainty for t in panel) / count, mean)])
    expert = build.draw(
        families.categorical(count), source(name), *[build.const(1 / count)] * count
    )
    unknowns.declare(
        NodePart("expert", declaration.name.id),
        expert,
        source(name),
        tuple(table.expert for table in panel),
    )
    return unknowns.rows(expert, [(f" by {t.expert}", t.certainty, t.rows) for t in panel])
