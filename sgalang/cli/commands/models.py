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
    from sgalang import plain, wording
    from sgalang.analysis.conditions import condition
    from sgalang.analysis.ensemble import count_models, heaviest
    from sgalang.report.text.layout import table
    from sgalang.rounding import count, figure, percent

    posterior = condition(load_with_warnings(Files(file)), settings).posterior
    queries = {name: query for name, query in posterior.model.queries.items() if not query.ends}
    names = list(queries) if as_json else list(queries)[:_MOST_COLUMNS]
    members, total = heaviest(posterior, top, names), count_models(posterior)
    if as_json:
        return click.echo(plain.as_json({"format": 1, "count": total, "models": members}))
    rows = [["weight", *names, "model"]]
    for member in members:
        answers = [
            percent(a.mean)
            if queries[n].claim
            else figure(a.mean, a.error)
            if a.mean is not None
            else "no mean"
            for n, a in member.answers.items()
        ]
        rows.append([percent(member.weight), *answers, wording.model_phrase(member.states)])
    click.echo("\n".join(table(rows, range(len(names) + 1), 0)))
    if total != len(members):
        of = f" of {count(total)}" if total else ""
        click.echo(
            "\n"
            f"These {len(members)}{of} models hold "
            f"{percent(sum(m.weight for m in members))} of the weight."
        )
    if len(queries) > len(names):
        click.echo(f"The answers to {len(queries) - len(names)} more queries are in --json.")
    return None
