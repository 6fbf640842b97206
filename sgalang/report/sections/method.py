"""How the answers were reached, how far to trust them, and how to get them again."""

from __future__ import annotations

import shlex
from pathlib import Path

from sgalang.model import Model
from sgalang.report.document import (
    Bullets,
    Commands,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    first_of,
    ticked,
)
from sgalang.report.subject import MOST_ROWS, Subject, left_out
from sgalang.result import Provenance
from sgalang.rounding import figure
from sgalang.settings import Settings

_METHOD = (
    "This report follows the support graph approach (Khosrowi). A world is one way that things "
    "could be: each assumption holds or fails, and each parameter has a value. Every question has "
    "one answer in each world, and the report gives the distribution of that answer, with worlds "
    "weighted by their support and by the evidence."
)
_LIMITS = (
    "The answers are only as good as the assumptions. A doubt that the file does not state is not "
    "in these figures, and an arrow that it does not draw is taken to be absent.",
    "Supports are judgements. The IPCC's words stand for chances: virtually certain is 99% or "
    "more; very likely, 90%; likely, 66%; about as likely as not, 33% to 66%; unlikely, 33% or "
    "less; very unlikely, 10%; exceptionally unlikely, 1%.",
)
_INTERVALS = (
    "Where only an interval is stated, the headline treats all its values as equally likely. The "
    "range across the stated intervals shows how far other values would move it."
)


def method(subject: Subject) -> Section:
    worst_first = sorted(subject.result.queries.items(), key=lambda pair: pair[1].converged)
    rows: list[list[Text]] = [
        [
            subject.query_label(name),
            answer.method,
            f"{answer.worlds:,}" * bool(answer.worlds),
            "" if answer.error is None else figure(answer.error, digits=2),
            "" if answer.converged else Run("not converged", "flag"),
        ]
        for name, answer in worst_first
    ]
    caption = (
        "The error is one standard error of the mean, from sampling alone; 0 is exact. Wherever "
        "such an error reaches a figure's last digit, it follows the figure, after ±."
    )
    limits: list[Text] = [*_LIMITS, *[_INTERVALS] * bool(subject.model.intervals)]
    if warned := dict.fromkeys(each.message for each in subject.model.warnings):
        limits.append(["The compiler warns: ", first_of([*map(ticked, warned)], 6), "."])
    return Section(
        "Method, accuracy and limits",
        [
            Paragraph(_METHOD),
            Table(
                caption, ["Question", "Method", ">Worlds", ">Error", "Caution"], rows[:MOST_ROWS]
            ),
            left_out(rows, MOST_ROWS, "questions"),
            Bullets(limits),
        ],
        "method",
    )


def reproduction(subject: Subject) -> Section:
    made = subject.result.provenance
    libraries = ", ".join(f"{name} {version}" for name, version in made.libraries.items())
    return Section(
        "How to reproduce it",
        [
            Paragraph(
                f"Made by sgalang {made.version}, with {libraries}, at seed {made.seed} and "
                f"tolerance {made.tolerance:g}. The same files and versions give the same report:"
            ),
            Commands([f"sga report {arguments(subject, made)} -o report.html"]),
            Paragraph(
                ticked(
                    "The HTML, Word and LaTeX forms of this report hold the model's own text, but "
                    "no data files. `sga verify` recomputes any of them, and says what differs."
                )
            ),
            Paragraph(ticked(note)) if (note := outside_note(subject.model)) else None,
            Table(
                "The files that were read",
                ["File", "SHA-256"],
                [[name, Run(digest, "code")] for name, digest in made.files.items()],
            ),
        ],
        "reproduce",
    )


def arguments(subject: Subject, made: Provenance) -> str:
    """What follows the command's name, to repeat the run."""
    words, options = [Path(subject.model.program.files.main).name], made.options
    words += ["--seed", str(made.seed)] * (made.seed != Settings.seed)
    words += ["--tolerance", str(made.tolerance)] * (made.tolerance != Settings.tolerance)
    given: list[tuple[str, object]] = [
        (key, options[key]) for key in ("threshold", "view") if key in options
    ]
    given += [("fix", f"{name}={value}") for name, value in options.get("fix", {}).items()]
    given += [("without", name) for name in options.get("without", ())]
    given += [("only", ",".join(options["only"]))] if "only" in options else []
    return shlex.join(
        [*words, *(word for key, value in given for word in (f"--{key}", str(value)))]
    )


def outside_note(model: Model) -> str:
    """An import can reach text that the author did not mean to send."""
    names = (model.program.files.portable(source.name) for source in model.program.sources)
    outside = ", ".join(f"`{name}`" for name in names if name.startswith("../"))
    return outside and f"This report embeds text from outside the model's folder: {outside}."
