"""A model as a git revision has it, with its imports and data."""

from __future__ import annotations

import os
import posixpath
import subprocess
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from sgalang.diagnostics import Span, error
from sgalang.files import Files, read_from_disk


class _Mounted(Files):
    def locate(self, written: str, named_at: Span) -> str:
        found, (label, mounted, _) = (
            super().locate(written, named_at),
            named_at.source.name.partition(":/"),
        )
        if mounted and not found.startswith(label + mounted) and not os.path.isabs(written):
            hint = "move it into the repository, or compare two copies of the folder"
            raise error(f"{written} is outside the repository", named_at, hint)
        return found


class Shelf:
    """Reads the disk, and each revision as a folder of its own, such as `HEAD~1:/model.sga`.

    Both sides of a comparison share one, so that a mixture of their declarations can be compiled.
    """

    def __init__(self) -> None:
        self._folders: dict[str, Callable[[str], bytes]] = {}
        self.from_disk: set[str] = set()  # what a revision could not supply

    def open(self, written: str) -> Files:
        """`written` is a file, or `REVISION:PATH` with the path as one would type it here."""
        revision, path = _parted(written)
        if not revision or os.path.exists(written):
            return Files(written, self._read)
        here = Path(path).parent if Path(path).parent.is_dir() else Path()
        root = _git(here, "rev-parse", "--show-toplevel")
        if root is None:
            hint = "run it inside the repository, or name two files"
            raise error(f"{written} is not a file, and this is not a git repository", hint=hint)
        top = Path(os.fsdecode(root).rstrip("\n"))
        tree = _git(top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
        if tree is None:
            hint = "`git log --oneline` lists them; in CI, fetch the history first"
            raise error(f"git has no revision `{revision}`", hint=hint)
        inside = Path(os.path.relpath(Path(path).resolve(), top.resolve())).as_posix()
        # As git itself does, also take a path from the top of the repository.
        if inside.startswith("../") or (not Path(path).exists() and (top / path).exists()):
            inside = posixpath.normpath(path)
        fetch = partial(self._from_git, top, tree.decode().strip(), revision)
        return self._mount(revision, inside, fetch)

    def stand_in(self, label: str, path: str, copy: str) -> Files:
        """The file `copy`, as if it were at `path`: what git hands to a diff driver."""

        def fetch(inside: str) -> bytes:
            if inside != path:
                self.from_disk.add(inside)
            return Path(copy if inside == path else inside).read_bytes()

        return self._mount(label, path, fetch)

    def _mount(self, label: str, path: str, fetch: Callable[[str], bytes]) -> Files:
        self._folders[f"{label}:/"] = cache(fetch)
        return _Mounted(f"{label}:/{path}", self._read)

    def _read(self, path: str, most: int) -> bytes:
        for folder, fetch in self._folders.items():
            if path.startswith(folder):
                return fetch(path.removeprefix(folder))[:most]
        return read_from_disk(path, most)

    def _from_git(self, top: Path, tree: str, revision: str, path: str) -> bytes:
        if (content := _git(top, "cat-file", "--filters", f"{tree}:{path}")) is not None:
            return content
        if _git(top, "check-ignore", "--", path) is None:
            raise OSError(f"`{revision}` has no such file")
        self.from_disk.add(path)  # such as confidential data, which is kept out of git
        return (top / path).read_bytes()


def _parted(written: str) -> tuple[str, str]:
    drive, rest = os.path.splitdrive(written)
    revision, colon, path = rest.rpartition(":")
    return (revision, path) if colon and not drive else ("", written)


def _git(folder: Path, *arguments: str) -> bytes | None:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except FileNotFoundError:
        raise error("reading a revision needs git", hint="install git, or name two files") from None
    return None if done.returncode else done.stdout
