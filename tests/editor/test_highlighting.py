import json
import re
from importlib.resources import files

from pygments import token as style
from pygments.lexers import get_lexer_by_name

from sgalang.editor.lexer import SgaLexer
from sgalang.syntax.tokens import CLAUSE_WORDS, PLAIN_SPELLING, RESERVED, STATEMENT_WORDS

KEYWORDS = STATEMENT_WORDS | CLAUSE_WORDS | RESERVED


def test_a_keyword_is_marked_only_where_it_is_one():
    text = (
        'edge data → support support max(on, 30%) { from: "a#b" } # note\nquery q in each each = 1'
    )
    marked = [(word, kind) for kind, word in get_lexer_by_name("sga").get_tokens(text)]
    keywords = [word for word, kind in marked if kind in style.Keyword]
    assert keywords == ["edge", "support", "query", "in", "each"]
    assert {
        ("→", style.Operator),
        ("max", style.Name.Function),
        ("30%", style.Number),
        ("from", style.Name.Attribute),
        ('"a#b"', style.String),
        ("# note", style.Comment.Single),
    } <= set(marked)


def test_the_lexer_loses_no_text_even_from_a_broken_file():
    text = '  node an\u0303os = 2 ** x && $ "open }\n\n\t# end\n '
    assert "".join(word for _, _, word in SgaLexer().get_tokens_unprocessed(text)) == text


def test_both_grammars_know_every_keyword_and_sign():
    folder = files("sgalang.grammar")
    lark = folder.joinpath("sga.lark").read_text(encoding="utf-8")
    assert set(re.findall(r'"([a-z]+)"', lark)) == KEYWORDS
    textmate = json.loads(folder.joinpath("sga.tmLanguage.json").read_text(encoding="utf-8"))
    patterns = " ".join(rule["match"] for rule in textmate["patterns"])
    assert set(re.findall("[a-z]{2,}", patterns)) == KEYWORDS
    assert all(sign in patterns.replace("\\", "") for sign in PLAIN_SPELLING)
