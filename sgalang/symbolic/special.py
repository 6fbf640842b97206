"""`scipy.special`, imported at first use: it is slow to load, and checking seldom needs it."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    from scipy import special

    function = globals()[name] = getattr(special, name)
    return function
