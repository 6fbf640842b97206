"""How sure can we be that what worked there will work here, and what should we check first?"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from sgalang.collector import seldom_collecting
from sgalang.diagnostics import SgaError
from sgalang.settings import Settings
from sgalang.version import VERSION as __version__

if TYPE_CHECKING:
    from sgalang.api import LoadedModel
    from sgalang.syntax.program import Program

__all__ = ["Settings", "SgaError", "__version__", "load", "loads"]


def load(path: str | os.PathLike[str]) -> LoadedModel:
    """Compile a `.sga` file. Raises `SgaError` with every fault found."""
    from sgalang.files import Files
    from sgalang.syntax.program import load_program

    return _compiled(load_program(Files(os.fspath(path))))


def loads(text: str) -> LoadedModel:
    """Compile text. The files that it names are looked for from the working folder."""
    from sgalang.syntax.program import program_from_text

    return _compiled(program_from_text(text))


@seldom_collecting()
def _compiled(program: Program) -> LoadedModel:
    from sgalang.api import LoadedModel
    from sgalang.compile.compiler import compile_program

    return LoadedModel(**vars(compile_program(program)))
