"""The expression graph, and exact mathematics on it."""
