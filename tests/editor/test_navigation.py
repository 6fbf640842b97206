"""`▸` marks the cursor, and `◂` the start of what it should lead to."""

import pytest

from sgalang.compile.calls import built_in_names
from sgalang.editor.completion import suggest
from sgalang.editor.document import OpenFile
from sgalang.editor.hover import describe
from sgalang.editor.navigation import parts_at, resolve
from sgalang.editor.vocabulary import CALLS


def document(marked):
    text = marked.replace("◂", "")
    return OpenFile("a.sga", {"a.sga": text.replace("▸", "")}), text.index("▸")


@pytest.mark.parametrize(
    "marked",
    [
        "param ◂b = 1; population p { param b = base.▸b }",
        "param b = 1; population p { param ◂b = 2 }; population c from p { param d = b▸ }",
        "param b = 1; population p { param ◂b = 2 }; query q = p.▸b",
        "param b = 1; view v { param ◂b = 2; population p { param c = ▸b } }",
        "param f = 1; def ◂f(x) = x; query q = ▸f(f)",
        "def f(x) = x; param ◂f = 1; query q = f(▸f)",
        "param t = 1; def f(t) = sum(▸t for ◂t in 1 to 2)",
        "node X, ◂Y; edge X -> ▸Y",
        "edge ◂X <-> Y support 0.5; query q = (Y <▸-> X)",
        "choice form { a: 0.5; ◂b: 0.5 }; query q = form == ▸b",
        "node A { levels: low, high }; node B { levels: ◂low, top }; query q = P(B == ▸low)",
        "query ◂value in each site = 1; query q = value.▸Kenya",
        "param ◂b = 1; population p from p { param c = ▸b }",
        "param cost = 1; node X { ▸cost: 1 }",
        "param low = 1; population p { param c = row.▸low }",
    ],
)
def test_definition(marked):
    opened, offset = document(marked)
    target = resolve(opened.program, parts_at(opened.program, opened.source, offset))
    assert (target.span.start if target else -1) == marked.replace("▸", "").find("◂")


@pytest.mark.parametrize(
    ("line", "offered", "withheld"),
    [
        ("qu▸", "query edge", "b option normal"),
        ("query q = 1 +\n ▸", "b f normal low if", "query own likely"),
        ("query q in ▸", "base p", "b"),
        ("query q in p = ▸", "own b", ""),
        ("query q = p.▸", "own b", "normal f"),
        ("assume a support li▸", "likely b", ""),
        ("edge X -> Y { cost: 1; ▸ }", "because independent", "param levels"),
        ("node Y ~ types(X) { ▸ }", "prior", "certainty min"),
        ("decision d {\n ▸", "option worst", "param"),
        ("population c from p {\n param z = 2 * ▸\n}", "own", ""),
        ("# b▸", "", "b query"),
        ('title "b▸"', "", "b query"),
    ],
)
def test_completion(line, offered, withheld):
    head = "param b = 1; def f(x) = x; node X { levels: low, high }; population p { param own = 1 }"
    words = {each.word for each in suggest(*document(f"{head}\n{line}"))}
    assert words >= set(offered.split())
    assert not words & set(withheld.split())


def test_every_built_in_function_has_help():
    assert set(CALLS) == built_in_names()


@pytest.mark.parametrize(
    ("marked", "said"),
    [
        ("assume a support ▸likely", "from 0.66 to 1"),
        ("param a = 1 { ▸cost: 2 }", "settle the matter"),
        ('param a "A *b*" = 1; param b = ▸a + unknown', "**A \\*b\\***"),
        ("param a ~ 1 to 4; population p { param ▸a ~ beta(0.2 to 0.4) }", "population `p`"),
    ],
)
def test_hover(marked, said):
    assert said in describe(*document(marked))


def test_every_place_in_a_half_written_file_gets_an_answer():
    text = """node X, Y { levels: a, b }; edge X -> Y support if (X -> Y) then 1 else 0 else X = 1
    choice c { a: 1 }; def f(x) = sum(x for t in 1 to 2); decision d { option o = p.q }
    view v { population p from p { data e { X=a: 1 } } } } query q in = "text" ( {"""
    opened = OpenFile("a.sga", {"a.sga": text})
    hovers = [describe(opened, offset) for offset in range(len(text) + 1)]
    suggestions = [suggest(opened, offset) for offset in range(len(text) + 1)]
    assert any(hovers)
    assert any(suggestions)
