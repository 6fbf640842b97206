"""`sga graph`: what a file's diagram implies."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sgalang import plain
from sgalang.cli.options import json_option, load_with_warnings, with_settings
from sgalang.files import Files
from sgalang.output_files import write_output
from sgalang.settings import Settings

if TYPE_CHECKING:
    from sgalang.causal.support import Chance
    from sgalang.model import Model

_FORMATS = {".svg": "svg", ".dot": "dot", ".gv": "dot", ".dagitty": "dagitty", ".json": "json"}


@click.command("graph")
@click.argument("file")
@click.option("--in", "place", default="base", metavar="POPULATION", help="By default, base.")
@click.option(
    "--effect",
    "effects",
    nargs=2,
    multiple=True,
    metavar="CAUSE OUTCOME",
    help="List adjustment sets and instruments for this effect. By default, for those asked about.",
)
@click.option("--separated", nargs=2, metavar="A B", help="Say whether A and B are d-separated.")
@click.option("--given", multiple=True, metavar="NODE", help="A condition of --separated.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "svg", "dot", "dagitty"]),
    help="By default, from the ending of OUT, or else text.",
)
@json_option
@click.option("-o", "--out", metavar="OUT", help="Write to this file.")
@with_settings
def command(
    file: str,
    place: str,
    effects: tuple[tuple[str, str], ...],
    separated: tuple[str, str] | None,
    given: tuple[str, ...],
    form: str | None,
    as_json: bool,
    out: str | None,
    settings: Settings,
) -> None:
    """Show the diagram, and test what it implies.

    Its independencies and their tests against the data, adjustment sets and instruments; or the
    diagram itself as SVG, DOT or dagitty text.
    """
    from sgalang.analysis.conditions import condition

    form = "json" if as_json else form or _FORMATS.get(Path(out or "").suffix.lower())
    if out and not form:
        raise click.UsageError(f"OUT must end in one of {', '.join(_FORMATS)}, or give --format")
    if given and not separated:
        raise click.UsageError("--given goes with --separated")
    if separated and form not in (None, "text", "json"):
        raise click.UsageError("--separated is answered as text or JSON, not as a diagram")

    files = Files(file)
    posterior = condition(load_with_warnings(files, settings), settings).posterior
    model = posterior.model
    if separated:
        text = _separation(model, place, *separated, given, form == "json")
    else:
        text = _written(model, posterior.chance, place, effects, form or "text")
    if out:
        write_output(out, (text + "\n").encode(), files)
        click.echo(f"Wrote {out}")
    else:
        click.echo(text)


def _written(
    model: Model, chance: Chance, place: str, effects: Sequence[tuple[str, str]], form: str
) -> str:
    from sgalang.causal.export import to_dagitty, to_dot
    from sgalang.causal.inspection import effects_in, inspect_graph, population_named
    from sgalang.report.sections.graph import inspection
    from sgalang.report.writers.terminal import section_text

    population = population_named(model, place)
    if form == "svg":
        from sgalang.report.drawing.diagram import diagram

        return str(diagram(population, chance))
    if form == "dot":
        return to_dot(population, chance).rstrip()
    if form == "dagitty":
        return to_dagitty(
            population, next(iter(effects_in(model, population, effects)), None)
        ).rstrip()
    found = inspect_graph(model, chance, place, effects)
    return plain.as_json(found) if form == "json" else section_text(inspection(found))


def _separation(
    model: Model, place: str, one: str, other: str, given: Sequence[str], as_json: bool
) -> str:
    from sgalang.causal.inspection import are_separated, population_named

    separated = are_separated(population_named(model, place), one, other, given)
    if as_json:
        return plain.as_json({"one": one, "other": other, "given": given, "separated": separated})
    condition = f" given {', '.join(given)}" if given else ""
    if separated:
        return f"{one} and {other} are separated{condition}, in every model."
    return f"{one} and {other} are not separated{condition}, with every arrow present."
