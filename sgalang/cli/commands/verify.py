from __future__ import annotations

from pathlib import Path

import click

from sgalang.cli.commands.report import template_option
from sgalang.cli.options import json_option
from sgalang.cli.progress import progress_bar
from sgalang.diagnostics import printable
from sgalang.settings import Settings

_MOST_LISTED = 20


@click.command("verify")
@click.argument("report", type=click.Path(path_type=Path))
@click.option(
    "--data",
    "folders",
    multiple=True,
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Look for data files here too. Repeatable.",
)
@template_option
@click.option("--jobs", type=click.IntRange(1), help="How many cores to use.  [default: all]")
@json_option
def command(
    report: Path, folders: tuple[Path, ...], templates: Path | None, jobs: int | None, as_json: bool
) -> None:
    """Recompute REPORT from what it embeds, and say what differs."""
    from sgalang import plain
    from sgalang.report.verify import verify

    with progress_bar() as progress:
        found = verify(report, folders, templates, Settings(jobs=jobs, progress=progress))
    lines = [f"{report} does NOT match what its sources give."]
    if found.verified:
        what = "all that it shows and embeds" if found.complete else "its main figures"
        lines = [
            f"{report} is {'' if found.complete else 'partly '}verified: its sources give {what}."
        ]
    for title, differences in (("Shown", found.shown), ("Embedded", found.embedded)):
        lines += ["", f"{title}:"] * bool(differences)
        lines += [f"  {each}" for each in differences[:_MOST_LISTED]]
        if differences[_MOST_LISTED:]:
            lines.append(f"  and {len(differences) - _MOST_LISTED} more, in --json")
    click.echo(
        plain.as_json(found) if as_json else "\n".join(map(printable, [*lines, *found.notes]))
    )
    if not found.verified:
        raise SystemExit(1)
