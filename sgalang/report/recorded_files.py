"""A model's files as a report gives them: sources from its record, and data by name and hash."""

from __future__ import annotations

import glob
import itertools
import posixpath
from collections.abc import Sequence
from pathlib import Path

from sgalang.diagnostics import error
from sgalang.files import MAX_TABLE_BYTES, Files, read_from_disk
from sgalang.report.record import Record, digest


class RecordedFiles(Files):
    def __init__(self, record: Record, hashes: dict[str, str], folders: Sequence[Path]) -> None:
        super().__init__(record.main, self._content)
        self._sources = record.sources
        self._recorded = {name: text.encode() for name, text in record.sources.items()}
        for name, expected in hashes.items():
            if name not in self._recorded:
                self._recorded[name] = _found(name, expected, folders)

    def portable(self, path: str) -> str:
        """The recorded name. A source may name the file by a path of its author's machine."""
        if path in self._recorded:
            return path
        ends = {name: posixpath.commonprefix([name[::-1], path[::-1]]) for name in self._recorded}
        nearest = max(ends, key=lambda name: len(ends[name]), default=path)
        return nearest if posixpath.basename(nearest) == posixpath.basename(path) else path

    def can_import(self, path: str) -> bool:
        """Whatever its name: nothing is read but what the record holds."""
        return self.portable(path) in self._sources

    def _content(self, path: str, most: int) -> bytes:
        if (name := self.portable(path)) not in self._recorded:
            raise OSError("the report does not record this file")
        return self._recorded[name][:most]


def _found(name: str, expected: str, folders: Sequence[Path]) -> bytes:
    base, other = posixpath.basename(name), None
    for folder in map(Path.resolve, folders):
        for path in itertools.chain([folder / name], folder.rglob(glob.escape(base))):
            try:
                # Neither `..` nor a link may lead out of the folders that were given.
                if path.resolve().is_relative_to(folder) and path.is_file():
                    content = read_from_disk(str(path), MAX_TABLE_BYTES)
                    unix = content.replace(b"\r\n", b"\n")  # git may have changed the line ends
                    for saved in (content, unix, unix.replace(b"\n", b"\r\n")):
                        if digest(saved) == expected:
                            return saved
                    other = path.relative_to(folder)
            except OSError:
                continue
    message = f"cannot find {name}, which the report was made from"
    if other:
        message = f"{other} is not the file that the report was made from: its SHA-256 differs"
    raise error(message, hint="put the original beside the report, or give --data with its folder")
