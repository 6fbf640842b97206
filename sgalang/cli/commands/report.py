from __future__ import annotations

from importlib import resources
from pathlib import Path

import click

from sgalang.cli.options import load_with_warnings, with_settings
from sgalang.cli.watch import once_or_watching, watch_option
from sgalang.diagnostics import printable
from sgalang.files import Files
from sgalang.output_files import check_outputs, write_output
from sgalang.settings import Settings

_FORMS = {".html": "html", ".htm": "html", ".md": "markdown", ".tex": "latex", ".pdf": "latex"}
_FORMS[".docx"] = "word"
template_option = click.option(
    "--template",
    "templates",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of templates to use in place of the built-in ones.",
)


@click.command("report")
@click.argument("file")
@click.option(
    "-o",
    "--out",
    metavar="OUT",
    help="A .html, .docx, .md, .tex or .pdf file.  [default: FILE.html]",
)
@click.option("--fragment", is_flag=True, help="Write LaTeX to \\input into another document.")
@click.option("--prefix", help="What LaTeX's macros and labels start with.  [default: FILE's name]")
@template_option
@watch_option
@with_settings
def command(
    file: str,
    out: str | None,
    fragment: bool,
    prefix: str | None,
    templates: Path | None,
    watch: bool,
    settings: Settings,
) -> None:
    """Write the report on FILE, as HTML, Word, Markdown, LaTeX or PDF."""
    from sgalang.report.build import full
    from sgalang.report.record import Layout, embedded, record_of
    from sgalang.report.render import render, run_in_full
    from sgalang.report.sections.method import outside_note
    from sgalang.report.writers import latex, pdf

    target = out or f"{Path(file).parent / Path(file).stem}.{'tex' if fragment else 'html'}"
    ending = Path(target).suffix.lower()
    if ending not in _FORMS:
        raise click.UsageError("OUT must end in .html, .docx, .md, .tex or .pdf")
    if fragment and ending != ".tex":
        raise click.UsageError("--fragment writes LaTeX, so OUT must end in .tex")
    if prefix is not None and not (prefix.isascii() and prefix.isalpha()):
        raise click.UsageError("--prefix takes only the letters A to Z, as LaTeX's macros do")
    if templates and ending == ".docx":
        raise click.UsageError("--template is for HTML and LaTeX; in Word, change the styles")
    if ending == ".pdf":
        pdf.find_pdflatex()
    name = latex.command_name(f"{Path(file).stem} {settings.view or ''}") or "sga"
    form = "fragment" if fragment else _FORMS[ending]
    layout = Layout(form, prefix or name[0].lower() + name[1:], templates is not None)

    def job(files: Files) -> None:
        model = load_with_warnings(files, settings)
        if templates:  # `report.html` is the name of a template, and a likely name for a report
            built_in = (resources.files("sgalang.report") / "templates").iterdir()
            files.paths.update(str(templates / each.name) for each in built_in)
        check_outputs(target, inputs=files)
        if ending != ".pdf" and (note := outside_note(model)):
            click.echo(printable(note), err=True)
        model, result = run_in_full(model, settings, layout)
        if ending == ".docx":
            from sgalang.report import word_files
            from sgalang.report.writers.word import as_word

            with settings.stage("writing"):
                built = as_word(full(model, result))
            record = record_of(word_files.text_of(built), model.program, result, layout)
            write_output(target, word_files.saved(built, record), files)
            click.echo(f"Wrote {target}")
            return
        with settings.stage("writing"):
            page = render(full(model, result), layout, templates)
        if ending in (".tex", ".pdf") and (letters := latex.unset_letters(page)):
            click.echo(
                f"warning: pdflatex has no letters for {letters[:20]}, so their code points are "
                "printed instead; an HTML report shows them",
                err=True,
            )
        if ending == ".pdf":
            with settings.stage("running pdflatex"):
                write_output(target, pdf.to_pdf(page, templates), files)
        else:
            record = record_of(page, model.program, result, layout)
            write_output(target, embedded(page, record, layout).encode(), files)
        click.echo(f"Wrote {target}")

    once_or_watching(file, watch, job)
