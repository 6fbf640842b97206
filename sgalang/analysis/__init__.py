"""Answers from the engine: summaries, bounds, drivers, decisions and plans."""
