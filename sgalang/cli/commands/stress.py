from __future__ import annotations

import click

from sgalang.cli.options import json_option, load_with_warnings, with_settings
from sgalang.files import Files
from sgalang.settings import Settings


@click.command("stress")
@click.argument("file")
@json_option
@with_settings
def command(file: str, as_json: bool, settings: Settings) -> None:
    """Find what would overturn each claim and decision."""
    from sgalang import plain
    from sgalang.priorities.stress import stress
    from sgalang.report.document import Section
    from sgalang.report.labels import Labels
    from sgalang.report.sections.switching import stressed
    from sgalang.report.writers.terminal import section_text

    model = load_with_warnings(Files(file), settings)
    with settings.stage("stress test"):
        found = stress(model, settings)
    text = section_text(Section("", stressed(Labels(model, brief=True), found)))
    click.echo(
        plain.as_json(found)
        if as_json
        else text or "The file has no claim, decision or query to test."
    )
