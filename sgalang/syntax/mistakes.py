"""Says what the writer probably meant, where the parser met a token that does not fit."""

from __future__ import annotations

import re
from decimal import Decimal

from sgalang.diagnostics import Diagnostic, Span, did_you_mean
from sgalang.ipcc import SUPPORT_WORDS
from sgalang.records import record
from sgalang.syntax.forms import FORMS
from sgalang.syntax.layout import OPERATORS
from sgalang.syntax.numbers import comma_in_number
from sgalang.syntax.strays import explain_stray
from sgalang.syntax.tokens import CLAUSE_WORDS, CLOSERS, COMPARISONS, RESERVED, Token, words

_VALUE_ENDS = words("NAME NUMBER ) ]")
_SUFFIXES = {"k": 3, "K": 3, "m": 6, "M": 6, "mn": 6, "B": 9, "bn": 9}
_PHRASES = {"NAME": "a name", "TEXT": "text in quotes", "END": "the end of the line"}


@record()
class _Failure:
    statement: list[Token]  # up to its END, or the `{` of its block
    index: int
    expected: set[str]
    in_block: bool

    def at(self, offset: int) -> Token:
        """The token so far from the failure; outside the statement, its end."""
        index = self.index + offset
        return self.statement[index if 0 <= index < len(self.statement) else -1]

    @property
    def at_end(self) -> bool:
        return self.index == len(self.statement) - 1

    @property
    def keyword(self) -> str:
        return self.statement[0].text

    def so_far(self, *kinds: str) -> list[Token]:
        return [token for token in self.statement[: self.index] if token.kind in kinds]

    def say(self, message: str, hint: str, first: int = 0, last: int = 0) -> Diagnostic:
        span = Span(self.at(0).source, self.at(first).start, self.at(last).end)
        return Diagnostic(message, span, hint)


def explain(statement: list[Token], index: int, expected: set[str], in_block: bool) -> Diagnostic:
    if statement[index].kind in ("STRAY", "FOREIGN", "OPEN_TEXT"):
        return explain_stray(statement[index])
    failure = _Failure(statement, index, expected, in_block)
    return (
        _number(failure)
        or _opening(failure)
        or _bracket(failure)
        or _reserved_word(failure)
        or _operator(failure)
        or _comprehension(failure)
        or _conditional(failure)
        or _word(failure)
        or _unexpected(failure)
    )


def _number(failure: _Failure) -> Diagnostic | None:
    before, token = failure.at(-1), failure.at(0)
    if mistake := comma_in_number(token.span) or comma_in_number(before.span):
        return mistake
    if token.kind == "NUMBER" and "NAME" in failure.expected and failure.at(1).kind == "NAME":
        return failure.say("a name cannot start with a digit", "start it with a letter", last=1)
    if before.kind != "NUMBER":
        return None
    if token.kind == "NUMBER":
        hint = "write thousands as `1_000_000`; between two values, put a comma or an operator"
        return failure.say("one number follows another here", hint, first=-1)
    if token.kind != "NAME" or before.end != token.start:
        return None
    hint = f"write `{before.text}*{token.text}` to multiply"
    if token.text in _SUFFIXES and re.fullmatch("[0-9.]{1,12}", before.text):
        in_full = Decimal(before.text).scaleb(_SUFFIXES[token.text])
        hint += f", or the number in full: `{f'{in_full:,f}'.replace(',', '_')}`"
    return failure.say(f"`{before.text}{token.text}` joins a number to a name", hint, first=-1)


def _opening(failure: _Failure) -> Diagnostic | None:
    """The statement or entry does not start as any does."""
    first = failure.statement[0]
    if first.kind in ("}", ")", "]") or (
        first.kind in RESERVED and failure.at(1).kind in (":", "=")
    ):
        return None
    second = failure.statement[min(1, len(failure.statement) - 1)]
    near = did_you_mean(first.text, FORMS) if first.kind == "NAME" else ""
    if failure.in_block and first.text not in FORMS and not failure.so_far(":"):
        hint = "write `key: value`, or a row such as `X=0, K=1: 0.4`"
        if failure.index == 1 and second.kind == "NAME" and near:
            return Diagnostic(f"`{first.text}` is not a keyword", first.span, near)
        if second.kind == "=" and len(failure.so_far("=")) == 1:
            hint = f"write `{first.text}: …` for an attribute, or `{first.text}=0: …` for a row"
        return failure.say("this entry of the block is not in the form `key: value`", hint)
    if failure.index:
        return None
    if first.text in CLAUSE_WORDS:
        hint = "join this line to the one before it"
    elif second.kind in ("=", "~", "<") or second.text == ":=":
        hint = f"say what it is: `param {first.text} …`, `node {first.text} …` or `query …`"
    elif second.kind in ("->", "<->"):
        hint = f"write `edge {first.text} {second.text} …`"
    elif second.kind == ":":
        hint = "put attributes between `{` and `}`, after the declaration that they belong to"
    else:
        hint = near or "start it with a keyword such as `param`, `node` or `query`; or with `#`"
    return failure.say(f"a statement cannot start with {_shown(first)}", hint)


