"""Syntax tree to `Model`: names, checks and lowering."""
