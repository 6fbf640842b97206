"""Blocks of worlds that take turns, so that one call of a dear tape serves them all."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import Any, TypeVar

import numpy as np

from sgalang.symbolic.tape import Bindings, Tape
from sgalang.symbolic.vertex import Vertex

T = TypeVar("T")
# It hands over each tape that it needs, with its inputs, and takes back the outputs.
Turns = Generator[tuple[Tape, Bindings], list[Any], T]


def in_lock_step(blocks: Sequence[Turns[T]]) -> list[T]:
    """All must ask for the same tapes in the same order."""
    answers: list[Any] = [None] * len(blocks)
    joined: dict[Vertex, tuple[Any, Any]] = {}  # the first block's array, and all of theirs
    while True:
        asked, done = [], []
        for block, answer in zip(blocks, answers, strict=True):
            try:
                asked.append(block.send(answer))
            except StopIteration as end:
                done.append(end.value)
        if done:
            return done
        tape, first = asked[0]
        if len(blocks) == 1:
            answers = [tape(first)]
            continue
        for vertex in tape.inputs:  # from one variant to the next, most stay as they were
            if vertex not in joined or joined[vertex][0] is not first[vertex]:
                whole = np.concatenate([own[vertex] for _, own in asked], -1)
                joined[vertex] = first[vertex], whole
        rows = tape({vertex: joined[vertex][1] for vertex in tape.inputs})
        width = first[tape.inputs[0]].shape[-1]
        parts = (slice(at * width, (at + 1) * width) for at in range(len(blocks)))
        answers = [[row[..., part] if row.ndim else row for row in rows] for part in parts]
