"""What the answers hinge on, what to decide, and what would overturn it."""
