"""One writer of a `Document` for each format."""
