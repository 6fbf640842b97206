from click.testing import CliRunner

from sgalang.cli.commands.fmt import command
from sgalang.diagnostics import SgaError

UNTIDY = """

# Invented figures.


param β “Return”=30%;param b   in[0,1]#why
population p{# open

  # inner
node Y=a*X+ # first
   # second
   b×Z[X = -1]**2
 edge X→Y support[0.1,0.2]
 {
 cost:4}  # after
}
data d {randomized:X,X=0,Y=0:2}
node Y ~ bernoulli(logistic(the_intercept_of_the_model + the_effect_of_credit*credit
- the_effect_of_age*(age - 40) + 1))
"""
TIDY = """\
# Invented figures.

param β "Return" = 30%
param b in [0, 1]  #why
population p {  # open
  # inner
  node Y = a * X  # first
    # second
    + b * Z[X=-1]^2
  edge X -> Y support [0.1, 0.2] { cost: 4 }  # after
}
data d {
  randomized: X
  X=0, Y=0: 2
}
node Y ~ bernoulli(
  logistic(
    the_intercept_of_the_model + the_effect_of_credit * credit - the_effect_of_age * (age - 40) + 1
  )
)
"""


def fmt(*arguments, **options):
    return CliRunner().invoke(command, list(map(str, arguments)), **options)


def test_standard_input():
    assert fmt("-", input=UNTIDY.encode()).stdout_bytes == TIDY.encode()


def test_check_and_diff_change_nothing(tmp_path):
    path = tmp_path / "a.sga"
    path.write_text("param a=1\n")
    assert "not in the standard layout" in str(fmt("--check", path).exception)
    assert "-param a=1\n+param a = 1\n" in fmt("--diff", path).stdout
    assert path.read_text() == "param a=1\n"
    assert fmt(path).exit_code == fmt("--check", path).exit_code == 0


def test_a_folder_is_formatted_but_for_files_that_do_not_parse(tmp_path):
    (tmp_path / "deep").mkdir()
    broken, foreign, good = tmp_path / "a.sga", tmp_path / "b.sga", tmp_path / "deep" / "c.sga"
    broken.write_bytes(b"param  a = 0,7\r\n")
    foreign.write_bytes("param  años = 1".encode("cp1252"))
    good.write_bytes(UNTIDY.replace("\n", "\r\n").encode("utf-8-sig"))
    problem = fmt(tmp_path).exception
    assert isinstance(problem, SgaError)
    assert len(problem.diagnostics) == 2
    assert broken.read_bytes() == b"param  a = 0,7\r\n"
    assert foreign.read_bytes() == "param  años = 1".encode("cp1252")
    assert good.read_bytes() == TIDY.replace("\n", "\r\n").encode()
