"""How sure can we be that what worked there will work here, and what should we check first?"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from sgalang.collector import seldom_collecting
from sgalang.diagnostics import SgaError
from sgalang.settings import Settings
from sgalang.version import VERSION as __version__

if TYPE_CHECKING:
    from sgalang.model import Model

__all__ = ["Settings", "SgaError", "__version__", "load", "loads"]


@seldom_collecting()
def load(path: str | os.PathLike[str]) -> Model:
    """Compile a `.sga` file. Raises `SgaError` with every fault found."""
    from sgalang.compile.compiler import compile_program
    from sgalang.files import Files
    from sgalang.syntax.program import load_program

    return compile_program(load_program(Files(os.fspath(path))))


@seldom_collecting()
def loads(text: str) -> Model:
    """Compile text. The files that it names are looked for from the working folder."""
    from sgalang.compile.compiler import compile_program
    from sgalang.syntax.program import program_from_text

    return compile_program(program_from_text(text))
