"""What the parser hands to the functions that build the tree."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sgalang.diagnostics import SgaError, Source, Span
from sgalang.syntax.numbers import comma_in_number
from sgalang.syntax.tokens import Token


@dataclass(slots=True)
class Reduced:
    """A finished rule on the parser's stack. Its extent takes in parentheses; a span does not."""

    value: Any
    source: Source
    start: int
    end: int
    depth: float


@dataclass(slots=True)
class Reduction:
    """The children of one rule: the values of its sub-rules, and its own tokens."""

    values: list[Any]
    tokens: list[Token]
    span: Span

    def refuse_commas_in_numbers(self) -> None:
        """For lists of any length, where no count would give the mistake away."""
        for token in self.tokens:
            if mistake := comma_in_number(token.span, listed=True):
                raise SgaError(mistake)


Builder = Callable[[Reduction], Any]
