"""`sga elicit`: forms for experts."""

from __future__ import annotations

from pathlib import Path

import click


@click.command("elicit")
@click.argument("file")
@click.option(
    "-o",
    "--out",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write the forms. By default, beside FILE.",
)
@click.option("--force", is_flag=True, help="Replace a spreadsheet that may hold answers.")
def command(file: str, out: Path | None, force: bool) -> None:
    """Make forms for experts to fill in.

    For the `elicited` nodes of FILE: a web page, and a spreadsheet with the same questions.
    """
    from sgalang.diagnostics import error
    from sgalang.files import Files
    from sgalang.output_files import check_outputs, write_outputs
    from sgalang.report.forms.page import form_page
    from sgalang.report.forms.questions import forms_for
    from sgalang.report.forms.sheet import form_sheet, is_untouched
    from sgalang.syntax.program import load_program

    folder, stem = out or Path(file).parent, Path(file).stem
    files = Files(file)
    forms = forms_for(load_program(files), stem)
    if not forms:
        hint = 'declare one, as in `node Y "The child is well" ~ elicited(X, K)`'
        raise error(f"{file} has no elicited nodes to ask about", hint=hint)

    contents: dict[Path, bytes] = {}
    for form in forms:
        name = "-".join(filter(None, (stem, form.population, "form")))
        contents[folder / f"{name}.html"] = form_page(form)
        contents[folder / f"{name}.xlsx"] = form_sheet(form)
    check_outputs(*contents, inputs=files)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in contents:
            if (
                path.suffix == ".xlsx"
                and not force
                and path.exists()
                and not is_untouched(path.read_bytes())
            ):
                hint = "move it away, or add --force to replace it"
                raise error(f"{path} is already there, and may hold someone's answers", hint=hint)
    except OSError as problem:
        raise error(f"cannot write to {problem.filename}: {problem.strerror}") from None
    write_outputs(contents, files)
    for path in contents:
        click.echo(f"Wrote {path}")
    click.echo(
        "Send each expert the page or the spreadsheet. Name the files that come back in the "
        'model: answers from "first.csv", "second.xlsx"'
    )
