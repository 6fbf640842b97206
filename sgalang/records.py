"""Data classes that are quick to define. `frozen=True` would take a quarter of a short run.

It compiles six methods for each class, of which a run imports hundreds. Here only `__init__` is
compiled, and it is mypy that keeps the fields from being set.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(*, eq: bool = True, kw_only: bool = False) -> Callable[[T], T]:
    def made(cls: Any) -> Any:
        cls.__doc__ = cls.__doc__ or cls.__name__  # else one is made from its signature
        dataclass(cls, eq=False, repr=False, kw_only=kw_only)
        key = attrgetter("__class__", *(each.name for each in fields(cls) if each.compare))
        methods: dict[str, Any] = {"__repr__": _shown}
        if eq:
            methods["__eq__"] = lambda one, other: (
                type(other) is type(one) and key(one) == key(other)
            )
            methods["__hash__"] = lambda one: hash(key(one))
        for name in methods.keys() - vars(cls).keys():
            setattr(cls, name, methods[name])
        return cls

    return made


def _shown(one: Any) -> str:
    shown = (f"{each.name}={getattr(one, each.name)!r}" for each in fields(one) if each.repr)
    return f"{type(one).__qualname__}({', '.join(shown)})"
