"""Source text to declarations, with one error for each statement or entry that has a mistake."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from sgalang.diagnostics import Diagnostic, SgaError, Source
from sgalang.records import record
from sgalang.syntax import ast
from sgalang.syntax.declarations import Broken
from sgalang.syntax.layout import lay_out
from sgalang.syntax.limits import MAX_ERRORS, MAX_TOKENS
from sgalang.syntax.machine import Machine
from sgalang.syntax.mistakes import explain
from sgalang.syntax.tokens import RESERVED, Token, scan


@record()
class Parsed:
    declarations: tuple[ast.Declaration, ...]
    diagnostics: tuple[Diagnostic, ...]
    unparsed_names: frozenset[str] = frozenset()
    tokens: Sequence[Token] = ()  # as the grammar saw them
    comments: Sequence[Token] = ()
    abandoned: bool = False  # a limit was passed, and nothing is known of what the file declares


def parse(source: Source) -> tuple[tuple[ast.Declaration, ...], tuple[Diagnostic, ...]]:
    """The sound declarations of one file, imports not followed, and the errors in the rest."""
    parsed = parse_file(source)
    return parsed.declarations, parsed.diagnostics


def parse_file(source: Source, most_tokens: int = MAX_TOKENS) -> Parsed:
    scanned = list(islice(scan(source), most_tokens + 1))
    if len(scanned) > most_tokens:
        message = f"the model is past the limit of {MAX_TOKENS:,} words, numbers and signs"
        hint = 'keep long tables in files of their own: `data trial from "trial.csv"`'
        return Parsed((), (Diagnostic(message, scanned[-1].span, hint),), abandoned=True)
    try:
        tokens, unclosed = lay_out(scanned)
    except SgaError as problem:
        return Parsed((), problem.diagnostics, abandoned=True)
    reader = _Reader(tokens, unclosed)
    declarations = reader.read()
    found = sorted(reader.diagnostics, key=lambda each: each.span.start if each.span else 0)
    if len(found) > MAX_ERRORS:
        message = f"stopped reading {source.name} after {MAX_ERRORS} errors"
        stop = Diagnostic(message, hint="check that it is a .sga file, and mend these first")
        return Parsed((), (*found[:MAX_ERRORS], stop), abandoned=True)
    comments = [token for token in scanned if token.kind == "COMMENT"]
    return Parsed(declarations, tuple(found), frozenset(reader.unparsed_names), tokens, comments)


class _Reader:
    def __init__(self, tokens: list[Token], diagnostics: list[Diagnostic]) -> None:
        self.diagnostics = diagnostics
        self.unparsed_names: set[str] = set()
        self._tokens = tokens
        self._machine = Machine()
        # For the entry being read, and each one around it: its first token, and the state before.
        self._entries = [(0, self._machine.checkpoint())]

    def read(self) -> tuple[ast.Declaration, ...]:
        index = 0
        while index < len(self._tokens):
            if len(self.diagnostics) > MAX_ERRORS:
                return ()
            try:
                self._feed(index)
                index += 1
            except SgaError as problem:
                self.diagnostics += problem.diagnostics
                index = self._recover(index)
        return self._sound(self._machine.finish())

    def _feed(self, index: int) -> None:
        tokens, machine = self._tokens, self._machine
        token = tokens[index]
        if not machine.feed(token, tokens[index + 1] if token.kind == "NAME" else None):
            raise SgaError(self._explain(index))
        if token.kind == "END":
            self._entries[-1] = (index + 1, machine.checkpoint())
        elif token.kind == "{":
            self._entries.append((index + 1, machine.checkpoint()))
        elif token.kind == "}":
            self._entries.pop()

    def _explain(self, index: int) -> Diagnostic:
        start, checkpoint = self._entries[-1]
        statement = self._tokens[start : self._entry_end(index) + 1]
        # LALR may reduce before it fails, and so forget what else could have come here.
        if index == start or self._tokens[index - 1].kind != "}":
            self._machine.restore(checkpoint)
            for token, following in pairwise(statement[: index - start + 1]):
                self._machine.feed(token, following)
        return explain(statement, index - start, self._machine.expected(), len(self._entries) > 1)

    def _recover(self, index: int) -> int:
        """Put BROKEN in the failed entry's place, and go on from its block or its end."""
        start, checkpoint = self._entries[-1]
        head = self._tokens[start : self._entry_end(start)]
        self.unparsed_names.update(_names_declared(head, in_block=len(self._entries) > 1))
        self._machine.restore(checkpoint)
        self._machine.feed(replace(self._tokens[start], kind="BROKEN"))
        return self._entry_end(index)

    def _entry_end(self, index: int) -> int:
        while self._tokens[index].kind not in ("END", "{"):
            index += 1
        return index

    def _sound(self, declarations: Sequence[ast.Declaration]) -> tuple[ast.Declaration, ...]:
        """Those that are whole and rightly placed."""
        kept: list[ast.Declaration] = []
        for declaration in declarations:
            if isinstance(declaration, Broken):
                self.unparsed_names.update(_names_lost(declaration))
            elif isinstance(declaration, ast.Option):
                message = "an `option` must stand in a `decision`"
                hint = "write `decision NAME { option adopt = …; option reject = … }`"
                self.diagnostics.append(Diagnostic(message, declaration.span, hint))
            elif isinstance(declaration, ast.Population | ast.View):
                kept.append(replace(declaration, body=self._sound(declaration.body)))
            else:
                kept.append(declaration)
        return tuple(kept)


def _names_declared(statement: Sequence[Token], in_block: bool) -> Iterator[str]:
    """What a statement that does not parse seems to declare; an edge gives `X->Y`."""
    texts = [token.text for token in statement]
    if len(texts) < 2 or texts[1] in (":", "->", "<->") or (in_block and texts[1] == "="):
        return
    if texts[0] == "edge":
        arrows = [at for at, text in enumerate(texts[:-1]) if text in ("->", "<->")]
        yield from ("".join(texts[at - 1 : at + 2]) for at in arrows)
    elif texts[1] in ("=", "~", "<", ":=", "("):
        yield texts[0]  # the keyword was left out
    elif texts[0] not in (
        "title",
        "answers",
        "units",
        "import",
        "correlate",
        "differs",
        "require",
        "option",
        "sweep",
    ):
        for token in statement[1:]:
            if token.kind == "NAME" or token.kind in RESERVED:
                yield token.text
                if texts[0] not in ("node", "latent") and texts[2:3] != [","]:
                    return
            elif token.kind in ("=", "~", "<", "["):
                return


def _names_lost(broken: Broken) -> Iterator[str]:
    for part in ast.walk(broken):
        if isinstance(part, ast.Named) and not isinstance(part, ast.Option):
            yield part.name.id
        elif isinstance(part, ast.Edge):
            for arrow in part.arrows:
                yield f"{arrow.tail.id}{'<->' if arrow.bidirected else '->'}{arrow.head.id}"
