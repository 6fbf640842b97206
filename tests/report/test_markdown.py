from markdown_it import MarkdownIt

MODEL = """
title "Fees | *costs* <b>here</b>"
assume a "[click](http://example.org) @someone" support 0.84 { because: "# no heading" }
param x "- a `list`" ~ 1 to 3
query q "1. Gain | loss" = a * x
query works = q > 0
"""


def test_a_report_in_markdown_keeps_text_as_text_and_verifies(sga, report):
    out = report(MODEL, "report.md")
    text = out.read_text(encoding="utf-8")
    page = MarkdownIt("commonmark").enable("table").render(text).replace("\u2060", "")
    assert "<h1>Fees | *costs* &lt;b&gt;here&lt;/b&gt;</h1>" in page
    assert "<td>1. Gain | loss</td>" in page and "<a " not in page
    assert "is verified" in sga("verify", out)
    out.write_text(text.replace(">84%<", ">99%<"), encoding="utf-8")
    assert "99%" in sga("verify", out, status=1)
