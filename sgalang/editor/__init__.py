"""Help with writing files: importing diagrams, highlighting and the language server."""