def _bracket(failure: _Failure) -> Diagnostic | None:
    token = failure.at(0)
    opened: list[Token] = []
    for earlier in failure.so_far("(", "[", ")", "]"):
        opened = [*opened[-200:], earlier] if earlier.kind in CLOSERS else opened[:-1]
    if not opened:
        if token.kind in CLOSERS.values():
            return failure.say(f"this `{token.text}` closes nothing", "remove it, or open it first")
        return None
    opener, closer = opened[-1], CLOSERS[opened[-1].kind]
    rest = [later.kind for later in failure.statement[failure.index :]]
    if token.kind == ";" and closer in rest:
        return failure.say("`;` does not separate values in brackets", "write a comma")
    name = failure.statement[failure.statement.index(opener) - 1].text
    if opener.kind == "[" and name in ("E", "P"):
        return Diagnostic(f"`{name}` takes round brackets", opener.span, f"write `{name}(…)`")
    if opener.kind == "(" and name == "in" and token.kind == ",":
        return Diagnostic("an interval takes square brackets", opener.span, "write `[low, high]`")
    if token.kind in (")", "]") and token.kind != closer:
        return failure.say(f"`{token.text}` cannot close a `{opener.text}`", f"write `{closer}`")
    if closer not in rest:
        return Diagnostic(f"this `{opener.text}` is never closed", opener.span, f"add `{closer}`")
    return None


def _reserved_word(failure: _Failure) -> Diagnostic | None:
    token, following = failure.at(0), failure.at(1)
    used_as_name = "NUMBER" not in failure.expected or following.kind in OPERATORS | {"END", ")"}
    if token.kind not in RESERVED or "NAME" not in failure.expected or not used_as_name:
        return None
    message = f"`{token.text}` is a reserved word, and cannot be a name"
    return failure.say(message, f"choose another, such as `{token.text}_`")


def _operator(failure: _Failure) -> Diagnostic | None:
    before, token, after = failure.at(-1), failure.at(0), failure.at(1)
    if token.kind == "<" and after.kind == "-" and token.end == after.start:
        if failure.keyword == "edge":
            return failure.say("arrows point right", "write `edge cause -> effect`", last=1)
        hint = "write `=` before a value or an equation, or `~` before a distribution"
        return failure.say("`<-` is not part of the language", hint, last=1)
    if token.kind in COMPARISONS and "and" in failure.expected and failure.so_far(*COMPARISONS):
        return failure.say("comparisons do not chain", "join them with `and`: `a < b and b < c`")
    if token.kind == "==" and "=" in failure.expected:
        return failure.say("`==` compares, and cannot give a value", "write `=`")
    if "*" not in failure.expected:
        return None
    if token.kind == "=":
        hint = "put commas between the conditions" if failure.so_far("|") else "write `==`"
        return failure.say("`=` gives a value, and cannot compare", hint)
    if token.kind == "|":
        hint = "write `or`; a condition goes once inside an average, as in `E(Y | X == 1, Z > 0)`"
        return failure.say("`|` cannot stand here", hint)
    if token.kind in ("->", "<->") and before.kind == "NAME":
        hint = f"write `({before.text} {token.text} {after.text})`"
        return failure.say("an arrow in an expression needs parentheses of its own", hint, -1, 1)
    if token.kind == "to":
        hint = "write it as an argument, as in `normal(1 to 5)`, or give it a `param` of its own"
        return failure.say("a range cannot stand here", hint)
    return None


