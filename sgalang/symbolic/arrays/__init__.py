"""Programs over arrays with named axes, in which a large indexed name is one value.

They are made of the same vertices as any expression. Outside, `packing` shows only world values.
"""
