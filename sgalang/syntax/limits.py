"""How much text is read before it is refused. All are far above real use."""

MAX_TOKENS = 500_000  # in a file and all that it imports
MAX_NESTING = 100
MAX_BRANCHES = 250  # of one `if … else if …` chain, which nests in the tree but not to the eye
MAX_IMPORTS = 200
MAX_ERRORS = 50  # in one file
