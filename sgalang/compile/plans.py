"""Plans: observations not yet made."""

from __future__ import annotations

from dataclasses import dataclass

from sgalang.compile.context import Compilation
from sgalang.syntax import ast


@dataclass(frozen=True)
class Plan:
    name: str


def lower_plan(compilation: Compilation, declaration: ast.Plan) -> Plan:
    return Plan(declaration.name.id)
