"""`scipy.special`, imported at first use: checking a file seldom needs it, and it is
slow to load.
"""

from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    from scipy import special

    function = globals()[name] = getattr(special, name)
    return function
