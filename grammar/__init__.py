"""The grammars, installed as `sgalang.grammar`."""
