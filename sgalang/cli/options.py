"""The options that all commands which run a model share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from sgalang.cli.deferred import defer_imports
from sgalang.cli.progress import progress_bar
from sgalang.files import Files
from sgalang.settings import SECTIONS, Settings

if TYPE_CHECKING:
    from sgalang.model import Model

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_OPTIONS = (
    click.option(
        "--seed", type=int, default=0, show_default=True, help="Where the random draws start."
    ),
    click.option(
        "--tolerance",
        type=float,
        default=Settings.tolerance,
        show_default=True,
        help="Sample until each mean's error is at most this part of its sd.",
    ),
    click.option(
        "--threshold", type=float, help="Take assumptions with more support than this as certain."
    ),
    click.option(
        "--only", metavar="SECTION,…", help=f"Work out only some of: {', '.join(SECTIONS)}."
    ),
    click.option(
        "--fix", multiple=True, metavar="NAME=VALUE", help="Take a value as known. Repeatable."
    ),
    click.option(
        "--without",
        multiple=True,
        metavar="NAME",
        help="Leave out an observation, data or evidence.",
    ),
    click.option("--view", metavar="NAME", help="Use one person's declarations."),
    click.option("--jobs", type=int, help="How many cores to use.  [default: all]"),
    click.option(
        "--scheduler", metavar="ADDRESS", help="Share the work out over this Dask cluster."
    ),
)


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options of a run, and passes them on as `settings`."""

    @functools.wraps(command)
    def wrapped(only: str | None, fix: tuple[str, ...], **others: Any) -> None:
        import numpy

        defer_imports()
        plain = {
            key: others.pop(key)
            for key in ("seed", "tolerance", "threshold", "without", "view", "jobs", "scheduler")
        }
        sections = None if only is None else [section.strip() for section in only.split(",")]
        with progress_bar() as progress, numpy.errstate(all="ignore"):
            try:
                settings = Settings(only=sections, fix=_fixed(fix), progress=progress, **plain)
            except ValueError as problem:
                raise click.UsageError(str(problem)) from None
            command(settings=settings, **others)

    for option in reversed(_OPTIONS):
        wrapped = option(wrapped)
    return wrapped


def _fixed(written: tuple[str, ...]) -> dict[str, str]:
    found: dict[str, str] = {}
    for each in written:
        name, _, value = (part.strip() for part in each.rpartition("="))
        if not name or not value:
            raise ValueError(
                "--fix takes NAME=VALUE, in quotes if it has a `>`: "
                f"--fix 'X->I=true', not {each!r}"
            )
        if found.setdefault(name, value) != value:
            raise ValueError(f"--fix gives `{name}` two values")
    return found


def load_with_warnings(files: Files, settings: Settings) -> Model:
    from sgalang.compile.compiler import compile_program
    from sgalang.syntax.program import load_program

    with settings.stage("compiling"):
        model = compile_program(load_program(files))
    for warning in model.warnings:
        click.echo(warning.render() + "\n", err=True)
    return model
