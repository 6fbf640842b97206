"""Success in a trial does not show that an arrow holds elsewhere, unless the file says so."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from sgalang.compile import attributes, nodes, populations
from sgalang.compile.context import Compilation
from sgalang.compile.scopes import Scope
from sgalang.diagnostics import Diagnostic
from sgalang.records import record


@record()
class Observed:
    """What would be learned from, with a population in which it reads nodes, and which."""

    name: str
    sources: int
    scope: Scope
    named: set[str]
    planned: bool = False  # then only its worth is at stake, and a warning will do


_CHOOSE = (
    "add `{ shared: true }` if it holds everywhere or nowhere,\n"
    "or `{ each: population }` if it may hold in one and fail in another"
)


def check_transfer(compilation: Compilation, observed: Sequence[Observed]) -> None:
    scopes, reported = compilation.scopes.by_name.values(), set()
    asked = {trace.scope for trace in compilation.traces.values() if trace.named}
    through_nodes = {each.name for each in observed if each.named}
    doubted = {
        s: [k for k in populations.links_of(compilation, s) if k.assumptions] for s in scopes
    }
    doubted = {scope: links for scope, links in doubted.items() if links}
    for study in observed if len(scopes) > 1 and doubted else ():
        here, named = study.scope, study.named
        upstream = {
            each.node.name for each in nodes.ancestors(compilation, here, sorted(named), {})
        }
        for there in (scope for scope in doubted if scope is not here):
            for link in doubted[there]:
                if study.name in through_nodes and link.head not in upstream:
                    continue
                owner, _, edge = next(each for each in reversed(link.stated) if each[2].support)
                has_own = any(s is not owner and owner in s.lineage() for s, _, _ in link.stated)
                settled = attributes.flag(edge, "shared") or attributes.for_each_population(edge)
                own = link.assumptions[-1].source
                if has_own or settled or not own or not own.sources & study.sources:
                    continue
                # Where it is declared the edge is not inherited, but the doubt is the same.
                inherits = there is not owner
                if (inherits or there in asked) and (edge.span, inherits) not in reported:
                    reported.add((edge.span, inherits))
                    message = (
                        f"`{study.name}` in `{here.name}` would "
                        f"update this arrow, and `{there.name}` "
                        f"{'inherits' if inherits else 'has'} it: "
                        "say whether it is one question or two"
                    )
                    wrong = inherits and not study.planned
                    severity: Literal["error", "warning"] = "error" if wrong else "warning"
                    compilation.problems.add(
                        Diagnostic(message, edge.arrows[0].span, _CHOOSE, severity=severity)
                    )
