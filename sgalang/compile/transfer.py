"""Success in a trial does not show that an arrow holds elsewhere, unless the file says so."""

from __future__ import annotations

from collections.abc import Sequence

from sgalang.compile import attributes, nodes, populations
from sgalang.compile.context import Compilation
from sgalang.compile.scopes import Scope
from sgalang.diagnostics import Diagnostic
from sgalang.model import Factor

Observed = tuple[Factor, Scope, set[str]]  # with a population in which it reads nodes, and which


def check_transfer(compilation: Compilation, observed: Sequence[Observed]) -> None:
    scopes = compilation.scopes.by_name.values()
    reported = set()
    for factor, here, named in observed if len(scopes) > 1 else ():
        upstream = {
            each.node.name for each in nodes.ancestors(compilation, here, sorted(named), {})
        }
        for there in scopes:
            for link in populations.links_of(compilation, there) if there is not here else ():
                uncertain = [(owner, edge) for owner, _, edge in link.stated if edge.support]
                if not uncertain or link.head not in upstream:
                    continue
                (owner, edge), assumption = uncertain[-1], link.assumptions[-1]
                has_own = any(s is not owner and owner in s.lineage() for s, _, _ in link.stated)
                settled = attributes.flag(edge, "shared") or attributes.for_each_population(edge)
                updated = assumption.source and assumption.source.sources & factor.value.sources
                if (
                    updated
                    and there is not owner
                    and not has_own
                    and not settled
                    and edge.span not in reported
                ):
                    reported.add(edge.span)
                    message = (
                        f"`{factor.name}` in `{here.name}` would update this arrow, "
                        f"and `{there.name}` inherits it: say whether it is one question or two"
                    )
                    hint = (
                        "add `{ shared: true }` if it holds everywhere or nowhere,\n"
                        "or `{ each: population }` if it may hold in one and fail in another"
                    )
                    compilation.problems.add(Diagnostic(message, edge.arrows[0].span, hint))
