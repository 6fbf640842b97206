"""One open file, and what the parser and the compiler make of it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from sgalang.compile.compiler import compile_program
from sgalang.diagnostics import Diagnostic, SgaError, Source
from sgalang.files import Files, read_from_disk
from sgalang.model import Model
from sgalang.symbolic.vertex import keeping_leaves
from sgalang.syntax.program import Program, decode, load_program


class OpenFile:
    """`buffers` has the text of every open file by path, so unsaved edits reach importers."""

    def __init__(self, path: str, buffers: Mapping[str, str]) -> None:
        self._buffers = {name: text.encode(errors="replace") for name, text in buffers.items()}
        self.source: Source = decode(path, self._buffers[path])

    @cached_property
    def program(self) -> Program:
        files = Files(self.source.name, self._read)
        try:
            return load_program(files)
        except SgaError as problem:
            return Program((), (), files, problem.diagnostics, frozenset())

    @cached_property
    @keeping_leaves()
    def compiled(self) -> tuple[Model | None, tuple[Diagnostic, ...]]:
        """The model, if there are no errors; and the errors or the warnings."""

        try:
            model = compile_program(self.program)
        except SgaError as problem:
            return None, problem.diagnostics
        return model, model.warnings

    def _read(self, path: str, most: int) -> bytes:
        return self._buffers[path][:most] if path in self._buffers else read_from_disk(path, most)
