"""`sga init`: write a first model."""

from __future__ import annotations

import os
import shlex

import click


@click.command("init")
@click.argument("file", default="model.sga")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def command(file: str, force: bool) -> None:
    """Start a model: write a small, commented one that runs.

    FILE is model.sga unless given; - prints it instead.
    """
    from importlib.resources import files

    from sgalang.editor.streams import write_new

    starter = files("sgalang.editor").joinpath("templates", "starter.sga")
    path = os.path.join(file, "model.sga") if os.path.isdir(file) else file
    write_new(path, starter.read_text(encoding="utf-8"), force)
    if path != "-":
        click.echo(f"wrote {path}; next: sga run {shlex.quote(path)}", err=True)
