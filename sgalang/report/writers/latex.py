"""Any text as ASCII that pdflatex sets with its own fonts, and never obeys."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from markupsafe import Markup

from sgalang.report.document import Table, plain_text


def _table(pairs: str, form: str) -> dict[str, str]:
    return {pair[0]: form.format(pair[1:]) for pair in pairs.split()}


_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # else `\\` or `\item` before them reads an option
    **_table("\\textbackslash {textbraceleft }textbraceright ^textasciicircum", "\\{}{{}}"),
    **_table("~textasciitilde <textless >textgreater |textbar _sgaUnderscore", "\\{}{{}}"),
    **_table("ßss æae ÆAE œoe ŒOE øo ØO łl ŁL ıi £pounds §S ¶P …dots €texteuro", "\\{}{{}}"),
    **_table("¥textyen ©copyright ¡textexclamdown ¿textquestiondown °textdegree", "\\{}{{}}"),
    **_table("–textendash —textemdash ‘textquoteleft `textquoteleft ’textquoteright", "\\{}{{}}"),
    **_table('“textquotedblleft ”textquotedblright "textquotedblright', "\\{}{{}}"),
    **_table("→to ↔leftrightarrow ←leftarrow ×times ÷div ·cdot ±pm ≤leq ≥geq", "$\\{}$"),
    **_table("≠neq ≈approx ∼sim ∞infty ∑sum ∈in •bullet «ll »gg ςvarsigma", "$\\{}$"),
    **_table("⁄/ ′' ²{}^2 ³{}^3 ₂{}_2", "${}$"),
    **_table("đ{dj}{d} Đ{DJ}{D} ð{dh}{d} Ð{DH}{D} þ{th}{th} Þ{TH}{Th}", "\\sgaLetter{}"),
    **_table("ŋ{ng}{ng} Ŋ{NG}{Ng} ʼ{textquoteright}{'} ʻ{textquoteleft}{'}", "\\sgaLetter{}"),
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
    "\u00a0": "~",
    "−": r"\ensuremath{-}",  # a figure's macro may be used in a formula
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0331",
        "`'^~=u.\"rHvdcb",
        strict=True,
    )
) | {"\u0326": "textcommabelow", "\u0328": "sgaOgonek", "\u0309": "sgaHook", "\u031b": "sgaHorn"}
_ABOVE = 230  # Unicode's class for such accents
_UNSET = re.compile(r"\\sgaUnset\{([0-9A-F]+)\}")
_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
_LINE = 104  # letters that fit across a table


def escaped(text: object) -> Markup:
    if isinstance(text, Markup):
        return text
    # A word too long for a column may break anywhere.
    spaced = re.sub(
        r"\S{24,}", lambda word: "\u200b".join(re.findall(".{1,8}", word[0])), str(text)
    )
    spaced = re.sub(r"(?<![^\s(\[])-(?=\d)", "−", spaced)
    return Markup("".join(map(_letter, spaced)).replace("--", "-{}-").replace("--", "-{}-"))


def unset_letters(source: str) -> str:
    """The letters that had to be written as their code points."""
    return "".join(sorted({chr(int(code, 16)) for code in _UNSET.findall(source)}))


def _letter(letter: str) -> str:
    if letter in _SIGNS:
        return _SIGNS[letter]
    if letter == "\u200b":
        return r"\allowbreak{}"
    if not letter.isprintable():
        return " "
    if letter.isascii():
        return letter
    base, *marks = list(unicodedata.normalize("NFKD", letter))
    if marks and all(mark in _ACCENTS for mark in marks):
        return _accented(base, marks)
    if base != letter:
        return "".join(map(_letter, (base, *marks)))
    if greek := _greek_name(letter):
        return f"$\\{greek}$"
    return rf"\sgaUnset{{{ord(letter):04X}}}"


def _accented(base: str, marks: list[str]) -> str:
    above = [mark for mark in marks if unicodedata.combining(mark) == _ABOVE]
    text = r"\i" if base == "i" and above else _letter(base)
    for mark in above[:1] + [mark for mark in marks if mark not in above]:
        text = f"\\{_ACCENTS[mark]}{{{text}}}"
    # TeX cannot put one accent on another.
    return "".join(rf"\sgaRaised{{\{_ACCENTS[mark]}{{}}}}" for mark in above[1:]) + text


def _greek_name(letter: str) -> str:
    if not ("α" <= letter <= "ω" or "Α" <= letter <= "Ω"):
        return ""
    name = unicodedata.name(letter, " ").rpartition(" ")[2].lower().replace("lamda", "lambda")
    return name.capitalize() if letter.isupper() else name


def command_name(text: str) -> str:
    """`here.p05` as `HerePZeroFive`: a command's name has only letters."""
    spelt = "".join(
        _DIGITS[int(c)] if c.isdecimal() else _greek_name(c) or c
        for c in unicodedata.normalize("NFKD", text)
        if not unicodedata.combining(c)
    )
    return "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z]+", spelt))


def command_names(prefix: str, keys: Iterable[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for key in keys:
        name = prefix + command_name(key)
        while name in names:
            name += "X"
        names[name] = key
    return {key: name for name, key in names.items()}


def column_widths(table: Table) -> list[float]:
    """Each column's part of the line: what its longest word needs, and the rest as it is wanted."""
    needs, wants = [], []
    for column in table.columns:
        lines = [line for cell in column.cells for line in plain_text(cell).split("\n")]
        words = [word for line in (column.head, *lines) for word in line.split()]
        longest = max(map(len, lines))
        whole = longest if column.figures and longest <= 22 else 0
        needs.append(max(min(max(map(len, words), default=1), 24), whole) + 2)
        wants.append(max(min(max(longest, len(column.head) // 2 + 2), 70) + 2, needs[-1]))
    spare, wanted = _LINE - sum(needs), sum(wants) - sum(needs)
    granted = min(max(spare, 0) / (wanted or 1), 1)
    widths = [need + granted * (want - need) for need, want in zip(needs, wants, strict=True)]
    return [round(width / sum(widths), 3) for width in widths]


def is_short(table: Table) -> bool:
    """Whether to keep it on one page."""
    widths = [max(width * _LINE - 3, 4) for width in column_widths(table)]
    heights = (
        max(
            sum(len(line) // width + 1 for line in plain_text(cell).split("\n"))
            for width, (_, cell) in zip(widths, row, strict=True)
        )
        for row in table.body
    )
    return sum(heights) <= 16
