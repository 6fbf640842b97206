import pytest
from hunting.checks import Checks


@pytest.mark.parametrize("number", range(4))
def test_a_random_program_has_no_wrong_figure(number):
    checks = Checks(number)
    assert not checks.wrong_figures()
    assert checks.count > 40


def test_the_hunt_sees_a_wrong_figure():
    checks = Checks(13)
    stated = checks.program.text
    checks.program.text = lambda spelling: stated(spelling).replace("x * X", "1.1 * x * X")
    assert "effect.mean [0]" in checks.wrong_figures()
