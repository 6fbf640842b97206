"""`sga fmt`: rewrite files in the canonical layout."""

from __future__ import annotations

import difflib
from pathlib import Path

import click

from sgalang.diagnostics import Diagnostic, SgaError, error


@click.command("fmt")
@click.argument("paths", nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Change nothing; fail if a file would change.")
@click.option("--diff", is_flag=True, help="As --check, and show what would change.")
def command(paths: tuple[str, ...], check: bool, diff: bool) -> None:
    """Lay files out in the one standard way.

    PATHS are .sga files, folders to search for them, or - for standard input. A file with a
    syntax error is left as it is.
    """
    problems: list[Diagnostic] = []
    for given in paths:
        folder = given != "-" and Path(given).is_dir()
        for path in sorted(map(str, Path(given).rglob("*.sga"))) if folder else [given]:
            try:
                _format_file(path, check or diff, diff)
            except SgaError as problem:
                problems += problem.diagnostics
    if problems:
        raise SgaError(*problems)


def _format_file(path: str, check: bool, diff: bool) -> None:
    from sgalang.editor.streams import read_bytes
    from sgalang.output_files import rewrite
    from sgalang.syntax.formatter import format_source
    from sgalang.syntax.program import decode

    content = read_bytes(path)
    source = decode(path, content)
    text = format_source(source)
    # Git on Windows checks files out with CRLF, which is no fault of layout.
    windows = content.count(b"\r\n") == content.count(b"\n") > 0
    formatted = (text.replace("\n", "\r\n") if windows else text).encode()
    if path == "-" and not check:
        click.echo(formatted, nl=False)
    elif formatted != content and check:
        if diff:
            changes = difflib.unified_diff(
                source.text.split("\n"), text.split("\n"), path, path, lineterm=""
            )
            click.echo("\n".join(changes))
        raise error(f"{path} is not in the standard layout", hint=f"run `sga fmt {path}`")
    elif formatted != content:
        rewrite(path, formatted)
        click.echo(f"formatted {path}", err=True)
