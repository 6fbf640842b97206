"""Formulas as text and as LaTeX."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sgalang.causal.formula import Factor, Formula, Product, Slot, Sum, Term, Value, free_in, names
from sgalang.model.trees import Apply, Tree, is_event
from sgalang.records import record

_BINDING = {"or": 1, "and": 2, "not": 3, "+": 5, "-": 5, "*": 6, "/": 6, "^": 8}
_COMPARISON, _PRODUCT, _ATOM = 4, 6, 9
_LATEX_SIGNS = {
    "*": r"\cdot",
    "==": "=",
    "!=": r"\neq",
    "<=": r"\leq",
    ">=": r"\geq",
    "and": r"\wedge",
    "or": r"\vee",
    "not": r"\neg",
}

Primes = Mapping[str, int]  # how many outer uses of each node a sum hides
Written = tuple[str, int]  # text, and how tightly it binds


@record()
class Notation:
    latex: bool = False
    unmarked: str = "base"  # the population that needs no subscript
    levels: Mapping[str, Sequence[str]] | None = None

    def formula(self, formula: Formula) -> str:
        primes = dict.fromkeys(free_in(formula), 0)
        return self._tree(formula, lambda product: self._product(product, primes))[0]

    def term(self, term: Term) -> str:
        return self._term(term, {})

    def value(self, node: str, value: float) -> str:
        levels = (self.levels or {}).get(node, ())
        return self._name(levels[int(value)]) if value in range(len(levels)) else f"{value:.12g}"

    def _tree(self, tree: Tree[Any], leaf: Callable[[Any], Written]) -> Written:
        if isinstance(tree, float):
            return f"{tree:.12g}", _ATOM if tree >= 0 else _BINDING["-"]
        if not isinstance(tree, Apply):
            return leaf(tree)
        parts = [self._tree(operand, leaf) for operand in tree.operands]
        binding = _BINDING.get(tree.op, _COMPARISON)
        sign = _LATEX_SIGNS.get(tree.op, tree.op) if self.latex else tree.op
        if tree.op == "not":
            return f"{sign} {self._operand(parts[0], _ATOM)}", binding
        if tree.op == "if":
            words = (self._word(word) + r"\ " * self.latex for word in ("if", "then", "else"))
            pairs = zip(words, parts, strict=True)
            return (r"\ " if self.latex else " ").join(f"{w} {text}" for w, (text, _) in pairs), 0
        if tree.op.isidentifier() and tree.op not in _BINDING:
            name = self._word(sign.replace("_", r"\_") if self.latex else sign)
            return name + self._bracketed(", ".join(text for text, _ in parts)), _ATOM
        if self.latex and tree.op == "/":
            return rf"\frac{{{parts[0][0]}}}{{{parts[1][0]}}}", _PRODUCT + 1
        left = self._operand(parts[0], binding + (tree.op == "^" or binding == _COMPARISON))
        if self.latex and tree.op == "^":
            return f"{{{left}}}^{{{parts[1][0]}}}", binding
        return f"{left} {sign} {self._operand(parts[1], binding + 1)}", binding

    def _product(self, product: Product, primes: Primes) -> Written:
        def side(factors: tuple[Factor, ...]) -> Written:
            texts = [self._factor(factor, primes) for factor in factors] or ["1"]
            return (r" \, " if self.latex else " * ").join(texts), _PRODUCT if texts[1:] else _ATOM

        if not product.below:
            return side(product.above)
        return self._tree(Apply("/", (product.above, product.below)), side)

    def _factor(self, factor: Factor, primes: Primes) -> str:
        if isinstance(factor, Sum):
            inner = {**primes, **{node: primes.get(node, -1) + 1 for node in factor.over}}
            over = ", ".join(self._slot(Slot(node), inner) for node in sorted(factor.over))
            body = self._bracketed(self._product(factor.body, inner)[0])
            return rf"\sum_{{{over}}} {body}" if self.latex else f"sum[{over}]{body}"
        if isinstance(factor, Value):
            return self._operand(self._function(factor.tree, primes), _ATOM)
        return self._term(factor, primes)

    def _term(self, term: Term, primes: Primes) -> str:
        def listed(slots: list[Slot]) -> list[str]:
            last = term.study.indicators.values()
            ordered = sorted(slots, key=lambda slot: (slot.node in last, slot.node))
            return [self._slot(slot, primes) for slot in ordered]

        actions = [slot for slot in term.given if slot.node in term.under]
        actions += map(Slot, term.under - names(term.given))
        given = listed([slot for slot in term.given if slot.node not in term.under])
        if actions:
            given.insert(0, f"{self._word('do')}({', '.join(listed(actions))})")
        if term.mean is None:
            letter, subject = "P", ", ".join(listed(list(term.outcomes)))
        else:
            letter, subject = "P" if is_event(term.mean) else "E", self._function(term.mean, {})[0]
        if term.study.population != self.unmarked:
            place = self._name(term.study.population)
            letter += f"_{{{place}}}" if self.latex else f"_{place}"
        bar = r" \mid " if self.latex else " | "
        return f"{letter}({subject}{bar + ', '.join(given) if given else ''})"

    def _function(self, tree: Tree[str], primes: Primes) -> Written:
        return self._tree(tree, lambda node: (self._slot(Slot(node), primes), _ATOM))

    def _slot(self, slot: Slot, primes: Primes) -> str:
        if slot.value is None:
            return self._name(slot.node) + "'" * primes.get(slot.node, 0)
        return f"{self._name(slot.node)}={self.value(slot.node, slot.value)}"

    def _name(self, name: str) -> str:
        if not self.latex or (len(name) == 1 and name.isascii() and name.isalpha()):
            return name
        # A site is named by a table's cell, which may hold signs that LaTeX would obey.
        safe = (c if c.isalnum() or c in " .-" else r"\_" for c in name)
        return rf"\textit{{{''.join(safe)}}}"

    def _word(self, word: str) -> str:
        return rf"\mathrm{{{word}}}" if self.latex else word

    def _operand(self, written: Written, least: int) -> str:
        return written[0] if written[1] >= least else self._bracketed(written[0])

    def _bracketed(self, text: str) -> str:
        return rf"\left({text}\right)" if self.latex else f"({text})"
