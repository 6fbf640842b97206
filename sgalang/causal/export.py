"""A population's diagram in the text forms of Graphviz and dagitty."""

from __future__ import annotations

from sgalang.causal.diagram import Nodes
from sgalang.causal.support import Chance, support_of, support_text
from sgalang.model import Population


def to_dot(population: Population, chance: Chance) -> str:
    lines = ["rankdir=LR", "node [shape=box]"]
    for name, node in population.nodes.items():
        style = [f"label={_quoted(node.notes.label)}"] if node.notes.label else []
        style += ["shape=ellipse", "style=dashed", "latent=true"] * node.latent
        style += ["peripheries=2"] * (name in population.differs)
        lines.append(_quoted(name) + _bracketed(style))
    for arrow in population.arrows:
        style = ["dir=both", "constraint=false"] * arrow.bidirected
        if (support := support_of(arrow, chance)) is not None:
            style += ["style=dashed", f"label={_quoted(support_text(support))}"]
        lines.append(f"{_quoted(arrow.tail)} -> {_quoted(arrow.head)}{_bracketed(style)}")
    return _block(f"digraph {_quoted(population.name)}", lines)


def to_dagitty(population: Population, effect: tuple[Nodes, Nodes] | None) -> str:
    """dagitty knows no uncertain arrows, so all are drawn."""

    def written(name: str) -> str:
        return name if name.isascii() and name.isidentifier() else _quoted(name)

    causes, outcomes = effect or (frozenset(), frozenset())
    lines = []
    for name, node in population.nodes.items():
        roles = {
            "latent": node.latent,
            "exposure": name in causes,
            "outcome": name in outcomes,
            "adjusted": node.adjusted,
        }
        lines.append(written(name) + _bracketed([role for role, has in roles.items() if has]))
    lines += [
        f"{written(arrow.tail)} {'<->' if arrow.bidirected else '->'} {written(arrow.head)}"
        for arrow in population.arrows
    ]
    return _block("dag", lines)


def _quoted(text: str) -> str:
    return '"' + " ".join(text.split()).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _bracketed(items: list[str]) -> str:
    return f" [{', '.join(items)}]" if items else ""


def _block(head: str, lines: list[str]) -> str:
    return "\n".join([head + " {", *(f"  {line}" for line in lines), "}", ""])
