"""The report in Word."""

import time

import docx
import pytest

WORDS = "<w:p/> & $x^$ {{ 1 }}"
TEXT = f"""
title "{WORDS}"
param size "Size" ~ normal(10, 2)
assume works "{WORDS}" support 0.7
query gain "Gain" = works * size
"""


@pytest.fixture
def written(report):
    return report(TEXT, "r.docx", "--tolerance", 0.02)


def test_it_has_real_styles_and_says_what_its_pictures_show(written):
    file = docx.Document(written)
    styles = {each.style.name: each.text for each in reversed(file.paragraphs)}
    assert (styles["Title"], styles["Heading 1"]) == (WORDS, "The answer")
    assert styles["Caption"].startswith("Figure") and file.tables
    assert "The distribution of Gain" in file.inline_shapes[0]._inline.docPr.get("descr")


def test_the_same_bytes_at_another_time(written, report, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 2e9)
    assert report(TEXT, "again.docx", "--tolerance", 0.02).read_bytes() == written.read_bytes()


def test_it_is_verified_after_saving_and_not_after_editing(written, sga):
    file = docx.Document(written)
    file.save(written)
    assert "is verified" in sga("verify", written)
    file.element.body.xpath(".//w:sdtContent//w:t")[0].text = "9.99"
    file.save(written)
    assert "9.99" in sga("verify", written, status=1)
    written.write_text("not a zip file")
    assert "holds no record" in sga("verify", written, status=1)
