"""The words that a declaration carries."""

from sgalang.records import record


@record()
class Notes:
    """What a declaration says for the reader."""

    label: str | None = None
    because: str | None = None
    source: str | None = None
    unit: str | None = None
    cost: float | None = None
