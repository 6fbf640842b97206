"""Errors for characters and signs that are not of the language at all."""

from __future__ import annotations

import unicodedata

from sgalang.diagnostics import Diagnostic
from sgalang.syntax.tokens import Token

SAVE_AS_UTF8 = 'save the file as plain text with the encoding UTF-8 (it is offered under "Save as")'

_FIXES = {
    sign: fix
    for signs, fix in {
        "& && ∧": "write `and`",
        "|| ∨": "write `or`",
        "! ¬": "write `not`, or `!=` for “differs from”",
        "===": "write `==`",
        "=>": "write `>=` to compare, or `->` for an arrow",
        "=<": "write `<=`",
        "<>": "write `!=`",
        ":=": "write `=`",
        "// /*": "start a comment with `#`; divide with one `/`",
        "+- +/- ±": "write a distribution, `normal(5, 2)`, or an interval, `[3, 7]`",
        "%": "write a percentage with no space, as `30%`; a remainder is `a - b*floor(a / b)`",
        "' ‘ ’ ` « »": 'put text in double quotes, as "this"; write thousands as `1_000`',
        "– — ‐ ‑": "write `-` to subtract, or `to` for a range",
        "÷": "write `/`",
        "· ⋅ ∗": "write `*`",
        "² ³": "write a power as `x^2`",
        "← ⇒ ⟶": "write an arrow as `cause -> effect`",
        "∼ ≈": "write `~` before a distribution, or `=` before a value",
        "$ € £ ¥": 'write the bare number, and add `{ unit: "USD" }` to say what it counts',
        "\\": "to go on to the next line, end this one with an operator or a comma",
        "?": "write `if … then … else …`",
        "\0": SAVE_AS_UTF8 + "; this one looks like UTF-16, or is not text",
    }.items()
    for sign in signs.split()
}


def explain_stray(token: Token) -> Diagnostic:
    if token.kind == "OPEN_TEXT":
        hint = 'add the closing `"`; a text stays on one line'
        return Diagnostic("this quote is never closed", token.span, hint)
    sign = token.text
    if token.kind == "STRAY":
        sign = next((c for c in sign if not f"_{c}".isidentifier()), sign[0])
    if sign.isprintable():
        hint = _FIXES.get(sign, "remove it; names are made of letters, digits and `_`")
        return Diagnostic(f"`{sign}` is not part of the language", token.span, hint)
    described = f"U+{ord(sign):04X} {unicodedata.name(sign, '').lower()}".rstrip()
    hint = _FIXES.get(sign, "delete it, or type this part of the line again")
    return Diagnostic(f"there is an invisible character here ({described})", token.span, hint)
