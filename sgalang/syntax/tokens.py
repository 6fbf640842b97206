"""Text to tokens. Nothing fails here: what is not of the language becomes a token to refuse."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from sgalang.diagnostics import Source, Span


def words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


RESERVED = words("if then else and or not to at in for true false")
STATEMENT_WORDS = words(
    "title import def index param correlate node latent assume edge choice require threshold "
    "budget evidence differs population view query rank observe data decision option plan "
    "identify sweep group report answers units"
)
CLAUSE_WORDS = words("support from on each")
COMPARISONS = words("== != < <= > >=")
CLOSERS = {"(": ")", "[": "]", "{": "}"}
PLAIN_SPELLING = {
    "→": "->", "↔": "<->", "−": "-", "×": "*", "≤": "<=", "≥": ">=", "≠": "!=", "**": "^",
}  # fmt: skip

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
NUMBER_PATTERN = rf"(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+−]?[0-9]+)?%?"
# The last form takes quotes that a word processor curled at one end only.
TEXT_PATTERN = r'"(?:\\"|[^"\n])*+"|“[^“”\n]*”|„[^„“”\n]*[“”]|["“”][^"“”\n]*["“”]'
# `\w` lacks the combining marks of many scripts, so take all that is not ASCII and check later.
NAME_PATTERN = r"(?![0-9])(?:[A-Za-z0-9_]|[^\x00-\x7f\s→↔−×≤≥≠“”„])+"
SIGN_PATTERN = r"<->|->|\*\*|[=!<>]=|[-+*/^<>=~|:;,.()\[\]{}→↔−×≤≥≠]"

_TOKEN = re.compile(
    r"[^\S\n]*+(?:"
    rf"(?P<NAME>{NAME_PATTERN})|(?P<NUMBER>{NUMBER_PATTERN})|(?P<TEXT>{TEXT_PATTERN})"
    r"|(?P<FOREIGN>&&|\|\||===|=>|=<|<>|:=|//|/\*|\+-(?=\s)|\+/-)"
    rf"|(?P<SIGN>{SIGN_PATTERN})|(?P<NEWLINE>\n)|(?P<COMMENT>#.*)"
    # An open quote spares a brace that ends its line, or that would be a second error.
    r'|(?P<OPEN_TEXT>["“”„](?:.*(?=[{}][^\S\n]*$)|.*))|(?P<STRAY>.)|\Z)',
    re.MULTILINE,
)


@dataclass(slots=True)
class Token:
    """`kind` is a sign or reserved word in its plain spelling, or a class such as `NAME`."""

    kind: str
    text: str
    source: Source
    start: int
    end: int
    type: str = ""  # the grammar's terminal, which for a keyword depends on where it stands

    @property
    def span(self) -> Span:
        return Span(self.source, self.start, self.end)

    @property
    def is_keyword(self) -> bool:
        """Known once the token has been parsed."""
        return self.kind == "NAME" and self.type != "NAME"


def scan(source: Source) -> Iterator[Token]:
    """Every token, comments and line ends included."""
    for match in _TOKEN.finditer(source.text):
        kind = match.lastgroup
        if kind is None:
            return
        text = match[kind]
        start, end = match.span(kind)
        if kind == "SIGN":
            kind = text = PLAIN_SPELLING.get(text, text)
        elif kind == "NAME":
            text = unicodedata.normalize("NFC", text)
            kind = text if text in RESERVED else "NAME" if text.isidentifier() else "STRAY"
        yield Token(kind, text, source, start, end)


def is_name(text: str) -> bool:
    return text.isidentifier() and text not in RESERVED


def unquote(written: str) -> str:
    """`\\"` is the only escape, so that Windows paths mean what they show."""
    inner = written[1:-1]
    return inner.replace('\\"', '"') if written[0] == written[-1] == '"' else inner


def quote(text: str) -> str:
    if text.endswith("\\"):
        return f"“{text}”"
    return '"' + text.replace('"', '\\"') + '"'
