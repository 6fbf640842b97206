"""Breaks a statement that is too long, or holds comments, at its loosest operator."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sgalang.syntax.printer import INDENT, LINE_WIDTH
from sgalang.syntax.spacing import Word
from sgalang.syntax.tokens import words

# Loosest first. One part a line means that a changed term is a changed line.
_BREAKS = [
    words(level) for level in ("|", ",", "else", "then", "or", "and", "+ -", "* /", "-> <->")
]
_LEADS_A_LINE = frozenset().union(*_BREAKS) - {","}
_DEEPEST_INDENT = LINE_WIDTH // 2


def wrap(statement: Sequence[Word], indent: str) -> list[str]:
    # An operator moves to the start of the next line, and its comment stays behind.
    for before, word in pairwise(statement):
        if word.role in _LEADS_A_LINE:
            before.comments, word.comments = before.comments + word.comments, []
    lines = list(_lines(statement, indent, indent + INDENT))
    for index in reversed(range(len(lines) - 1)):
        if lines[index].startswith("#"):
            below = lines[index + 1]
            lines[index] = below.removesuffix(below.lstrip(" ")) + lines[index]
    return lines


def one_line(part: Sequence[Word]) -> str:
    return part[0].text + "".join(" " * word.spaced + word.text for word in part[1:])


def _lines(part: Sequence[Word], indent: str, hanging: str) -> Iterator[str]:
    """The first line is at `indent`, and the parts that follow it are at `hanging`."""
    commented = any(word.comments for word in part[:-1])
    too_long = len(indent + one_line(part)) > LINE_WIDTH
    if (commented or too_long) and len(hanging) < _DEEPEST_INDENT:
        outer = list(_outside_brackets(part))
        if cuts := _cuts(part, outer):
            for start, stop in pairwise([0, *cuts, len(part)]):
                yield from _lines(part[start:stop], hanging if start else indent, hanging + INDENT)
            return
        pairs = [(left, right) for left, right in pairwise(outer) if right > left + 1]
        if pairs:
            left, right = max(pairs, key=lambda pair: pair[1] - pair[0])
            yield from _lines(part[: left + 1], indent, hanging + INDENT)
            yield from _lines(part[left + 1 : right], indent + INDENT, indent + INDENT)
            yield from _lines(part[right:], indent, hanging + INDENT)
            return
    yield from _at_comments(part, indent, hanging)


def _outside_brackets(part: Sequence[Word]) -> Iterator[int]:
    depth = 0
    for index, word in enumerate(part):
        depth = max(0, depth - (word.role in (")", "]")))
        if not depth:
            yield index
        depth += word.role in ("(", "[")


def _cuts(part: Sequence[Word], outer: list[int]) -> list[int]:
    for roles in _BREAKS:
        places = [index + ("," in roles) for index in outer if part[index].role in roles]
        if cuts := [place for place in places if 0 < place < len(part)]:
            return cuts
    return []


def _at_comments(part: Sequence[Word], indent: str, hanging: str) -> Iterator[str]:
    """A comment marks a line end that the text had, so one is safe there.

    Comments on lines of their own are left for `wrap` to indent like the line that follows.
    """
    start = 0
    for stop, word in enumerate(part, 1):
        if word.comments or stop == len(part):
            line = (hanging if start else indent) + one_line(part[start:stop])
            beside = word.comments[:1] if word.comments and not word.comments[0].own_line else []
            yield line + "".join(f"  {comment.text}" for comment in beside)
            yield from (comment.text for comment in word.comments[len(beside) :])
            start = stop
