import subprocess

AWKWARD = r"""
title "β and Côte d'Ivoire: 50% & $3 #1 a_b {x} ~ ^ \input{none} [x] -- Łódź, Đà Nẵng, 東"
param β "[Años] ≥ 3" ~ normal(2, 0.5) { source: "https://example.org/a_b%20c#d?e=f&g=long" }
param α_1 in [0, 1]
node años "*Años* <de> escuela" ~ bernoulli(0.5)
node Y = β * años + α_1^2 * años + normal(0, 1)
edge años -> Y support 0.7 { because: "\end{document} %" }
query efecto_1 "Ω: the effect" = ate(años, Y) { unit: "€ or £" }
query works = efecto_1 > 1
decision d { option adopt = efecto_1 - 3; option reject = 0 }
"""
ROUGH = ("--tolerance", 0.05)


def test_a_pdf_keeps_users_text_as_text(sga, tmp_path, pdf_text):
    (tmp_path / "model.sga").write_text(AWKWARD, encoding="utf-8")
    said = sga("report", tmp_path / "model.sga", "-o", tmp_path / "r.pdf", *ROUGH)
    assert "no letters for 東" in said
    text = pdf_text(tmp_path / "r.pdf")
    for words in (
        "β and C",
        "50% & $3 #1",
        r"\input{none} [x] --",
        "[U+6771]",
        r"\end{document} %",
    ):
        assert words in text
    assert "How to reproduce it" in text
    assert b"CreationDate" not in (tmp_path / "r.pdf").read_bytes()


def test_a_fragment_gives_a_paper_its_numbers(report, tmp_path, pdf_text):
    report(AWKWARD, "one.tex", "--fragment", *ROUGH)
    report("assume a support 0.25\nquery works = a", "two.tex", "--fragment", "--prefix", "pilot")
    (tmp_path / "paper.tex").write_text(
        r"""\documentclass{article}
        \input{one}\input{two}
        \begin{document}
        Chances \modelEfectoOneZero, \pilotWorksChance\ (\pilotWorksWord).
        \appendix\input{one}\input{two}
        \end{document}"""
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    assert "25% (unlikely)" in pdf_text(tmp_path / "paper.pdf")
    labels = (tmp_path / "paper.aux").read_text()
    assert r"\newlabel{model:answer}" in labels and r"\newlabel{pilot:assumption-a}" in labels


def test_a_thesis_takes_a_fragment_as_a_chapter_and_a_negative_figure_in_a_formula(
    report, tmp_path, pdf_text
):
    report("query loss = -2", "part.tex", "--fragment")
    (tmp_path / "thesis.tex").write_text(
        r"""\documentclass{report}\input{part}\begin{document}
        \[ x = \modelLossMean \] \appendix\input{part}\end{document}"""
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "thesis.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    text = pdf_text(tmp_path / "thesis.pdf")
    assert "x = −2" in text and "Appendix A" in text and "A.1" in text


def test_a_pdf_from_a_template_shows_every_row_of_a_long_table(report, tmp_path, pdf_text):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/report.tex").write_text(
        '<% extends "default/report.tex" %><% block footer %>Our footer<% endblock %>'
    )
    parents = "ABCDEFG"
    keys = (", ".join(f"{p}={row >> at & 1}" for at, p in enumerate(parents)) for row in range(128))
    rows = "\n".join(f"{key}: 0.{100 + row}7" for row, key in enumerate(keys))
    model = "".join(f"node {parent} ~ bernoulli(0.5)\n" for parent in parents)
    model += f"node Y ~ table({', '.join(parents)}) {{\n{rows}\n}}\nquery q = P(Y)"
    text = pdf_text(report(model, "r.pdf", "--template", tmp_path / "own"))
    assert "Our footer" in text
    assert all(f"0.{100 + row}7" in text for row in range(128))
