"""Quantities for tests. The named effects are as the compiler lowers them."""

from functools import cache, partial

import sgalang
from sgalang.model import quantity


@cache
def _named(name, *nodes):
    text = f"node {', '.join(nodes)}\nidentify it = {name}({', '.join(nodes)})"
    return sgalang.loads(text).identifies["it"].quantity


def __getattr__(name):
    if name in ("ate", "att", "nde", "nie", "pn", "ps", "pns"):
        return partial(_named, name)
    return getattr(quantity, name)
