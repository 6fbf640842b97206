"""How likely an arrow is."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from sgalang.model import Arrow

Chance = Callable[[Mapping[str, bool]], float]  # that some assumptions have the given values


def support_of(arrow: Arrow, chance: Chance) -> float | None:
    """None for a certain arrow."""
    return chance(dict.fromkeys(arrow.assumptions, True)) if arrow.assumptions else None


def support_text(support: float) -> str:
    """A percentage that never rounds a doubt away."""
    if 0 < support < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= support < 1 - 1e-12 else f"{support:.0%}"
