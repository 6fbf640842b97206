"""Where the editing commands read and write: a file, or a standard stream for `-`."""

from __future__ import annotations

import os
import sys

from sgalang.diagnostics import error
from sgalang.files import MAX_SOURCE_BYTES, Files, read_from_disk
from sgalang.output_files import write_output


def read_bytes(path: str) -> bytes:
    reader = (lambda _, most: sys.stdin.buffer.read(most)) if path == "-" else read_from_disk
    return Files(path, reader).read(path, None, MAX_SOURCE_BYTES)


def write_new(path: str, text: str, overwrite: bool, inputs: Files | None = None) -> None:
    if path == "-":
        sys.stdout.buffer.write(text.encode())
    elif os.path.lexists(path) and not overwrite:
        raise error(f"{path} already exists", hint="choose another name, or add `--force`")
    else:
        write_output(path, text.encode(), inputs)
