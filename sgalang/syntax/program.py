"""A main file and all that it imports, parsed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sgalang.diagnostics import Diagnostic, SgaError, Source, Span, error
from sgalang.files import MAX_SOURCE_BYTES, Files, read_from_disk
from sgalang.records import record
from sgalang.syntax import ast
from sgalang.syntax.limits import MAX_IMPORTS, MAX_TOKENS
from sgalang.syntax.parser import parse_file
from sgalang.syntax.strays import SAVE_AS_UTF8

_LINE_END = re.compile("\r\n|[\r\v\x85\u2028\u2029]")


@record()
class Program:
    """`unparsed_names` are those that failed statements, or unread imports, seem to declare."""

    declarations: tuple[ast.Declaration, ...]
    sources: tuple[Source, ...]
    files: Files
    diagnostics: tuple[Diagnostic, ...]
    unparsed_names: frozenset[str]


def load_program(files: Files) -> Program:
    loader = _Loader(files)
    declarations = loader.load(files.main, None)
    for table in tables_named(declarations):
        files.protect(table.value, table.span)
    if loader.incomplete:
        parts = [part for declaration in declarations for part in ast.walk(declaration)]
        used = {word for p in parts if isinstance(p, ast.Name) for word in (p.id, p.owner) if word}
        loader.unparsed_names |= used - {p.name.id for p in parts if isinstance(p, ast.Named)}
    return Program(
        declarations,
        tuple(loader.sources),
        files,
        tuple(loader.diagnostics),
        frozenset(loader.unparsed_names),
    )


def tables_named(declarations: Iterable[ast.Declaration]) -> Iterator[ast.Text]:
    """The paths of the data, sites and answers that these declarations read."""
    for declaration in declarations:
        answers = declaration.attribute("from")
        paths: list[ast.Expr | None] = [*answers.values] if answers else []
        match declaration:
            case ast.Population(table=path) | ast.Data(path=path):
                paths.append(path)
            case ast.Param(form="from", value=value):
                paths.append(value)
        yield from (path for path in paths if isinstance(path, ast.Text))
        if isinstance(declaration, ast.Population | ast.View):
            yield from tables_named(declaration.body)


def program_from_text(text: str, name: str = "<text>") -> Program:
    """`text` stands for the file `name`; the files that it names are read from disk."""

    def read(path: str, most: int) -> bytes:
        if path == name:
            return text.encode(errors="surrogatepass")[:most]
        return read_from_disk(path, most)

    return load_program(Files(name, read))


def read_source(files: Files, path: str, named_at: Span | None = None) -> Source:
    return decode(path, files.read(path, named_at, MAX_SOURCE_BYTES))


def decode(name: str, content: bytes) -> Source:
    try:
        return Source(name, _LINE_END.sub("\n", content.decode("utf-8-sig")))
    except UnicodeDecodeError as problem:
        sound = decode(name, problem.object[: problem.start]).text
        place = Span(Source(name, sound + "\ufffd"), len(sound), len(sound) + 1)
        message = "this file is not UTF-8 text: it was saved in another encoding, or as a document"
        raise error(message, place, SAVE_AS_UTF8) from None


class _Loader:
    def __init__(self, files: Files) -> None:
        self.sources: list[Source] = []
        self.diagnostics: list[Diagnostic] = []
        self.unparsed_names: set[str] = set()
        self.incomplete = False
        self._files = files
        self._seen: set[str] = set()
        self._open: dict[str, str] = {}  # the chain of imports that led here, by absolute path
        self._tokens_left = MAX_TOKENS
        self._abandoned = False  # past a limit, further files would only repeat the refusal

    def load(self, path: str, named_at: Span | None) -> tuple[ast.Declaration, ...]:
        identity = os.path.abspath(path)
        if identity in self._open:
            loop = [*self._open.values(), path][list(self._open).index(identity) :]
            hint = "move what these files share into another file, and import that from each"
            raise error(f"the imports form a cycle: {' -> '.join(loop)}", named_at, hint)
        if identity in self._seen:
            return ()
        if len(self._seen) > MAX_IMPORTS:
            self._abandoned = True
            hint = "join small files into larger ones"
            raise error(f"this import is past the limit of {MAX_IMPORTS} files", named_at, hint)
        self._seen.add(identity)
        source = read_source(self._files, path, named_at)
        parsed = parse_file(source, self._tokens_left)
        self.sources.append(source)
        self.diagnostics += parsed.diagnostics
        self.unparsed_names |= parsed.unparsed_names
        self.incomplete |= parsed.abandoned
        self._abandoned |= parsed.abandoned
        self._tokens_left = max(0, self._tokens_left - len(parsed.tokens) - len(parsed.comments))
        self._open[identity] = path
        declarations = tuple(self._splice(parsed.declarations, imported=named_at is not None))
        del self._open[identity]
        return declarations

    def _splice(
        self, declarations: Sequence[ast.Declaration], imported: bool
    ) -> Iterator[ast.Declaration]:
        for declaration in declarations:
            if isinstance(declaration, ast.Import):
                yield from self._follow(declaration)
            elif not (imported and isinstance(declaration, ast.Title)):
                yield self._without_imports(declaration)

    def _follow(self, statement: ast.Import) -> tuple[ast.Declaration, ...]:
        unknown = [
            each for each in statement.attributes if each.key.id not in ("because", "source")
        ]
        for entry in (*unknown, *statement.rows)[:1]:
            message = "an `import` takes only the attributes `because` and `source`"
            self.diagnostics.append(Diagnostic(message, entry.span, "remove the other entries"))
        path = statement.path
        if self._abandoned:
            return ()
        try:
            located = self._files.locate(path.value, path.span)
            if not self._files.can_import(located):
                hint = 'end the name of a model with .sga; read a table with `data NAME from "…"`'
                raise error("only a .sga file can be imported", path.span, hint)
            return self.load(located, path.span)
        except SgaError as problem:
            self.diagnostics += problem.diagnostics
            self.incomplete = True
            return ()

    def _without_imports(self, declaration: ast.Declaration) -> ast.Declaration:
        if not isinstance(declaration, ast.Population | ast.View):
            return declaration
        body = []
        for inner in declaration.body:
            if isinstance(inner, ast.Import):
                message = "an `import` cannot stand in a block"
                self.diagnostics.append(Diagnostic(message, inner.span, "move it to the top level"))
                self.incomplete = True
            else:
                body.append(self._without_imports(inner))
        return replace(declaration, body=tuple(body))
