"""Do a job again whenever one of the model's files changes."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

import click

from sgalang.diagnostics import SgaError
from sgalang.files import Files, read_from_disk

watch_option = click.option("--watch", is_flag=True, help="Do it again whenever a file changes.")


def once_or_watching(file: str, watch: bool, job: Callable[[Files], None]) -> None:
    from sgalang.symbolic.vertex import keeping_leaves

    job = keeping_leaves()(job)
    if not watch:
        return job(Files(file))
    while True:
        stamps: dict[str, object] = {}

        def read(path: str, most: int, stamps: dict[str, object] = stamps) -> bytes:
            stamps.setdefault(path, _stamp(path))
            return read_from_disk(path, most)

        click.clear()
        try:
            job(Files(file, read))
        except SgaError as fault:
            click.echo(fault, err=True)
        click.echo("\nWatching for changes; Ctrl-C stops.", err=True)
        while all(_stamp(path) == stamp for path, stamp in stamps.items()):
            time.sleep(0.2)


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size
