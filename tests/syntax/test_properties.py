"""Random programs in random layouts, and the same with random damage."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sgalang.diagnostics import SgaError, Source
from sgalang.syntax.formatter import format_source
from sgalang.syntax.layout import OPERATORS
from sgalang.syntax.parser import parse, parse_file
from sgalang.syntax.printer import format_declaration

# `¶` is a place where an entry ends; a word in capitals is a rule.
RULES = {
    "NAME": ["a", "β", "data", "support", "each", "option", "a_name_that_is_long_enough_to_wrap"],
    "NUMBER": ["1", "0.5", "30%", "1_000", "1e-3"],
    "LABEL": ["", '"a#b{"', "“it's”"],
    "ATOM": ["NAME", "NUMBER", "NAME", "true", "NAME . NAME", "( EXPR )", "( NAME → NAME )",
             "NAME ( EXPR , EXPR )", "E ( EXPR | do ( NAME = SUM ) , EXPR )", "NAME [ NAME = SUM ]",
             "sum ( EXPR for t in 1 to SUM )"],
    "SUM": ["ATOM", "ATOM", "- ATOM", "SUM + ATOM", "SUM − - ATOM", "SUM * ATOM", "ATOM ** ATOM"],
    "EXPR": ["SUM", "SUM", "SUM ≤ SUM", "not SUM and SUM or SUM", "if EXPR then EXPR else EXPR"],
    "VALUE": ["EXPR", "SUM to SUM at 80%", "[ EXPR , EXPR ]", "discrete ( 1 : SUM , 2 : SUM )"],
    "BLOCK": ["", "", "{ }", "{ ENTRY }", "{ ENTRY ¶ ENTRY ¶ }"],
    "ENTRY": ["NAME : VALUE", "NAME : NAME , NAME", "NAME = 0 , NAME = - 1 : EXPR"],
    "STATEMENT": ["param NAME LABEL ~ VALUE BLOCK", "node NAME LABEL = EXPR BLOCK",
                  "latent a , b BLOCK", "edge a -> NAME LABEL support VALUE else a = SUM BLOCK",
                  "require EXPR", "def NAME ( a , b ) = EXPR", "query NAME in each NAME = EXPR",
                  "observe NAME = SUM ~ VALUE", "plan NAME on ( a <-> b ) BLOCK",
                  "decision NAME { option a = EXPR BLOCK ¶ ENTRY }",
                  "population NAME LABEL from NAME { STATEMENT ¶ ENTRY ¶ STATEMENT }"],
}  # fmt: skip
PIECES = [
    *{word for forms in RULES.values() for form in forms for word in form.split()} - set(RULES)
]
PIECES = [*sorted(PIECES), "\n", ";", '"', "#", "1,000", "2M", "<-", "&&", "\0"]


def expand(rule, rng, depth=0):
    if rule not in RULES:
        return [rule]
    form = rng.choice(RULES[rule][: 2 if depth > 5 else None])
    return [word for part in form.split() for word in expand(part, rng, depth + 1)]


def program(rng):
    return [word for _ in range(3) for word in (*expand("STATEMENT", rng), "¶")]


def lay_out(words, rng, comments):
    text, depth = "", 0
    for word, following in zip(words, [*words[1:], ""], strict=True):
        depth += (word in ("(", "[")) - (word in (")", "]"))
        line_end = (
            rng.choice([f" # {len(text)}\n", f"\n# {len(text)}\n", "\n\n"]) if comments else "\n"
        )
        may_break = depth or word in OPERATORS | {",", "{"} or following in OPERATORS | {"{", "}"}
        if word == "¶":
            text += rng.choice([";", line_end])
        else:
            text += word + (
                line_end if may_break and rng.random() < 0.1 else rng.choice([" ", "\t "])
            )
    return Source("random.sga", text)


@pytest.mark.parametrize("seed", range(3))
def test_formatting_keeps_meaning_and_comments_and_is_idempotent(seed):
    rng = random.Random(seed)
    for _ in range(40):
        source = lay_out(program(rng), rng, comments=True)
        formatted = Source("formatted.sga", format_source(source))
        before, after = parse_file(source), parse_file(formatted)
        assert after.declarations == before.declarations
        assert [each.text for each in after.comments] == [each.text for each in before.comments]
        assert format_source(formatted) == formatted.text
        assert not re.search(r" \n|\n\n\n", formatted.text)


def test_every_layout_formats_and_prints_to_the_same_program():
    rng = random.Random(0)
    for _ in range(40):
        words = program(rng)
        first, second = (lay_out(words, rng, comments=False) for _ in range(2))
        assert format_source(first).replace("\n\n", "\n") == format_source(second).replace(
            "\n\n", "\n"
        )
        declarations, _ = parse(first)
        printed = "\n".join(map(format_declaration, declarations))
        assert parse(Source("printed.sga", printed)) == (declarations, ())


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, 10_000),
    st.lists(
        st.tuples(st.integers(0, 1000), st.sampled_from(PIECES) | st.text(max_size=3)), max_size=6
    ),
)
def test_any_text_gives_a_program_or_errors(seed, damage):
    rng = random.Random(seed)
    words = program(rng)
    for place, piece in damage:
        words[place % len(words)] = piece
    source = Source("damaged.sga", " ".join(words).replace("¶", "\n"))
    _, diagnostics = parse(source)
    if not diagnostics:
        format_source(source)
        return
    assert all("damaged.sga:" in each.render() for each in diagnostics)
    with pytest.raises(SgaError):
        format_source(source)
