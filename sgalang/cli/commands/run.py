from __future__ import annotations

import click

from sgalang.cli.options import json_option, load_with_warnings, with_settings
from sgalang.cli.watch import once_or_watching, watch_option
from sgalang.files import Files
from sgalang.output_files import check_outputs, write_outputs
from sgalang.settings import Settings


@click.command("run")
@click.argument("file")
@json_option
@click.option("--draws", metavar="OUT.csv", help="Write joint draws of the inputs and queries.")
@click.option("--csv", metavar="OUT.csv", help="Write the summary of each query as a table.")
@watch_option
@with_settings
def command(
    file: str, as_json: bool, draws: str | None, csv: str | None, watch: bool, settings: Settings
) -> None:
    """Answer everything that FILE asks."""
    from sgalang import plain
    from sgalang.analysis.conditions import condition
    from sgalang.run import run

    if draws and draws == csv:
        raise click.UsageError("give --draws and --csv different files")
    for path in filter(None, (draws, csv)):
        if path == "-" or path.lower().endswith((".xlsx", ".xls", ".ods")):
            raise click.UsageError(f"{path} would be a file of CSV text: end its name with .csv")

    def job(files: Files) -> None:
        model = load_with_warnings(files, settings)
        check_outputs(*filter(None, (draws, csv)), inputs=files)
        conditioned = condition(model, settings)
        result = run(conditioned, brief=not as_json)
        if draws or csv:
            from sgalang.exhibits.joint_draws import draws_csv
            from sgalang.report.tables import summary_csv

            tables = {draws: draws_csv(conditioned.posterior)} if draws else {}
            write_outputs(tables | ({csv: summary_csv(result)} if csv else {}), files)
        if as_json:
            click.echo(plain.as_json(result))
        else:
            from sgalang.report.build import brief
            from sgalang.report.writers.terminal import as_text

            click.echo(as_text(brief(conditioned.posterior.model, result)))

    once_or_watching(file, watch, job)
