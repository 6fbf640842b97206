"""The `sga` command."""
