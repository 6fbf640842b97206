"""The one way out: every command writes its files here, so that no other file is lost."""

from __future__ import annotations

import os
import re
import secrets
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from sgalang.diagnostics import error
from sgalang.files import Files

# These are links too, but to a stream that the user's own shell opened.
_STREAM = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+")
_Path = TypeVar("_Path", bound=str | Path)
_OTHER_NAME = "write to another name"


def write_output(path: str | Path, content: bytes, inputs: Files | None = None) -> None:
    """Write all of `content`, or leave what was there. `inputs` are what it was made from."""
    write_outputs({path: content}, inputs)


def rewrite(path: str, content: bytes) -> None:
    """Replace a model's own file, as `sga fmt` is asked to."""
    model = Files(path)
    model.paths.clear()
    write_output(path, content, model)


def write_outputs(contents: Mapping[_Path, bytes], inputs: Files | None = None) -> None:
    """Write each file beside its place, and move them there only once all are written."""
    check_outputs(*contents, inputs=inputs)
    partials: dict[_Path, Path] = {}
    try:
        for path, content in contents.items():
            with _explained(path):
                if _is_stream(path):
                    with open(path, "ab") as stream:
                        stream.write(content)
                    continue
                partial = Path(path).with_name(f".sga-{secrets.token_hex(8)}.part")
                with partial.open("xb") as file:
                    partials[path] = partial
                    with suppress(FileNotFoundError, PermissionError):  # some disks keep no modes
                        partial.chmod(stat.S_IMODE(os.stat(path).st_mode))
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
        for path, partial in partials.items():
            with _explained(path):
                partial.replace(path)
    finally:
        for partial in partials.values():
            with suppress(OSError):
                partial.unlink()


def check_outputs(*paths: str | Path, inputs: Files | None = None) -> None:
    """Refuse what must not be written. A long job calls this before it starts, too."""
    for at, path in enumerate(paths):
        with _explained(path):
            if inputs and any(_same_file(path, each) for each in inputs.paths):
                raise error(f"{path} is one of the model's own files", hint=_OTHER_NAME)
            if not _STREAM.fullmatch(str(path)):
                _refuse_links(Path(path), Path(inputs.main).parent if inputs else None)
            if _is_stream(path):
                continue
            if any(_same_file(path, other) for other in paths[:at]):
                raise error(f"two outputs would be written to {path}", hint=_OTHER_NAME)
            if os.path.isdir(path) or str(path).endswith(("/", os.sep)):
                raise error(f"cannot write {path}: it is a folder", hint="add a file's name")
            # Moving a file into place asks only the folder's leave, and root needs none.
            if os.path.exists(path) and not (
                os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK)
            ):
                raise error(f"{path} is read-only", hint=f"make it writable, or {_OTHER_NAME}")


def _refuse_links(path: Path, model_folder: Path | None) -> None:
    """A folder that came from someone else may hold links to any file of the user's.

    A linked folder is refused only if it leads from the working or the model's folder out of
    both: systems have links of their own, such as /tmp on macOS.
    """
    real = Path(os.path.realpath(path))
    homes = [Path(os.path.realpath(each)) for each in (".", model_folder or ".")]

    def at_home(place: Path) -> bool:
        return any(place.is_relative_to(home) for home in homes)

    for part in (path, *path.parents):
        if part.is_symlink() and (
            part == path or (at_home(Path(os.path.realpath(part.parent))) and not at_home(real))
        ):
            raise error(
                f"{part} is a link, so writing {path} would change {real}",
                hint="remove the link or, if that is the file you mean, give its own path",
            )


def _is_stream(path: str | Path) -> bool:
    """A pipe or a device, which is written to and never replaced."""
    special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return special or bool(_STREAM.fullmatch(str(path)))


def _same_file(one: str | Path, other: str | Path) -> bool:
    try:
        return os.path.samefile(one, other)
    except (OSError, ValueError):  # one is not there yet
        return "\0" not in str(other) and os.path.realpath(one) == os.path.realpath(other)


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as problem:
        reason = getattr(problem, "strerror", None) or problem
        raise error(f"cannot write {path}: {reason}") from None
