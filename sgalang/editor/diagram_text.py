"""The syntax that dagitty, DOT and CausalQueries share, as a tree of statements."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

import lark

from sgalang.diagnostics import Source, Span, error
from sgalang.records import record
from sgalang.syntax.limits import MAX_TOKENS

# A header, `dag name { … }`, reads as bare nodes and a group; the caller tells them apart.
_GRAMMAR = r"""
start: (statement | ";")*
?statement: id "=" value -> option
    | operand (LINK operand)* attributes
?operand: node
    | node ("," node)+ -> listed
    | ("subgraph"i id?)? OPEN start "}" -> group
node: id (":" id)*
attributes: ("[" (attribute | ";" | ",")* "]")*
attribute: id ("=" value)?
?value: id | (HTML | NEGATIVE) -> id
id: WORD | QUOTED ("+" QUOTED)*

OPEN: "{"
LINK: /<->|@->|<-@|--@|@-@|@--|->|<-|--/
NEGATIVE: /-[0-9.]+/
WORD: /[\w.\u0300-\u036f\u0900-\u0dff]+/
QUOTED: /"(?:\\.|[^"\\])*"/s
HTML: /<(?:[^<>]|<[^<>]*>)*>/
%ignore /\s+|\/\/.*|(?<!\S)#.*/
%ignore /\/\*.*?\*\//s
"""


@record()
class Id:
    text: str
    quoted: bool
    span: Span


@record()
class Subgraph:
    statements: tuple[Statement, ...]
    span: Span
    braced: bool = True  # or a list, `a, b`


@record()
class Statement:
    """A node or a group, or a path of them; `links[i]` follows `operands[i]`."""

    operands: tuple[Id | Subgraph, ...]
    links: tuple[Id, ...]
    attributes: dict[str, str]


def read_statements(within: Span) -> tuple[Statement, ...]:
    builder = _Builder(within)
    parser: Any = _parser().parse_interactive(within.text)
    try:
        for count, token in enumerate(parser.iter_parse()):
            if count > MAX_TOKENS:
                message = f"the diagram is past the limit of {MAX_TOKENS:,} words and signs"
                raise error(message, builder.span(token))
        statements: tuple[Statement, ...] = builder.transform(parser.feed_eof())
    except lark.UnexpectedInput as problem:
        ended = isinstance(problem, lark.UnexpectedToken) and problem.token.type == "$END"
        at = within.start + (len(within.text.rstrip()) if ended else problem.pos_in_stream or 0)
        raise error(
            "the diagram ends too soon" if ended else "the diagram cannot be read from here",
            Span(within.source, at, at + (not ended)),
            "write arrows as `X -> Y; X <-> Y`, close each bracket and quote, and put a name "
            'with spaces or signs in quotes: `"blood pressure"`',
        ) from None
    return statements


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, parser="lalr", maybe_placeholders=False)


class _Builder(lark.visitors.Transformer_NonRecursive[lark.Token, Any]):
    def __init__(self, within: Span) -> None:
        super().__init__()
        self._source: Source = within.source
        self._offset = within.start

    def span(self, token: lark.Token) -> Span:
        start = self._offset + (token.start_pos or 0)
        return Span(self._source, start, start + len(token))

    def id(self, tokens: list[lark.Token]) -> Id:
        first = tokens[0]
        if first.type in ("WORD", "NEGATIVE"):
            return Id(str(first), False, self.span(first))
        text = "".join(token[1:-1] for token in tokens).replace("\\\n", "").replace('\\"', '"')
        if first.type == "HTML":
            text = re.sub(r"<[^<>]*>", " ", text)
        return Id(text, True, self.span(first))

    def LINK(self, token: lark.Token) -> Id:
        return Id(str(token), False, self.span(token))

    def node(self, ids: list[Id]) -> Id:
        return ids[0]  # the rest is a port, which only says where an arrow is drawn

    def listed(self, ids: list[Id]) -> Subgraph:
        return Subgraph(
            tuple(Statement((each,), (), {}) for each in ids), ids[1].span, braced=False
        )

    def group(self, parts: list[Any]) -> Subgraph:
        return Subgraph(parts[-1], self.span(parts[-2]))

    def attribute(self, ids: list[Id]) -> tuple[str, str]:
        return ids[0].text, ids[1].text if len(ids) > 1 else ""

    def attributes(self, pairs: list[tuple[str, str]]) -> dict[str, str]:
        return dict(pairs)

    def option(self, ids: list[Id]) -> Statement:
        return Statement((Id("graph", False, ids[0].span),), (), {ids[0].text: ids[1].text})

    def statement(self, parts: list[Any]) -> Statement:
        return Statement(tuple(parts[:-1:2]), tuple(parts[1:-1:2]), parts[-1])

    def start(self, statements: list[Statement]) -> tuple[Statement, ...]:
        return tuple(statements)
