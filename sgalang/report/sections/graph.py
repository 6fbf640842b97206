"""What a diagram holds and implies."""

from __future__ import annotations

from sgalang.causal.inspection import Inspection
from sgalang.causal.support import support_text
from sgalang.report import causal_wording as wording
from sgalang.report.document import Block, Bullets, Paragraph, Run, Section, Table, ticked


def inspection(found: Inspection) -> Section:
    def marked(node: str) -> str:
        marks = ["latent"] * (node in found.latent) + ["differs"] * (node in found.differs)
        return f"{node} ({', '.join(marks)})" if marks else node

    arrows = [
        f"{edge.tail} {'<->' if edge.bidirected else '->'} {edge.head}"
        + ("" if edge.support is None else f"  (support {support_text(edge.support)})")
        for edge in found.edges
    ]
    nodes = Paragraph(", ".join(map(marked, found.nodes)) or "none")
    blocks = [
        Section(f"Nodes of {found.population}", [nodes]),
        Section("Arrows", [Bullets(arrows or ["none"])]),
    ]
    return Section("", [*blocks, *implied(found, None, True)])


def implied(found: Inspection, most: int | None, independencies: bool) -> list[Block]:
    claims = [*map(str, found.independencies), *["and more"] * found.more_independencies]
    claims = (claims or ["no independencies"]) * independencies
    checks = [
        [
            str(c.claim),
            c.data,
            Run("contradicted", "flag") if c.contradicted else "not contradicted",
            c.evidence,
        ]
        for c in found.checks
    ]
    head = ["The diagram implies", "Data", "Verdict", "Test"]
    cut = most and max(len(checks), len(claims)) > most
    return [
        Section("Implied in every model", [Bullets(claims[:most])]),
        Section("Tests against the data", [Table("Most doubtful first", head, checks[:most])]),
        Paragraph([Run("sga graph", "code"), " lists the rest."], "note") if cut else None,
        *(
            Section(
                f"Effect of {each.cause} on {each.effect}{wording.effect_scope(each)}",
                [Bullets([ticked(line) for line in wording.effect_lines(each)])],
            )
            for each in found.effects
        ),
    ]
