"""Rare worlds and units: find them from values, and draw them often, with weights to match."""
