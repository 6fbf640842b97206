from __future__ import annotations

import click

from sgalang.cli.options import json_option, load_with_warnings, with_settings
from sgalang.files import Files
from sgalang.settings import Settings

_MOST_COLUMNS = 4


@click.command("models")
@click.argument("file")
@click.option(
    "--top", type=click.IntRange(1, 4096), default=16, show_default=True, help="How many to list."
)
@json_option
@with_settings
def command(file: str, top: int, as_json: bool, settings: Settings) -> None:
    """List the ensemble, heaviest first, with each model's answers."""
    from sgalang import plain
    from sgalang.analysis.conditions import condition
    from sgalang.analysis.ensemble import count_models, heaviest
    from sgalang.report.labels import Labels
    from sgalang.report.sections.models import ensemble
    from sgalang.report.writers.terminal import section_text

    posterior = condition(load_with_warnings(Files(file), settings), settings).posterior
    queries = {name: query for name, query in posterior.model.queries.items() if not query.ends}
    names = list(queries) if as_json else list(queries)[:_MOST_COLUMNS]
    with settings.stage("models"):
        members, total = heaviest(posterior, top, names), count_models(posterior)
    if as_json:
        return click.echo(plain.as_json({"format": 1, "count": total, "models": members}))
    click.echo(section_text(ensemble(Labels(posterior.model, brief=True), members, total)))
    if len(queries) > len(names):
        click.echo(f"The answers to {len(queries) - len(names)} more queries are in --json.")
    return None
