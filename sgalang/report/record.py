"""What a report embeds so that it can be recomputed. Every later release must read format 1.

It is one JSON object: in HTML, the script `sga-record`; in LaTeX, the lines `%sga …|`, joined;
in Markdown, a comment; in Word, a custom XML part.
"""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sgalang import records
from sgalang.diagnostics import error
from sgalang.files import MAX_SOURCE_BYTES
from sgalang.result import Result
from sgalang.syntax.program import Program

FORMAT = 1
_IN_HTML = re.compile(r'<script type="application/json" id="sga-record">(.*?)</script>\n', re.S)
_IN_MARKDOWN = re.compile(r"^<!-- sga-record (.*) -->\n", re.M)
_IN_LATEX = re.compile(r"^%sga (.*)\|\n", re.M)
_LINE = 94


@records.record()
class Layout:
    form: str = "html"  # or "latex", "fragment", "markdown" or "word"
    prefix: str = "sga"  # of LaTeX's labels and macros
    custom: bool = False  # whether templates were overridden


@records.record()
class Record:
    main: str
    sources: dict[str, str]  # the text of each .sga file, by its path from the main file's folder
    layout: Layout
    results: dict[str, Any]  # as `sga run --json`, whose `provenance` has the options and hashes
    seal: str  # the SHA-256 of the report without this record


def digest(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def results_of(result: Result) -> dict[str, Any]:
    found = result.to_dict()
    for check in found["checks"]["data"].values():
        del check["cells"]  # the mean of a small group of cases would give its rows away
    return found


def record_of(page: str, program: Program, result: Result, layout: Layout) -> str:
    # As they were saved, line ends and all, so that they still have their hashes.
    sources = {
        program.files.portable(name): program.files.read(name, None, MAX_SOURCE_BYTES).decode()
        for name in (source.name for source in program.sources)
    }
    record = Record(
        Path(program.files.main).name, sources, layout, results_of(result), digest(page)
    )
    return json.dumps({"format": FORMAT, **asdict(record)}, separators=(",", ":"), allow_nan=False)


def embedded(page: str, text: str, layout: Layout) -> str:
    """`text` is the record."""
    if layout.form == "markdown":
        return page + "<!-- sga-record " + text.replace(">", "\\u003e") + " -->\n"
    if layout.form != "html":
        return page + "".join(
            f"%sga {text[at : at + _LINE]}|\n" for at in range(0, len(text), _LINE)
        )
    text = text.replace("<", "\\u003c")
    before, end, after = page.rpartition("</body>")
    script = f'<script type="application/json" id="sga-record">{text}</script>\n'
    return before + script + end + after if end else page + script


def extracted(report: str, name: str) -> tuple[Record, str]:
    """The record, and the report without it."""
    pattern = next((each for each in (_IN_MARKDOWN, _IN_HTML) if each.search(report)), _IN_LATEX)
    if not (text := "".join(pattern.findall(report))):
        hint = "give the .html, .docx, .md or .tex file that `sga report` wrote, and not a PDF"
        raise error(f"{name} holds no record of how it was made", hint=hint)
    try:
        stored = json.loads(text)
        if stored["format"] > FORMAT:
            message = f"{name} is in report format {stored['format']}, from a later release"
            raise error(message, hint="upgrade sgalang")
        record = Record(
            str(stored["main"]),
            {path: str(text) for path, text in stored["sources"].items()},
            Layout(**stored["layout"]),
            dict(stored["results"]),
            str(stored["seal"]),
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise damaged(name) from None
    return record, pattern.sub("", report)


def damaged(name: str) -> Exception:
    return error(f"the record in {name} is damaged", hint="ask for the report as it was written")
