import pytest
from hunting.checks import Checks


@pytest.mark.parametrize("number", [206, 213, 227, 244, 261])
def test_a_random_program_has_no_wrong_figure(number):
    checks = Checks(number)
    assert not checks.wrong_figures()
    assert checks.count > 40


def test_a_second_way_in_that_whitening_makes_look_unlikely():
    checks = Checks(91039)
    assert not checks.judged(1, False, 0, checks.grids).wrong


def test_the_hunt_sees_a_wrong_figure():
    checks = Checks(207)
    stated = checks.program.text
    checks.program.text = lambda spelling: stated(spelling).replace("x * X", "1.1 * x * X")
    assert "effect.mean" in checks.judged(0, False, 0, checks.grids).wrong
