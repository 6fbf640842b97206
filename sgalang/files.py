"""The one way in for users' files, so that every file that is read is also hashed."""

from __future__ import annotations

import hashlib
import os
import posixpath
from collections.abc import Callable, Hashable
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar, cast

from sgalang.diagnostics import Span, error

T = TypeVar("T")
MAX_SOURCE_BYTES = 5_000_000
MAX_TABLE_BYTES = 500_000_000

# Takes a path and how many bytes to read at most; raises OSError.
Reader = Callable[[str, int], bytes]


def is_model_name(path: str) -> bool:
    return path.lower().endswith(".sga")


def read_from_disk(path: str, most: int) -> bytes:
    # Errors quote a source's lines and reports embed it, so its name must not hide another file.
    if is_model_name(path) and not is_model_name(os.path.realpath(path)):
        raise OSError("it is a link to a file that is not a .sga file")
    with open(path, "rb") as file:
        return file.read(most)


class Files:
    """The files of one model. A reader other than the disk serves git revisions and reports."""

    def __init__(self, main: str, reader: Reader = read_from_disk) -> None:
        self.main = main
        self.paths = {main}  # all that are read or named, which no output may replace
        self._reader = reader
        self._hashes: dict[str, str] = {}
        self._contents: dict[str, bytes] = {}  # a model that is compiled again sees the same files
        self._made: dict[Hashable, Any] = {}

    def locate(self, written: str, named_at: Span) -> str:
        """The path of a file that a source names; `\\` separates folders as `/` does."""
        folder = Path(named_at.source.name).parent.as_posix()
        if PureWindowsPath(written).drive:
            return PureWindowsPath(written).as_posix()
        return posixpath.normpath(posixpath.join(folder, written.replace("\\", "/")))

    def protect(self, written: str, named_at: Span) -> None:
        """Count a table among the inputs, though this command may never read it."""
        for name in possible_files(written):
            self.paths.add(Files.locate(self, name, named_at))

    def can_import(self, path: str) -> bool:
        return is_model_name(path)

    def read(self, path: str, named_at: Span | None, limit: int) -> bytes:
        if path in self._contents:
            return self._contents[path]
        try:
            content = self._reader(path, limit + 1)
        except (OSError, ValueError) as problem:
            reason = getattr(problem, "strerror", None) or problem
            hint = "check the path; it is relative to the file that names it" if named_at else ""
            if named_at and PureWindowsPath(path).drive:
                hint = (
                    "put the file beside the model and give its name alone, so that all can run it"
                )
            raise error(f"cannot read {path}: {reason}", named_at, hint) from None
        if len(content) > limit:
            raise error(f"{path} is past the limit of {limit // 1_000_000} MB", named_at)
        self._hashes[self.portable(path)] = hashlib.sha256(content).hexdigest()
        self._contents[path] = content
        self.paths.add(path)
        return content

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What is made of some files. Views and stress scenarios compile the model again."""
        if key not in self._made:
            self._made[key] = make()
        return cast(T, self._made[key])

    def portable(self, path: str) -> str:
        """`path` from the main file's folder: the same on every machine."""
        return Path(os.path.relpath(path, Path(self.main).parent)).as_posix()

    @property
    def hashes(self) -> dict[str, str]:
        return dict(sorted(self._hashes.items()))


def possible_files(written: str) -> list[str]:
    """The files that a table's path may mean, as `#` may name a sheet."""
    return [name for name in (written, written.rpartition("#")[0]) if name]
