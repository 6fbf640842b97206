"""Where statements and entries end: line ends, `;` and some commas become END tokens."""

from __future__ import annotations

from collections.abc import Sequence

from sgalang.diagnostics import Diagnostic, error
from sgalang.syntax.limits import MAX_NESTING
from sgalang.syntax.tokens import COMPARISONS, STATEMENT_WORDS, Token, words

OPERATORS = COMPARISONS | words("+ - * / ^ -> <-> = ~ | : to at and or then else")
_WANTS_MORE = OPERATORS | {",", "not"}
_CONTINUES = OPERATORS | {"{"}
_LEVELS = words("NAME NUMBER true false")


def lay_out(scanned: Sequence[Token]) -> tuple[list[Token], list[Diagnostic]]:
    """The tokens for the parser: every entry has one END, and every `{` a `}`."""
    tokens = [token for token in scanned if token.kind != "COMMENT"]
    layout = _Layout(_unclosed_braces(tokens))
    new_line = False
    for index, token in enumerate(tokens):
        if token.kind == "NEWLINE":
            new_line = True
            continue
        if new_line:
            layout.break_line(token, _starts_statement(tokens[index : index + 2]))
            new_line = False
        layout.add(token)
    layout.abandon_blocks(indent=0)
    layout.end_entry()
    return layout.tokens, layout.diagnostics


class _Layout:
    def __init__(self, unclosed: set[int]) -> None:
        self.tokens: list[Token] = []
        self.diagnostics: list[Diagnostic] = []
        self._unclosed = unclosed
        self._blocks: list[tuple[Token, int]] = []  # each open `{`, and its owner's indent
        self._brackets = 0
        self._indent = 0

    def break_line(self, first: Token, starts_statement: bool) -> None:
        # What can only be a new statement ends the last one, so a mistake stays where it was made.
        indent = first.span.column - 1
        if starts_statement:
            self.abandon_blocks(indent)
        elif self._brackets or self._last in _WANTS_MORE or first.kind in _CONTINUES:
            return
        self.end_entry()
        self._indent = indent

    def add(self, token: Token) -> None:
        kind = token.kind
        if kind == ";" and not self._brackets:
            self.end_entry()
            return
        if kind in ("(", "["):
            self._brackets += 1
        elif kind in (")", "]"):
            self._brackets = max(0, self._brackets - 1)
            self._drop_trailing_comma()
        elif kind == "{":
            self._brackets = 0
            self._blocks.append((token, self._indent))
            if len(self._blocks) > MAX_NESTING:
                message = f"this block is past the limit of {MAX_NESTING} levels of nesting"
                raise error(message, token.span, "check that each `{` has its `}`")
        elif kind == "}" and self._blocks:
            self._drop_trailing_comma()
            self.end_entry()
            self._blocks.pop()
        elif kind == ":" and self._blocks and not self._brackets:
            self._split_before_key()
        self.tokens.append(token)

    def end_entry(self) -> None:
        self._brackets = 0
        if self._last not in ("END", "{"):
            self._insert("END")

    def abandon_blocks(self, indent: int) -> None:
        """Close the blocks that have no `}`, once the text is back at their owners' indent."""
        while self._blocks:
            brace, owner_indent = self._blocks[-1]
            if brace.start not in self._unclosed or indent > owner_indent:
                return
            hint = "add `}` after the last entry of this block"
            self.diagnostics.append(Diagnostic("this `{` is never closed", brace.span, hint))
            self.end_entry()
            self._insert("}")
            self._blocks.pop()

    @property
    def _last(self) -> str:
        return self.tokens[-1].kind if self.tokens else "END"

    def _insert(self, kind: str) -> None:
        last = self.tokens[-1]
        self.tokens.append(Token(kind, "", last.source, last.end, last.end))

    def _drop_trailing_comma(self) -> None:
        if self._last == "," and len(self.tokens) > 1 and self.tokens[-2].kind not in ("(", ","):
            self.tokens.pop()

    def _split_before_key(self) -> None:
        """At a `:`, a comma before the `name` or the `X=0, K=1` just read ends an entry."""
        start = self._setting_start(len(self.tokens))
        if start is None:
            start = len(self.tokens) - 1 if self._last == "NAME" else 0
        else:
            while self._kind(start - 1) == "," and (earlier := self._setting_start(start - 1)):
                start = earlier
        if self._kind(start - 1) == "," and self._kind(start - 2) not in ("END", "{"):
            self.tokens[start - 1].kind = "END"

    def _setting_start(self, stop: int) -> int | None:
        start = stop - (4 if self._kind(stop - 2) == "-" else 3)
        shape = self._kind(start), self._kind(start + 1)
        return start if shape == ("NAME", "=") and self._kind(stop - 1) in _LEVELS else None

    def _kind(self, index: int) -> str:
        return self.tokens[index].kind if index >= 0 else ""


def _starts_statement(pair: Sequence[Token]) -> bool:
    """Two words in a row are never part of an expression."""
    if len(pair) < 2 or pair[0].text not in STATEMENT_WORDS:
        return False
    if pair[0].text in ("title", "import"):
        return pair[1].kind == "TEXT"
    # In `edge X ->` and then `data support 0.7`, `data` is a node.
    return pair[1].kind in ("NAME", "NUMBER", "not") and pair[1].text != "support"


def _unclosed_braces(tokens: Sequence[Token]) -> set[int]:
    opened: list[int] = []
    for token in tokens:
        if token.kind == "{":
            opened.append(token.start)
        elif token.kind == "}" and opened:
            opened.pop()
    return set(opened)
