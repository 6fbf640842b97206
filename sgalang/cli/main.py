"""The entry point. Each subcommand is imported only when it is called."""

from __future__ import annotations

import atexit
import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from sgalang.cli import commands
from sgalang.collector import SELDOM
from sgalang.diagnostics import SgaError
from sgalang.version import VERSION


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        for module in pkgutil.iter_modules(commands.__path__):
            if module.name.rstrip("_") == name:
                command: click.Command = importlib.import_module(
                    f"{commands.__name__}.{module.name}"
                ).command
                return command
        return None

    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        with _one_clear_ending():  # `--help` prints from here
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        with _one_clear_ending():
            return super().invoke(ctx)


@contextmanager
def _one_clear_ending() -> Iterator[None]:
    try:
        yield
        return
    except SgaError as fault:
        click.echo(fault, err=True)
    except KeyboardInterrupt:
        click.echo("interrupted", err=True)
        raise click.exceptions.Exit(130) from None
    except MemoryError:
        click.echo("error: this needs more memory than the machine has", err=True)
    except OSError as problem:
        click.echo(f"error: cannot write the output: {problem.strerror}", err=True)
        # Python would try the write again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    raise click.exceptions.Exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="sga")
def main() -> None:
    """It worked there. How sure can we be that it will work here? What should we check first?"""


def as_process() -> None:
    """`main`, with the settings that belong to a whole process."""
    # Blocks of worlds already use every core, and BLAS's own threads are slow to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # a last search for garbage would take a tenth of a short run
    gc.set_threshold(SELDOM)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    main()
