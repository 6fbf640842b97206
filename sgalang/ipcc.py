"""The IPCC's words for likelihood."""

SUPPORT_WORDS = {
    "virtually_certain": (0.99, 1.0),
    "very_likely": (0.9, 1.0),
    "likely": (0.66, 1.0),
    "about_as_likely_as_not": (0.33, 0.66),
    "unlikely": (0.0, 0.33),
    "very_unlikely": (0.0, 0.1),
    "exceptionally_unlikely": (0.0, 0.01),
}


def confidence_word(chance: float) -> str:
    """The narrowest of the words that covers `chance`."""
    chance = min(max(round(chance, 12), 0), 1)
    fitting = {
        word: high - low for word, (low, high) in SUPPORT_WORDS.items() if low <= chance <= high
    }
    return min(fitting, key=fitting.__getitem__).replace("_", " ")
