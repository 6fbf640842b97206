"""Questions that the diagram alone can answer."""
