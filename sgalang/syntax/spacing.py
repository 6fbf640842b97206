"""How the formatter spells each token, and where it puts a space."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sgalang.records import record
from sgalang.syntax.tokens import Token, quote, unquote, words

_VALUE_ENDS = words("NAME NUMBER TEXT true false ) ]")
_TIGHT_BEFORE = words(") ] , : . ^")
_TIGHT_AFTER = words("( [ . ^ sign")


@record()
class Comment:
    text: str
    own_line: bool
    after_blank: bool


@dataclass(slots=True)
class Word:
    """`role` is the token's kind, or `keyword`, or `sign` for a `-` or `+` before a value."""

    text: str
    role: str
    spaced: bool  # from the word before
    comments: list[Comment]  # those that follow it


def spell(token: Token) -> str:
    if token.kind == "TEXT":
        return quote(unquote(token.text))
    return "" if token.kind == "END" else token.text.replace("−", "-")


def to_words(tokens: Sequence[Token], comments: Mapping[int, list[Comment]]) -> list[Word]:
    """One entry, up to its block. `comments` are keyed by the start of the token before them."""
    result: list[Word] = []
    last, depth = "", 0
    for token in tokens:
        role = token.kind
        if token.is_keyword or (role == "TEXT" and len(result) == 1):
            role = "keyword"  # a label too: what follows it starts afresh
        elif role in ("-", "+") and last not in _VALUE_ENDS:
            role = "sign"
        elif role == "=" and (depth or not tokens[0].is_keyword):
            role = "setting"
        depth += (role in ("(", "[")) - (role in (")", "]"))
        tight = (
            role in _TIGHT_BEFORE
            or last in _TIGHT_AFTER
            or "setting" in (role, last)
            or (role, last) == ("(", "NAME")
            or (role == "[" and last in _VALUE_ENDS)
        )
        result.append(Word(spell(token), role, not tight, list(comments.get(token.start, ()))))
        last = role
    return result
