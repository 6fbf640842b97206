"""Modules that our libraries import and we seldom call. They would take a sixth of a short run.

`importlib.util.LazyLoader` cannot serve: in Python 3.11 an `import` statement sets it off.
"""

from __future__ import annotations

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

# Loaded by SciPy, Beautiful Soup and Lark. Our dependencies require them all, so they are there.
_SELDOM_CALLED = ("numpy.f2py", "numpy.testing", "soupsieve", "chardet", "regex")


def defer_imports() -> None:
    """Each is then loaded when one of its names is first read."""
    for name in _SELDOM_CALLED:
        if name not in sys.modules:
            parent, _, own = name.rpartition(".")
            stand_in = ModuleType(name)
            vars(stand_in)["__getattr__"] = partial(_loaded, stand_in)
            if parent:
                setattr(import_module(parent), own, stand_in)
            sys.modules[name] = stand_in


def _loaded(stand_in: ModuleType, attribute: str) -> Any:
    if sys.modules.get(stand_in.__name__) is stand_in:
        del sys.modules[stand_in.__name__]
    return getattr(import_module(stand_in.__name__), attribute)
