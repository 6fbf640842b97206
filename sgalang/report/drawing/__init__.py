"""Charts and diagrams, as marks that each format draws in its own way."""
