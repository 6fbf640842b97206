"""`sga lsp`: the language server."""

from __future__ import annotations

from importlib.util import find_spec

import click

from sgalang.diagnostics import error


@click.command("lsp")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some editors add it
def command() -> None:
    """Serve an editor: errors as you type, hover, completion and more.

    Your editor starts this, and talks to it on standard input and output.
    """
    if find_spec("pygls") is None:
        hint = "install sgalang with its `lsp` extra, or run `pip install pygls`"
        raise error("editor support needs the package pygls", hint=hint)
    from sgalang.editor.server import server

    server.start_io()