def _comprehension(failure: _Failure) -> Diagnostic | None:
    """What other languages allow after `for t in year`."""
    token, depth = failure.at(0), 0
    for earlier in reversed(failure.statement[: failure.index]):
        depth += (earlier.kind in (")", "]")) - (earlier.kind in ("(", "["))
        if depth < 0:
            return None
        if not depth and earlier.kind == "for":
            break
    else:
        return None
    if token.kind == "for" or (token.kind == "," and failure.at(2).kind == "in"):
        hint = "put one inside another: `sum(sum(… for s in state) for t in year)`"
        return failure.say("a sum runs over one index", hint)
    if token.kind == "if" or token.text == "where":
        hint = "write `sum(if CONDITION then … else 0 for t in year)`"
        return failure.say("a condition goes inside the term", hint)
    return None


def _conditional(failure: _Failure) -> Diagnostic | None:
    token, opened = failure.at(0), failure.so_far("if")
    if token.kind == "if" and "NUMBER" in failure.expected:
        hint = "write `(if … then … else …)`"
        return failure.say("an `if` inside a larger expression needs parentheses", hint)
    if token.kind == "if":
        return failure.say("`if` goes before its values", "write `if CONDITION then A else B`")
    for word in ("then", "else"):
        if word in failure.expected and len(failure.so_far(word)) < len(opened):
            hint = "write `if CONDITION then A else B`; for more branches, `… else if …`"
            marked = opened[-1] if failure.at_end else token
            return Diagnostic(f"this `if` has no `{word}`", marked.span, hint)
    return None


def _word(failure: _Failure) -> Diagnostic | None:
    """A word or text follows where the statement could have gone on in another way."""
    before, token = failure.at(-1), failure.at(0)
    has_value = "*" in failure.expected
    if token.kind == "TEXT" and failure.keyword in FORMS and failure.index > 2:
        hint = f'put a label straight after the name: `{failure.keyword} NAME "Label" …`'
        return failure.say("text cannot stand here", hint)
    ahead = failure.at(1) if token.kind == "," else token
    if ahead.text in FORMS and failure.at(2 if token.kind == "," else 1).kind == "NAME":
        hint = "put it on a line of its own, or after a `;`"
        return Diagnostic("a new statement starts before the last has ended", ahead.span, hint)
    near = did_you_mean(token.text, failure.expected & (CLAUSE_WORDS | RESERVED))
    if token.kind == "NAME" and len(token.text) > 1 and near:
        return failure.say(f"`{token.text}` is not a keyword", near)
    if has_value and before.kind in _VALUE_ENDS and token.kind in ("NAME", "NUMBER", "("):
        hint = "write `*` to multiply, or a comma between values"
        if word := next(
            (w for w in SUPPORT_WORDS if w.startswith(f"{before.text}_{token.text}")), ""
        ):
            hint = f"write `{word}`"
        elif failure.so_far(":"):
            hint = 'put text in quotes, "like this"; put `;` between entries, and `*` to multiply'
        return failure.say(f"nothing joins `{before.text}` and `{token.text}`", hint, first=-1)
    if failure.index == 2 and before.kind == "NAME" and token.kind in ("NAME", "-", "."):
        following = token if token.kind == "NAME" else failure.at(1)
        if following.kind == "NAME" and following.text not in CLAUSE_WORDS:
            hint = f"write `{before.text}_{following.text}`; a label in quotes may follow it"
            message = "a name is one word, of letters, digits and `_`"
            return failure.say(message, hint, -1, int(following is not token))
    return None


def _unexpected(failure: _Failure) -> Diagnostic:
    expected = failure.expected
    if "NUMBER" in expected:
        wanted = "a value"
    elif "*" in expected:
        ending = sorted(expected & words(") ] ~ END"))[:1]
        wanted = " or ".join(["an operator", *(_PHRASES.get(kind, f"`{kind}`") for kind in ending)])
    else:
        usual = words("NAME END = ~ -> in support on from") & expected or expected
        wanted = " or ".join(_PHRASES.get(kind, f"`{kind}`") for kind in sorted(usual))
    is_entry = failure.keyword not in FORMS or failure.statement[1].kind in (":", "=")
    example = "cost: 4_000" if is_entry and failure.in_block else FORMS.get(failure.keyword)
    hint = f"follow this pattern: `{example}`" if example else ""
    if failure.at_end and failure.index:
        return failure.say(f"expected {wanted} after {_shown(failure.at(-1))}", hint, -1, -1)
    return failure.say(f"expected {wanted}, not {_shown(failure.at(0))}", hint)


def _shown(token: Token) -> str:
    return f"`{token.text[:40]}`"
