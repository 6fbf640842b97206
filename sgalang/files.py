"""The one way in for users' files, so that every file that is read is also hashed."""

from __future__ import annotations

import hashlib
import os
import posixpath
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sgalang.diagnostics import Span, error

MAX_SOURCE_BYTES = 5_000_000
MAX_TABLE_BYTES = 500_000_000

# Takes a path and how many bytes to read at most; raises OSError.
Reader = Callable[[str, int], bytes]


def read_from_disk(path: str, most: int) -> bytes:
    with open(path, "rb") as file:
        return file.read(most)


class Files:
    """The files of one model. A reader other than the disk serves git revisions and reports."""

    def __init__(self, main: str, reader: Reader = read_from_disk) -> None:
        self.main = main
        self._reader = reader
        self._hashes: dict[str, str] = {}
        self._contents: dict[str, bytes] = {}  # a model that is compiled again sees the same files

    def locate(self, written: str, named_at: Span) -> str:
        """The path of a file that a source names; `\\` separates folders as `/` does."""
        folder = Path(named_at.source.name).parent.as_posix()
        return posixpath.normpath(posixpath.join(folder, written.replace("\\", "/")))

    def read(self, path: str, named_at: Span | None, limit: int) -> bytes:
        if path in self._contents:
            return self._contents[path]
        try:
            content = self._reader(path, limit + 1)
        except (OSError, ValueError) as problem:
            reason = getattr(problem, "strerror", None) or problem
            hint = "check the path; it is relative to the file that names it" if named_at else ""
            raise error(f"cannot read {path}: {reason}", named_at, hint) from None
        if len(content) > limit:
            raise error(f"{path} is past the limit of {limit // 1_000_000} MB", named_at)
        self._hashes[self.portable(path)] = hashlib.sha256(content).hexdigest()
        self._contents[path] = content
        return content

    def portable(self, path: str) -> str:
        """`path` from the main file's folder: the same on every machine."""
        return Path(os.path.relpath(path, Path(self.main).parent)).as_posix()

    @property
    def hashes(self) -> dict[str, str]:
        return dict(sorted(self._hashes.items()))


def write_output(path: str, content: bytes, read: Files) -> None:
    """Write a result, but never over a file that it was made from."""
    folder = Path(read.main).parent
    if any(os.path.realpath(path) == os.path.realpath(folder / name) for name in read.hashes):
        raise error(f"{path} is one of the model's own files", hint="write to another name")
    write_whole(path, content)


def write_whole(path: str | Path, content: bytes) -> None:
    """Write all of `content`, or leave what was there."""
    named, target = Path(path), Path(os.path.realpath(path))
    partial = target.parent / f".sga-{os.getpid()}.part"
    try:
        if named.exists() and not named.is_file():  # a pipe or a device must not be replaced
            named.write_bytes(content)
            return
        partial.write_bytes(content)
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as problem:
        raise error(f"cannot write {path}: {problem.strerror}") from None
    finally:
        with suppress(OSError):
            partial.unlink()
