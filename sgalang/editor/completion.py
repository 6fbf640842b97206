"""The words that could come next. The line being typed rarely parses, so tokens say where it is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal

from sgalang.compile.attributes import check_attributes
from sgalang.compile.problems import Problems
from sgalang.diagnostics import SgaError, Source
from sgalang.editor.document import OpenFile
from sgalang.editor.navigation import local_names, members, parts_at, visible
from sgalang.editor.vocabulary import ATTRIBUTES, CALLS
from sgalang.ipcc import SUPPORT_WORDS
from sgalang.records import record
from sgalang.syntax import ast
from sgalang.syntax.forms import FORMS
from sgalang.syntax.layout import lay_out
from sgalang.syntax.parser import parse
from sgalang.syntax.printer import format_declaration
from sgalang.syntax.tokens import CLAUSE_WORDS, RESERVED, Token, scan


@record()
class Suggestion:
    word: str
    kind: Literal["Keyword", "Variable", "Function", "Property", "EnumMember", "Module"]
    detail: str = ""


def suggest(document: OpenFile, offset: int) -> list[Suggestion]:
    tokens = list(takewhile(lambda token: token.start < offset, scan(document.source)))
    if tokens and tokens[-1].end >= offset:
        last = tokens[-1]
        if last.kind in ("COMMENT", "OPEN_TEXT", "NUMBER") or (
            last.kind == "TEXT" and last.end > offset
        ):
            return []
        if last.kind == "NAME" or last.kind in RESERVED:
            tokens.pop()
    try:
        statement, owner = _place([*tokens, Token("NAME", "", document.source, offset, offset)])
    except SgaError:
        return []
    found: dict[tuple[str, str], Suggestion] = {}
    for each in _within(document, offset, statement) if statement else _openings(owner):
        found.setdefault((each.word, each.kind), each)
    return list(found.values())


def _place(tokens: list[Token]) -> tuple[list[str], list[str]]:
    """The words of the statement before the last token, and of the one whose block it is in."""
    cursor = tokens[-1]
    statements: list[list[str]] = [[]]
    for token in takewhile(lambda token: token is not cursor, lay_out(tokens)[0]):
        if token.kind == "{":
            statements.append([])
        elif token.kind == "}" and len(statements) > 1:
            statements.pop()
        elif token.kind == "END":
            statements[-1] = []
        else:
            statements[-1].append(token.text)
    return statements[-1], statements[-2] if len(statements) > 1 else []


def _openings(owner: Sequence[str]) -> Iterator[Suggestion]:
    keyword = owner[0] if owner else ""
    for word, example in FORMS.items():
        if keyword in (("decision",) if word == "option" else ("", "population", "view")):
            yield Suggestion(word, "Keyword", example)
    yield from (Suggestion(key, "Property", ATTRIBUTES[key]) for key in _attributes(owner))


def _attributes(owner: Sequence[str]) -> list[str]:
    """Those that the compiler lets this declaration have."""
    block = "; ".join(f'{key}: ""' for key in ATTRIBUTES)
    declarations, _ = parse(Source("", f"{' '.join(owner)} {{ {block} }}"))
    if not declarations:
        return []
    problems = Problems(())
    check_attributes(declarations[0], problems)
    refused = {fault.span.text for fault in problems.errors if fault.span}
    return [key for key in ATTRIBUTES if key not in refused]


def _within(document: OpenFile, offset: int, statement: Sequence[str]) -> Iterator[Suggestion]:
    program = document.program
    parts = parts_at(program, document.source, offset)
    dotted = statement[-1] == "." and len(statement) > 1
    asked_in = statement[statement.index("in") + 1 :][:1] if "in" in statement[:4] else []
    population = statement[-2] if dotted else asked_in[0] if asked_in else None
    named = [
        target.declaration
        for target in visible(program, parts, population)
        if isinstance(target.declaration, ast.Named)
    ]
    if statement[-1] in ("in", "each") and statement[0] != "param" and "=" not in statement:
        yield Suggestion("base", "Module")
        yield from (_suggestion(each) for each in named if isinstance(each, ast.Population))
        return
    yield from (_suggestion(each) for each in named if not (dotted and isinstance(each, ast.Def)))
    if dotted:
        return
    yield from (Suggestion(name.id, "Variable") for name in local_names(parts))
    yield from (Suggestion(name.id, "EnumMember") for each in named for name in members(each))
    if "support" in statement:
        for word, (low, high) in SUPPORT_WORDS.items():
            yield Suggestion(word, "EnumMember", f"[{low:g}, {high:g}]")
    yield from (Suggestion(name, "Function", form) for name, (form, _) in CALLS.items())
    yield from (Suggestion(word, "Keyword") for word in sorted(RESERVED | CLAUSE_WORDS))


def _suggestion(declaration: ast.Named) -> Suggestion:
    detail = declaration.label or format_declaration(declaration).split("\n")[0][:80]
    if isinstance(declaration, ast.Def):
        return Suggestion(declaration.name.id, "Function", detail)
    is_block = isinstance(declaration, ast.Population)
    return Suggestion(declaration.name.id, "Module" if is_block else "Variable", detail)
