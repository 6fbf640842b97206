"""The grammar as an LALR machine that is fed a token at a time and builds the tree as it goes."""

from __future__ import annotations

from functools import cache
from importlib.resources import files
from importlib.util import cache_from_source
from typing import Any

import lark

from sgalang.diagnostics import Span, error
from sgalang.syntax import ast
from sgalang.syntax.declarations import DECLARATION_BUILDERS
from sgalang.syntax.expressions import EXPRESSION_BUILDERS
from sgalang.syntax.limits import MAX_BRANCHES, MAX_NESTING
from sgalang.syntax.reduction import Reduced, Reduction
from sgalang.syntax.tokens import CLAUSE_WORDS, STATEMENT_WORDS, Token

Checkpoint = tuple[list[int], list[Any]]

_BUILDERS = EXPRESSION_BUILDERS | DECLARATION_BUILDERS
_KEYWORDS = STATEMENT_WORDS | CLAUSE_WORDS
_NESTING_RULES = {*EXPRESSION_BUILDERS, "block"} - {"name", "number", "group", "arguments"}


class Machine:
    def __init__(self) -> None:
        grammar, self._terminals = _grammar()
        self._parser: Any = grammar.parse_interactive("")
        self._state: Any = self._parser.parser_state

    def feed(self, token: Token, following: Token | None = None) -> bool:
        """Whether `token` fits here. What fits but cannot be meant raises SgaError."""
        token.type = self._terminals.get(token.kind, token.kind)
        if token.kind == "NAME" and token.text in _KEYWORDS:
            keyword = self._terminals[token.text]
            choices = self._state.parse_conf.states[self._state.position]
            is_key = following is not None and following.kind in (":", "=") and "NAME" in choices
            if keyword in choices and not is_key:
                token.type = keyword
        try:
            self._state.feed_token(token)
        except lark.UnexpectedToken:
            return False
        return True

    def expected(self) -> set[str]:
        """The kinds of token, and the keywords, that would fit here."""
        spelling = {terminal: text for text, terminal in self._terminals.items()}
        return {spelling.get(name, name) for name in self._parser.accepts()}

    def checkpoint(self) -> Checkpoint:
        return self._state.state_stack.copy(), self._state.value_stack.copy()

    def restore(self, checkpoint: Checkpoint) -> None:
        self._state.state_stack[:], self._state.value_stack[:] = checkpoint

    def finish(self) -> tuple[ast.Declaration, ...]:
        built = self._parser.feed_eof()
        return built.value if built else ()


class _TreeBuilder(lark.Transformer[Any, Any]):
    def __default__(self, data: str, children: list[Any], meta: object) -> Any:
        rule = str(data)
        if rule[0] == "_":
            return lark.Tree(rule, children)  # a repetition, which Lark splices into its rule
        if children and children[0] is None:
            del children[0]  # the empty start of a list of statements
        if not children:
            return None
        values, tokens, depth = [], [], 0.0
        for child in children:
            if type(child) is Token:
                tokens.append(child)
            elif child is not None:
                values.append(child.value)
                depth = max(depth, child.depth)
        depth = _depth_of_if(*children[1::2]) if rule == "if_" else depth + (rule in _NESTING_RULES)
        span = Span(children[0].source, children[0].start, children[-1].end)
        if depth > MAX_NESTING + 1:
            raise error(
                f"this is past the limit of {MAX_NESTING} levels of nesting, "
                f"or about {MAX_BRANCHES} `else if` branches",
                span,
                "give inner parts names of their own, with `param`, `node` or `def`",
            )
        value = _BUILDERS[rule](Reduction(values, tokens, span))
        return Reduced(value, span.source, span.start, span.end, depth)


def _depth_of_if(condition: Reduced, then: Reduced, otherwise: Reduced) -> float:
    step = MAX_NESTING / MAX_BRANCHES if isinstance(otherwise.value, ast.If) else 1
    return max(condition.depth + 1, then.depth + 1, otherwise.depth + step)


@cache
def _grammar() -> tuple[lark.Lark, dict[str, str]]:
    """The parser, and the name that it has for each sign and keyword."""
    path = files("sgalang.grammar").joinpath("sga.lark")
    grammar = lark.Lark(
        path.read_text(encoding="utf-8"),
        # Building the table is a third of a small file's check. It is a pickle, so it is kept with
        # the package's own bytecode, never in the shared temporary folder.
        cache=cache_from_source(str(path)).removesuffix(".pyc") + ".lalr",
        parser="lalr",
        lexer="basic",
        transformer=_TreeBuilder(),
        keep_all_tokens=True,
        maybe_placeholders=False,
    )
    return grammar, {terminal.pattern.value: terminal.name for terminal in grammar.terminals}
