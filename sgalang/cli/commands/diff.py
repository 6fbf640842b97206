from __future__ import annotations

import difflib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sgalang.cli.options import json_option, with_settings
from sgalang.diagnostics import SgaError, printable
from sgalang.files import Files
from sgalang.settings import Settings

if TYPE_CHECKING:
    from sgalang.compare.results import Comparison
    from sgalang.compare.revisions import Shelf


@click.command("diff")
@click.argument("sides", nargs=-1, required=True, metavar="OLD NEW")
@json_option
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option("--git-driver", is_flag=True, help="Take the arguments that git gives a diff driver.")
@with_settings
def command(
    sides: tuple[str, ...], as_json: bool, markdown: bool, git_driver: bool, settings: Settings
) -> None:
    """Say what changed from OLD to NEW, and how far each change moved each answer.

    Each is a file, or a git revision of one: sga diff HEAD~1:model.sga model.sga
    """
    from sgalang import plain
    from sgalang.compare.revisions import Shelf
    from sgalang.report.document import Document
    from sgalang.report.sections.revision import revision
    from sgalang.report.writers.markdown import as_markdown
    from sgalang.report.writers.terminal import as_text
    from sgalang.result import FORMAT

    if as_json and markdown:
        raise click.UsageError("choose one of --json and --markdown")
    if len(sides) not in ((1, 7, 9) if git_driver else (2,)):
        raise click.UsageError("give OLD and NEW, as in `sga diff HEAD:model.sga model.sga`")
    shelf = Shelf()
    if not git_driver:
        old, new = sides
        if ":" not in old and not old.endswith(".sga") and not Path(old).exists():
            old += ":" + new.rpartition(":")[2]  # a bare revision, of the same file
        found = _compared(shelf.open(old), shelf.open(new), shelf, settings)
    elif len(sides) == 1:
        click.echo(f"{printable(sides[0])}: not merged yet")
        return
    else:
        paths, copies = (sides[0], sides[7 if len(sides) == 9 else 0]), (sides[1], sides[4])
        old, new = f"a/{paths[0]}", f"b/{paths[1]}"
        try:
            before, after = map(shelf.stand_in, ("old", "new"), paths, copies)
            found = _compared(before, after, shelf, settings)
        except SgaError as fault:  # git would give up on the other files too
            click.echo(printable(f"{new}: shown by lines, as {fault.diagnostics[0].message}"))
            _echo_lines(copies, old, new)
            return
    if as_json:
        click.echo(plain.as_json({"format": FORMAT, "old": old, "new": new, **vars(found)}))
    else:
        document = Document(f"{old} → {new}", "", revision(found))
        click.echo(as_markdown(document, level=3) if markdown else as_text(document))


def _compared(old: Files, new: Files, shelf: Shelf, settings: Settings) -> Comparison:
    from sgalang.analysis.conditions import condition
    from sgalang.compare.comparison import compare, side_of
    from sgalang.compile.compiler import compile_program
    from sgalang.syntax.program import load_program

    with settings.stage("comparing"):
        models = [compile_program(load_program(files)) for files in (old, new)]
        before = side_of(condition(models[0], settings).posterior)
        after = condition(models[1], settings, before.posterior).posterior
        found = compare(before, side_of(after, before))
    borrowed = [f"{path} is read as it is now, on both sides" for path in sorted(shelf.from_disk)]
    cautions = found.cautions + borrowed
    if any(m.identifies for m in models) and not all(c.wording_only for c in found.changes):
        cautions.append("the answers to `identify` are not compared")
    return replace(found, cautions=cautions)


def _echo_lines(copies: tuple[str, str], old: str, new: str) -> None:
    was, now = (Path(copy).read_text("utf-8", "replace").splitlines() for copy in copies)
    for line in difflib.unified_diff(was, now, old, new, lineterm=""):
        click.echo(printable(line))
