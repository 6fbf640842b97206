from __future__ import annotations

import click

from sgalang.cli.options import json_option, load_with_warnings, with_settings
from sgalang.cli.watch import once_or_watching, watch_option
from sgalang.files import Files
from sgalang.settings import Settings


@click.command("run")
@click.argument("file")
@json_option
@watch_option
@with_settings
def command(file: str, as_json: bool, watch: bool, settings: Settings) -> None:
    """Answer everything that FILE asks."""
    from sgalang import plain
    from sgalang.cli.summary import summary
    from sgalang.run import run

    def job(files: Files) -> None:
        result = run(load_with_warnings(files), settings)
        click.echo(plain.as_json(result) if as_json else summary(result))

    once_or_watching(file, watch, job)
