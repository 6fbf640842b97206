"""What to say of the name under the pointer, as Markdown."""

from __future__ import annotations

import re
from dataclasses import replace

from sgalang.editor.document import OpenFile
from sgalang.editor.navigation import Referent, is_called, is_key, members, parts_at, resolve
from sgalang.editor.vocabulary import ATTRIBUTES, CALLS
from sgalang.ipcc import SUPPORT_WORDS
from sgalang.syntax import ast
from sgalang.syntax.printer import format_declaration

_MOST_LINES = 12


def describe(document: OpenFile, offset: int) -> str | None:
    parts = parts_at(document.program, document.source, offset)
    if target := resolve(document.program, parts):
        return _declared(document, target)
    if not parts or not isinstance(name := parts[-1], ast.Name):
        return None
    if is_called(parts) and name.id in CALLS:
        form, meaning = CALLS[name.id]
        return f"{_code(form)}\n\n{meaning}"
    if is_key(parts):
        return None if name in members(parts[-3]) else ATTRIBUTES.get(name.id)
    if name.id in SUPPORT_WORDS:
        return "A probability from {:g} to {:g}, on the IPCC's scale.".format(
            *SUPPORT_WORDS[name.id]
        )
    return None


def _declared(document: OpenFile, target: Referent) -> str:
    declaration = target.declaration
    lines = format_declaration(replace(declaration, label=None)).split("\n")
    paragraphs = [f"**{_plain(declaration.label)}**"] if declaration.label else []
    paragraphs.append(_code("\n".join(lines[:_MOST_LINES] + ["…"] * (len(lines) > _MOST_LINES))))
    model, _ = document.compiled
    inputs = model.inputs.values() if model else ()
    fitted = {each.description for each in inputs if each.declaration is declaration}
    # A block for a table of sites has a fit for each row, and no one of them is the answer.
    if len(fitted) == 1:
        paragraphs += [_plain(description) for description in fitted if description]
    for block in target.blocks:
        kind = "view" if isinstance(block, ast.View) else "population"
        paragraphs.append(f"In the {kind} `{block.name.id}`.")
    return "\n\n".join(paragraphs)


def _code(text: str) -> str:
    return f"```sga\n{text}\n```"


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>])", r"\\\1", text)
