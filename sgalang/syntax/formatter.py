"""The one canonical layout. It moves only white space and separators, and keeps every comment."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence

from sgalang.diagnostics import SgaError, Source, error
from sgalang.syntax.layout import lay_out
from sgalang.syntax.parser import Parsed, parse_file
from sgalang.syntax.printer import INDENT, LINE_WIDTH
from sgalang.syntax.spacing import Comment, spell, to_words
from sgalang.syntax.tokens import Token, scan
from sgalang.syntax.wrapping import one_line, wrap


def format_source(source: Source) -> str:
    """Raises SgaError, with the syntax errors, for a text that does not parse."""
    parsed = parse_file(source)
    if parsed.diagnostics:
        raise SgaError(*parsed.diagnostics)
    text = "".join(f"{line}\n" for line in _Formatter(source, parsed).lines())
    # The same tokens give the same tree, so this proves that the meaning is kept.
    again, _ = lay_out(list(scan(Source(source.name, text))))
    if list(map(spell, again)) != list(map(spell, parsed.tokens)):
        hint = "this is a fault in sgalang: please report it, with the file"
        raise error(f"{source.name} was left as it is: formatting would change it", hint=hint)
    return text


class _Formatter:
    def __init__(self, source: Source, parsed: Parsed) -> None:
        self._text = source.text
        self._tokens = parsed.tokens
        self._index = 0
        self._lines: list[str] = []
        self._block_start = 0  # no blank line opens the file or a block
        # Each comment goes with the token before it; those that open the file, with -1.
        starts = [token.start for token in self._tokens if token.kind != "END"]
        self._comments: dict[int, list[Comment]] = {}
        for token in parsed.comments:
            before = bisect_right(starts, token.start)
            breaks = self._breaks_before(token)
            comment = Comment(token.text.rstrip(), breaks > 0 or not before, breaks > 1)
            self._comments.setdefault(starts[before - 1] if before else -1, []).append(comment)

    def lines(self) -> list[str]:
        self._add_comments(self._comments.get(-1, []), "")
        self._add_entries("")
        return self._lines

    def _add_entries(self, indent: str) -> None:
        while self._index < len(self._tokens) and self._tokens[self._index].kind != "}":
            if self._breaks_before(self._tokens[self._index]) > 1:
                self._add_blank()
            self._add_entry(indent)

    def _add_entry(self, indent: str) -> None:
        head = self._head(self._index)
        self._index += len(head)
        words = to_words(head, self._comments)
        after, words[-1].comments = words[-1].comments, []
        self._lines += wrap(words, indent)
        if self._tokens[self._index].kind == "{":
            after = self._add_block(after + self._comments_at(self._index), indent)
        self._add_comments(after, indent)
        self._index += 1

    def _add_block(self, opening: list[Comment], indent: str) -> list[Comment]:
        """Returns the comments that follow it."""
        self._index += 1
        short = None if opening else self._short_block()
        if short is not None and len(self._lines[-1] + short[0]) <= LINE_WIDTH:
            self._lines[-1] += short[0]
            self._index = short[1]
        else:
            self._lines[-1] += " {"
            self._block_start = len(self._lines)
            self._add_comments(opening, indent + INDENT)
            self._add_entries(indent + INDENT)
            self._lines.append(indent + "}")
        self._index += 1
        return self._comments_at(self._index - 1)

    def _short_block(self) -> tuple[str, int] | None:
        """A block of at most one attribute or row, as text, and where its `}` is."""
        if self._tokens[self._index].kind == "}":
            return " {}", self._index
        entry = self._head(self._index)
        close = self._index + len(entry) + 1
        words = to_words(entry, self._comments)
        if entry[0].is_keyword or self._tokens[close].kind != "}":
            return None
        return (
            None if any(word.comments for word in words) else (f" {{ {one_line(words)} }}", close)
        )

    def _add_comments(self, comments: list[Comment], indent: str) -> None:
        for position, comment in enumerate(comments):
            if not comment.own_line and position == 0:
                self._lines[-1] += f"  {comment.text}"
                continue
            if comment.after_blank:
                self._add_blank()
            self._lines.append(indent + comment.text)

    def _add_blank(self) -> None:
        if len(self._lines) > self._block_start:
            self._lines.append("")

    def _head(self, start: int) -> Sequence[Token]:
        stop = start
        while self._tokens[stop].kind not in ("END", "{"):
            stop += 1
        return self._tokens[start:stop]

    def _comments_at(self, index: int) -> list[Comment]:
        return self._comments.get(self._tokens[index].start, [])

    def _breaks_before(self, token: Token) -> int:
        start = token.start
        while start and self._text[start - 1].isspace():
            start -= 1
        return self._text.count("\n", start, token.start)
