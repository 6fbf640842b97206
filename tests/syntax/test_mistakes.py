import pytest

from sgalang.syntax.program import program_from_text


@pytest.mark.parametrize(
    ("text", "marked", "said"),
    [
        ("node Y = 2M", "2M", "`2*M` to multiply, or the number in full: `2_000_000`"),
        ("assume a support 0,7", "0,7", "`0.7`"),
        ("assume a support very likely", "very likely", "`very_likely`"),
        ("param a in (0.1, 0.3)", "(", "`[low, high]`"),
        ("param a = 1,000", "1,000", "`1_000`"),
        ("param a = 1,234,567.5", "1,234,567.5", "`1_234_567.5`"),
        ("param a = 1.234,5", "1.234,5", "`1_234.5`"),
        ("param a = 1\u202f000", "1\u202f000", "thousands"),
        ("param a = max(1,500, x)", "1,500", "two readings"),
        ("param a ~ normal(0,05)", "0,05", "`0.05`"),
        ("param a ~ beta(0,2 to 0,4)", "0,2", "`0.2`"),
        ("param a ~ lognormal(median=1,500, p95=9)", "1,500", "`1_500`"),
        ("param a ~ discrete(1: 0,2, 2: 0.8)", "0,2", "`0.2`"),
        ("param a in [0,5, 0.7]", "0,5", "`0.5`"),
        ("param a = 1 { cost: 4,000 }", "4,000", "`4_000`"),
        ("plan p { cases: 400,800 }", "400,800", "`400, 800`"),
        ("node Y ~ table(X) { X=0: 0,7; X=1: 0.2 }", "0,7", "`0.7`"),
        ("data d { X=0,5: 3 }", "0,5", "`0.5`"),
        ("query q = P(Y | X > 0,5)", "0,5", "`0.5`"),
        ("query q = E(Y[X=0,5])", "0,5", "`0.5`"),
        ("param a = 1e999", "1e999", "too large"),
        ("param a = 1e-999", "1e-999", "too small"),
        ("param a = 30 %", "%", "`30%`"),
        ("query q = 1 < a < 3", "<", "do not chain"),
        ("query q = if a = 1 then 2 else 3", "=", "`==`"),
        ("require a = 1", "=", "`==`"),
        ("query q = P(Y | X = 1 and Z = 2)", "=", "commas"),
        ("query q = P(Y | X = 1 and Z == 2)", "X = 1 and Z == 2", "`X == …`"),
        ("param a == 2", "==", "write `=`"),
        ("query q = a && b", "&&", "`and`"),
        ("query q = a | b", "|", "`or`"),
        ("node Y <- X", "<-", "write `=`"),
        ("edge Y <- X", "<-", "cause -> effect"),
        ("Y = X", "Y", "`node Y …`"),
        ("X -> Y", "X", "`edge X -> …`"),
        ("nodee Y = 1", "nodee", "did you mean `node`?"),
        ("population p { parm a = 1 }", "parm", "did you mean `param`?"),
        ("edge a -> b suport 0.5", "suport", "did you mean `support`?"),
        ("edge a -> b\n  support 0.7", "support", "join this line"),
        ("assume a", "a", "expected `support`"),
        ("node Y = f(a", "(", "never closed"),
        ("node Y = f(a]", "]", "write `)`"),
        ("node Y = a)", ")", "closes nothing"),
        ("}", "}", "closes nothing"),
        ('node X { unit: "m"', "{", "never closed"),
        ('node X { unit: "m }', '"m ', "never closed"),
        ("title 'a'", "'", "double quotes"),
        ("node X { unit: USD a year }", "USD a", "in quotes"),
        ('node X { unit = "USD" }', "", "`unit: …`"),
        ("node in = 3", "in", "reserved"),
        ("param a = to + 1", "to", "reserved"),
        ("node Y = if a then 1", "if", "no `else`"),
        ("node Y = 1 + if a then 1 else 2", "if", "parentheses"),
        ("node Y = 1 if a else 2", "if", "goes before"),
        ("query q = if X -> Y then 1 else 0", "X -> Y", "`(X -> Y)`"),
        ("param a ~ if b then 1 else 2 to 3", "to", "a range cannot"),
        ("param a = 1 +", "+", "expected a value"),
        ("param a = 2 x", "2 x", "`*`"),
        ("param my.name = 2", "my.name", "`my_name`"),
        ("param 2x = 2", "2x", "digit"),
        ('param a = 2 "Label"', '"Label"', "after the name"),
        ("decision d { option a = 1, option b = 2 }", "option", "`;`"),
        ("param a ~ normal(0; 1)", ";", "comma"),
        ("param a = x²", "x²", "`x^2`"),
        ("param a\u200b = 1", "a\u200b", "zero width space"),
        ("param a = exp(t for t in 1 to 3)", "exp", "only `sum`"),
        ("option a = 1", "option a = 1", "`decision`"),
        ("node X { param a = 1 }", "param a = 1", "cannot stand in this block"),
        ("node X, Y ~ bernoulli(0.5)", "node X, Y ~ bernoulli(0.5)", "a line of its own"),
    ],
)
def test_one_mistake_gives_one_error_with_its_place_and_fix(text, marked, said):
    program = program_from_text(f"param before = 1\n{text}\nparam after = 2\n")
    (diagnostic,) = program.diagnostics
    assert diagnostic.span.text == marked
    assert said in f"{diagnostic.message} {diagnostic.hint}"
    assert diagnostic.hint
    assert [program.declarations[at].name.id for at in (0, -1)] == ["before", "after"]


def test_all_mistakes_come_in_one_pass_and_leave_their_names():
    program = program_from_text(
        """\
param a = (1 +
node X, Z = = 2
population p {
  param b = 2M
  node K = 1
  edge X -> K support 0,7
}
node Y ~ table(K) { K=0: 0,1; K=1: 0,2 }
population two words { param c = ; param d = 1 }
query q = a
"""
    )
    assert [each.span.line for each in program.diagnostics] == [1, 2, 4, 6, 8, 8, 9, 9]
    assert program.unparsed_names == {"a", "X", "Z", "b", "X->K", "Y", "two", "c", "d"}
    population, query = program.declarations
    assert [each.name.id for each in (*population.body, query)] == ["K", "q"]
