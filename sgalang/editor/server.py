"""The language server: the protocol's side of diagnostics, hover, navigation and formatting."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from sgalang.diagnostics import Diagnostic, SgaError, Span
from sgalang.editor.completion import suggest
from sgalang.editor.document import OpenFile
from sgalang.editor.hover import describe
from sgalang.editor.navigation import parts_at, resolve
from sgalang.syntax.formatter import format_source
from sgalang.version import VERSION

_PAUSE = 0.15  # seconds without a keystroke before the files are compiled
_START = types.Range(types.Position(0, 0), types.Position(0, 0))


class SgaServer(LanguageServer):
    def __init__(self) -> None:
        super().__init__(
            "sgalang", VERSION, text_document_sync_kind=types.TextDocumentSyncKind.Full
        )
        self._documents: dict[str, OpenFile] = {}
        self._next_check: asyncio.TimerHandle | None = None

    def document(self, uri: str) -> OpenFile:
        if uri not in self._documents:
            opened = [*self._open_uris(), uri]
            buffers = {
                self._path(each): self.workspace.get_text_document(each).source for each in opened
            }
            self._documents[uri] = OpenFile(self._path(uri), buffers)
        return self._documents[uri]

    def place(
        self, asked: types.HoverParams | types.DefinitionParams | types.CompletionParams
    ) -> tuple[OpenFile, int]:
        """The document and the offset in it that a request is about."""
        document = self.document(asked.text_document.uri)
        lines = [f"{line}\n" for line in document.source.text.split("\n")]
        at = self.workspace.position_codec.position_from_client_units(lines, asked.position)
        return document, sum(map(len, lines[: at.line])) + at.character

    def location(self, span: Span) -> types.Location:
        uris = {self._path(uri): uri for uri in self._open_uris()}
        uri = uris.get(span.source.name) or Path(span.source.name).absolute().as_uri()
        ends = (self._position(Span(span.source, at, at)) for at in (span.start, span.end))
        return types.Location(uri, types.Range(*ends))

    def changed(self) -> None:
        """Any open file may import the one that changed, so all are checked again."""
        self._documents.clear()
        if self._next_check:
            self._next_check.cancel()
        self._next_check = asyncio.get_running_loop().call_later(_PAUSE, self._publish)

    def _publish(self) -> None:
        for opened in self.workspace.text_documents.values():
            document = self.document(opened.uri)
            found = [self._diagnostic(each, document) for each in document.compiled[1]]
            self.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(opened.uri, found, opened.version)
            )

    def _diagnostic(self, diagnostic: Diagnostic, document: OpenFile) -> types.Diagnostic:
        span, related = diagnostic.span, diagnostic.related
        message = diagnostic.message + (f"\nfix: {diagnostic.hint}" if diagnostic.hint else "")
        if span and span.source.name != document.source.name:
            # A fault in an imported file or a table still stops this one, so it shows at the top.
            message, related = f"{span.place}: {message}", ((span, "it is here"), *related)
            span = None
        return types.Diagnostic(
            self.location(span).range if span else _START,
            message,
            types.DiagnosticSeverity[diagnostic.severity.capitalize()],
            source="sga",
            related_information=[
                types.DiagnosticRelatedInformation(self.location(at), note) for at, note in related
            ],
        )

    def _position(self, point: Span) -> types.Position:
        before = point.source.text[point.start - point.column + 1 : point.start]
        return types.Position(
            point.line - 1, self.workspace.position_codec.client_num_units(before)
        )

    def _open_uris(self) -> list[str]:
        """As the editor spelt them: the workspace's own keys have their escapes undone."""
        return [opened.uri for opened in self.workspace.text_documents.values()]

    def _path(self, uri: str) -> str:
        return Path(self.workspace.get_text_document(uri).path).as_posix()


server = SgaServer()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def change(_: Any) -> None:
    server.changed()


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def close(closed: types.DidCloseTextDocumentParams) -> None:
    cleared = types.PublishDiagnosticsParams(closed.text_document.uri, [])
    server.text_document_publish_diagnostics(cleared)
    server.changed()


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(asked: types.HoverParams) -> types.Hover | None:
    text = describe(*server.place(asked))
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(asked: types.DefinitionParams) -> types.Location | None:
    document, offset = server.place(asked)
    target = resolve(document.program, parts_at(document.program, document.source, offset))
    return server.location(target.span) if target else None


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["."]))
def completion(asked: types.CompletionParams) -> list[types.CompletionItem]:
    return [
        types.CompletionItem(
            each.word, kind=types.CompletionItemKind[each.kind], detail=each.detail
        )
        for each in suggest(*server.place(asked))
    ]


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def formatting(asked: types.DocumentFormattingParams) -> list[types.TextEdit]:
    source = server.document(asked.text_document.uri).source
    try:
        text = format_source(source)
    except SgaError:
        return []  # the errors are on show already
    whole = server.location(Span(source, 0, len(source.text))).range
    return [types.TextEdit(whole, text)] if text != source.text else []
