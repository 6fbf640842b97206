"""One document model, written as HTML or LaTeX."""
