"""Pygments highlighting, from the parser's own tokens."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from pygments import token as style
from pygments.lexer import Lexer

from sgalang.diagnostics import Source
from sgalang.syntax.tokens import CLAUSE_WORDS, RESERVED, STATEMENT_WORDS, Token, scan, words

_BY_KIND = {
    **dict.fromkeys(RESERVED, style.Keyword),
    **dict.fromkeys(words("and or not"), style.Operator.Word),
    **dict.fromkeys(words("true false"), style.Keyword.Constant),
    **dict.fromkeys(words("( ) [ ] { } , ; : ."), style.Punctuation),
    **dict.fromkeys(words("STRAY FOREIGN OPEN_TEXT"), style.Error),
    "NUMBER": style.Number,
    "TEXT": style.String,
    "COMMENT": style.Comment.Single,
    "NEWLINE": style.Whitespace,
}
_STATEMENT_STARTS = words("NEWLINE { ;")


class SgaLexer(Lexer):
    name = "sgalang"
    aliases = ["sga", "sgalang"]  # noqa: RUF012 (Pygments declares them as lists)
    filenames = ["*.sga"]  # noqa: RUF012

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, style._TokenType, str]]:
        source = Source("", text)
        before = end = Token("NEWLINE", "", source, 0, 0)
        before_style = style.Whitespace
        for token, after in pairwise([*scan(source), end]):
            if before.end < token.start:
                yield before.end, style.Whitespace, text[before.end : token.start]
            if token.kind == "NAME":
                before_style = _name_style(before, before_style, token, after)
            else:
                before_style = _BY_KIND.get(token.kind, style.Operator)
            yield token.start, before_style, token.span.text
            before = token
        if before.end < len(text):
            yield before.end, style.Whitespace, text[before.end :]


def _name_style(
    before: Token, before_style: style._TokenType, token: Token, after: Token
) -> style._TokenType:
    """Most keywords are good names too, so their neighbours decide."""
    if before.kind in _STATEMENT_STARTS and token.text in STATEMENT_WORDS:
        in_brackets = token.text in ("require", "threshold", "budget") and after.kind == "("
        if in_brackets or after.kind in ("NAME", "NUMBER", "TEXT", "not", "if"):
            return style.Keyword.Declaration
    if token.text in CLAUSE_WORDS:
        follows_name = before_style in (style.Name, style.Name.Variable, style.String)
        if follows_name or (token.text == "each" and before.kind == "in" and after.kind == "NAME"):
            return style.Keyword
    if after.kind == "(":
        return style.Name.Function
    if after.kind == ":" and before.kind in _STATEMENT_STARTS | {","}:
        return style.Name.Attribute
    return style.Name.Variable if before_style is style.Keyword.Declaration else style.Name
