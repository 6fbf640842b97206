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
    from sgalang.report.text.stress_text import stress_text

    found = stress(load_with_warnings(Files(file)), settings)
    click.echo(plain.as_json(found) if as_json else stress_text(found))
