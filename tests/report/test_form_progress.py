"""In a browser, an answer stays with its person and its question."""

import pytest
from click.testing import CliRunner

from sgalang.cli.commands.elicit import command

MODEL = """
title "Gardens"
node X "The mother attends" ~ bernoulli(0.5)
node K "The household has land" ~ bernoulli(0.5)
node Y "The household grows vegetables" ~ elicited(X, K)
node well "The child is well" ~ elicited(Y)
node soil "The soil" ~ elicited() { levels: poor, fair, very_good_for_all_the_crops_that_grow_here }
node crop "The crop fails" ~ elicited(soil)
"""


class Expert:
    def __init__(self, tab, folder):
        self.page, self._folder = tab, folder

    def opens(self, name="Ann", text=MODEL, file="m"):
        (self._folder / f"{file}.sga").write_text(text)
        assert CliRunner().invoke(command, [str(self._folder / f"{file}.sga")]).exit_code == 0
        self.page.goto("about:blank")
        self.page.goto((self._folder / f"{file}-form.html").as_uri())
        self.page.get_by_label("Your name").fill(name)
        self.page.click("#review")

    def turns_to(self, table):
        if self.page.is_visible("#review"):
            self.page.click("#review")
        self.page.locator("#overview button").nth(table).click()

    def answers(self, table, *typed):
        self.turns_to(table)
        for box, each in zip(self.page.get_by_role("textbox").all(), typed, strict=True):
            box.fill(str(each))
        self.page.get_by_role("radio", name="Medium").check()

    def sees(self, table):
        self.turns_to(table)
        return [box.input_value() for box in self.page.get_by_role("textbox").all()]

    @property
    def standings(self):
        return self.page.locator("#overview span").all_text_contents()


@pytest.fixture
def expert(page, tmp_path):
    found = Expert(page, tmp_path)
    found.opens()
    found.answers(0, 5, 20, 30, 70)
    found.answers(1, 40, 60)
    return found


def test_two_people_on_one_computer(expert):
    expert.opens("Bea")
    assert set(expert.standings) == {"not started"}
    expert.answers(1, 11, 12)
    assert "Answering as Bea" in expert.page.inner_text("header")
    expert.page.click("#review")
    with expert.page.expect_download() as download:
        expert.page.click("#save")
    assert len(download.value.path().read_text().splitlines()) == 3
    expert.page.on("dialog", lambda dialog: dialog.accept())
    expert.page.click("#clear")
    expert.opens(" ann")
    assert expert.sees(1) == ["40", "60"]


def test_a_new_title_and_reordered_parents_keep_the_answers(expert):
    expert.opens(text=MODEL.replace("Gardens", "Plots").replace("(X, K)", "(K, X)"))
    assert expert.standings[:2] == ["done", "done"]
    assert expert.sees(0) == ["5", "30", "20", "70"]


def test_a_changed_question_is_asked_again(expert):
    expert.opens(text=MODEL.replace("elicited(Y)", "elicited(Y, K)"))
    assert expert.standings[:2] == ["done", "changed: please answer again"]
    assert expert.sees(1) == [""] * 4 and not expert.page.get_by_role("radio", checked=True).all()
    expert.opens(text=MODEL.replace("grows veg", "grows no veg"))
    assert expert.sees(0) == [""] * 4
    assert "It was about “The household grows vegetables”" in expert.page.inner_text("main")
    same = 'elicited(X, K) { formerly: "The household grows vegetables" }'
    expert.opens(text=MODEL.replace("grows veg", "has veg").replace("elicited(X, K)", same))
    assert expert.standings[:2] == ["done", "done"]


def test_unrelated_models_share_nothing(expert):
    expert.opens(text=MODEL.replace("Gardens", "Another study"), file="other")
    assert set(expert.standings) == {"not started"}
    expert.opens(text='title "Gardens"\nnode Y "The pump works" ~ elicited()', file="pumps")
    assert expert.sees(0) == [""]
    expert.opens()
    assert expert.standings[:2] == ["done", "done"]


def test_a_share_is_not_done_until_it_is_settled(expert):
    expert.answers(1, 0.05, 70)
    assert expert.standings[1] == "1 situation to finish"
    expert.page.get_by_role("button", name="I do mean").click()
    assert expert.standings[1] == "done"
    expert.answers(2, 0, 40, 60)
    assert "not one exception" in expert.page.inner_text("main")


def test_back_and_a_double_click(expert):
    expert.turns_to(0)
    expert.page.dblclick("#next")
    assert "Table 2 of 4" in expert.page.inner_text("main")
    expert.page.go_back()
    assert "Table 1 of 4" in expert.page.inner_text("main")


def test_on_a_phone_only_a_tap_or_a_sideways_drag_moves_a_slider(expert):
    tab = expert.page
    tab.set_viewport_size({"width": 340, "height": 600})
    phone = tab.context.new_cdp_session(tab)
    phone.send("Emulation.setTouchEmulationEnabled", {"enabled": True})

    def after(across, down):
        expert.turns_to(0)
        slider = tab.get_by_role("slider").first
        slider.scroll_into_view_if_needed()
        edge = slider.bounding_box()
        x, y = edge["x"] + 0.75 * edge["width"], edge["y"] + edge["height"] / 2
        for at in range(9 if across or down else 1):
            point = {"x": x + across * at / 8, "y": y + down * at / 8}
            kind = "touchMove" if at else "touchStart"
            phone.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        phone.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        return int(tab.get_by_role("textbox").first.input_value()), int(slider.input_value())

    assert after(0, 0) == pytest.approx((76, 76), abs=4)
    moved = after(-70, 0)
    assert 20 < moved[0] == moved[1] < 50
    assert after(4, -150) == moved
    expert.turns_to(3)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 340
