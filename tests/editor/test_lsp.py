"""A real client talks to `sga lsp` over its standard streams."""

import asyncio
import sys

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient

COMMON = 'param gain "Points gained" ~ normal(0 to 12)\n'
MAIN = """\
import "common.sga"
param uptake = 0.5
node X "😀 Offer" ~ bernoulli(uptake)
node Y = gain * X
population town { param uptake = 0.2 }
query effect in town = ate(X, Y) * uptake
"""


class Session:
    def __init__(self, folder):
        self.folder = folder
        self.client = LanguageClient("test", "1")
        self.loop = asyncio.new_event_loop()
        self.run = self.loop.run_until_complete
        self.published = asyncio.Queue()
        self.version = 0
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda params: self.published.put_nowait(params)
        )
        self.run(self.client.start_io(sys.executable, "-m", "sgalang", "lsp"))
        self.ask("initialize", types.InitializeParams(types.ClientCapabilities()))

    def ask(self, method, params):
        async def request():
            return await asyncio.wait_for(
                self.client.protocol.send_request_async(method, params), 30
            )

        return self.run(request())

    def at(self, method, kind, line, character):
        return self.ask(
            f"textDocument/{method}", kind(self.document(), types.Position(line, character))
        )

    def document(self, name="main.sga"):
        return types.TextDocumentIdentifier((self.folder / name).as_uri())

    def open(self, text, name="main.sga"):
        item = types.TextDocumentItem(self.document(name).uri, "sga", self.version, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def change(self, text):
        self.version += 1
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(self.version, self.document().uri),
                [types.TextDocumentContentChangeWholeDocument(text)],
            )
        )

    def type(self, text):
        """Replace the text of main.sga, and return its diagnostics."""
        self.change(text)
        while True:
            published = self.run(asyncio.wait_for(self.published.get(), 30))
            if (published.uri, published.version) == (self.document().uri, self.version):
                return list(published.diagnostics)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a földer")
    (folder / "common.sga").write_text(COMMON)
    session = Session(folder)
    session.open(MAIN)
    yield session
    session.ask("shutdown", None)
    session.client.exit(None)
    session.run(session.client.stop())
    session.loop.close()


def test_errors_come_while_typing_and_go_when_mended(session):
    text = MAIN.replace("bernoulli(uptake)", "bernoulli(uptaek)") + "param p = 0,7\n"
    misspelt, comma = sorted(session.type(text), key=lambda each: each.range.start.line)
    # The emoji before it counts twice in UTF-16.
    assert misspelt.range == types.Range(types.Position(2, 30), types.Position(2, 36))
    assert "did you mean `uptake`" in misspelt.message
    assert "`0.7`" in comma.message
    assert session.type(MAIN) == []


def test_unsaved_changes_to_an_import_count(session):
    session.open("param gain = 2M", "common.sga")
    (fault,) = session.type(MAIN)
    assert fault.related_information[0].location.uri == session.document("common.sga").uri
    closed = types.DidCloseTextDocumentParams(session.document("common.sga"))
    session.client.text_document_did_close(closed)
    assert session.type(MAIN) == []


def test_hover_has_the_label_and_the_fitted_distribution(session):
    session.type(MAIN)
    text = session.at("hover", types.HoverParams, 3, 10).contents.value
    assert "Points gained" in text
    assert "3.6" in text  # the sd: 6 / 1.645
    assert "average effect" in session.at("hover", types.HoverParams, 5, 24).contents.value
    assert session.at("hover", types.HoverParams, 99, 0) is None


def test_definition_follows_imports_and_overrides(session):
    session.type(MAIN)
    imported = session.at("definition", types.DefinitionParams, 3, 10)
    assert (imported.uri, imported.range.start) == (
        session.document("common.sga").uri,
        types.Position(0, 6),
    )
    assert session.at("definition", types.DefinitionParams, 2, 31).range.start.line == 1
    assert session.at("definition", types.DefinitionParams, 5, 37).range.start.line == 4


def test_completion_in_a_line_that_does_not_parse(session):
    session.change(MAIN + "query q = 2 * (ga")
    items = session.at("completion", types.CompletionParams, 6, 17)
    assert ("gain", "Points gained") in [(item.label, item.detail) for item in items]


def test_formatting_leaves_a_broken_file_alone(session):
    asked = types.DocumentFormattingParams(session.document(), types.FormattingOptions(2, True))
    session.change("param a=1\r\nquery q=a")
    (edit,) = session.ask("textDocument/formatting", asked)
    assert (edit.new_text, edit.range.end) == ("param a = 1\nquery q = a\n", types.Position(1, 9))
    session.change("param a=(1")
    assert not session.ask("textDocument/formatting", asked)
