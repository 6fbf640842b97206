"""What the name at a place in a file refers to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sgalang.compile.attributes import is_alternative
from sgalang.diagnostics import Source, Span
from sgalang.records import record
from sgalang.syntax import ast
from sgalang.syntax.program import Program

Block = ast.Population | ast.View


@record()
class Referent:
    """`span` is where it is named in `declaration`, which stands in `blocks`, outermost first."""

    span: Span
    declaration: ast.Declaration
    blocks: tuple[Block, ...] = ()


def parts_at(program: Program, source: Source, offset: int) -> list[ast.Syntax]:
    """The parts of the tree that hold this place, outermost first."""
    return [
        part
        for declaration in program.declarations
        if declaration.span.source.name == source.name and _holds(declaration, offset)
        for part in ast.walk(declaration)
        if _holds(part, offset)
    ]


def resolve(program: Program, parts: Sequence[ast.Syntax]) -> Referent | None:
    """What the innermost of `parts` refers to, or declares."""
    if not parts:
        return None
    *outer, part = parts
    blocks = tuple(each for each in outer if isinstance(each, Block))
    owner = next(each for each in reversed(parts) if isinstance(each, ast.Declaration))
    if isinstance(owner, ast.Edge) and (part is owner or part in owner.arrows):
        return Referent(part.span, owner, blocks)
    if isinstance(part, ast.Arrow):
        return _edge(part, visible(program, parts, part.tail.owner))
    if not isinstance(part, ast.Name):
        return None
    if isinstance(owner, ast.Named) and part is owner.name:
        return Referent(part.span, owner, blocks)
    if is_key(parts):
        return None
    if local := next(
        (name for name in local_names(outer) if name.id == part.id and not part.owner), None
    ):
        return Referent(local.span, owner, blocks)
    return _named(program, parts, part)


def local_names(parts: Sequence[ast.Syntax]) -> Iterator[ast.Name]:
    for part in reversed(parts):
        if isinstance(part, ast.Series):
            yield part.index
        elif isinstance(part, ast.Def):
            yield from part.parameters
        elif isinstance(part, ast.Named):
            yield from (e.variable for e in part.name.subscripts if isinstance(e, ast.Binding))


def visible(program: Program, parts: Sequence[ast.Syntax], owner: str | None) -> list[Referent]:
    """The declarations seen from `parts`, or from the population `owner`; overrides first."""
    views = tuple(part for part in parts if isinstance(part, ast.View))[:1]
    layers = [(view.body, views) for view in views] + [(program.declarations, ())]
    top = [Referent(each.span, each, blocks) for body, blocks in layers for each in body]
    found: list[Referent] = []
    seen: set[str] = set()  # a file that is being edited may derive a population from itself
    population = owner or _population(parts)
    while population and population not in seen:
        seen.add(population)
        parent = None
        for target in top:
            block = target.declaration
            if isinstance(block, ast.Population) and block.name.id == population:
                found += [Referent(each.span, each, (*target.blocks, block)) for each in block.body]
                parent = block.parent or parent
        population = parent.id if parent else None
    return found + top


def members(declaration: ast.Syntax) -> list[ast.Name]:
    """The alternatives of a choice, the levels of a node, or the names of an index."""
    if isinstance(declaration, ast.Index):
        return [each for each in declaration.members if isinstance(each, ast.Name)]
    if isinstance(declaration, ast.Choice):
        return [entry.key for entry in declaration.attributes if is_alternative(entry)]
    levels = declaration.attribute("levels") if isinstance(declaration, ast.Node) else None
    return [value for value in levels.values if isinstance(value, ast.Name)] if levels else []


def is_called(parts: Sequence[ast.Syntax]) -> bool:
    return isinstance(parts[-2], ast.Call) and parts[-2].function is parts[-1]


def is_key(parts: Sequence[ast.Syntax]) -> bool:
    return isinstance(parts[-2], ast.Attribute) and parts[-2].key is parts[-1]


def _named(program: Program, parts: Sequence[ast.Syntax], name: ast.Name) -> Referent | None:
    if name.owner == "row":
        return None
    targets = visible(program, parts, name.owner)
    queries = {t.declaration.name.id for t in targets if isinstance(t.declaration, ast.Query)}
    wanted = name.owner if name.owner in queries else name.id  # `value.Kenya` is from `value`
    for target in targets:
        each = target.declaration
        same_kind = isinstance(each, ast.Def) == is_called(parts)
        if isinstance(each, ast.Named) and each.name.id == wanted and same_kind:
            return Referent(each.name.span, each, target.blocks)
    # Several nodes may have a level `low`: prefer the one that is named beside it.
    beside = {part.id for part in ast.walk(parts[-2]) if isinstance(part, ast.Name)}
    owners = [
        (each.name.id not in beside, Referent(member.span, each, target.blocks))
        for target in targets
        if isinstance(each := target.declaration, ast.Named) and not is_called(parts)
        for member in members(each)
        if member == name
    ]
    return min(owners, key=lambda pair: pair[0])[1] if owners else None


def _edge(arrow: ast.Arrow, targets: list[Referent]) -> Referent | None:
    def identity(each: ast.Arrow) -> object:
        ends = (each.tail.id, each.head.id)
        return set(ends) if each.bidirected else ends

    for target in targets:
        for each in target.declaration.arrows if isinstance(target.declaration, ast.Edge) else ():
            if identity(each) == identity(arrow):
                return Referent(each.span, target.declaration, target.blocks)
    return None


def _population(parts: Sequence[ast.Syntax]) -> str | None:
    for part in reversed(parts):
        if isinstance(part, ast.Population):
            return part.name.id
        if isinstance(within := getattr(part, "population", None), ast.Name):
            return within.id
    return None


def _holds(part: ast.Syntax, offset: int) -> bool:
    return part.span.start <= offset <= part.span.end
