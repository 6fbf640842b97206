from __future__ import annotations

import click

from sgalang.cli.deferred import defer_imports
from sgalang.diagnostics import Diagnostic, SgaError


@click.command("check")
@click.argument("files", nargs=-1, required=True, metavar="FILE…")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
def command(files: tuple[str, ...], strict: bool) -> None:
    """Compile each FILE, and its views, and list all errors and warnings."""
    defer_imports()
    failed = False
    for file in files:
        found = _diagnostics(file)
        for diagnostic in found:
            click.echo(diagnostic.render() + "\n", err=True)
        errors = sum(diagnostic.severity == "error" for diagnostic in found)
        counts = [
            f"{n} {what}{'s' * (n > 1)}"
            for n, what in ((errors, "error"), (len(found) - errors, "warning"))
            if n
        ]
        click.echo(f"{file}: {', '.join(counts) or 'ok'}")
        failed |= bool(found if strict else errors)
    raise click.exceptions.Exit(int(failed))


def _diagnostics(file: str) -> list[Diagnostic]:
    import sgalang
    from sgalang.compile.compiler import compile_program
    from sgalang.model import Variation

    try:
        model = sgalang.load(file)
    except SgaError as fault:
        return list(fault.diagnostics)
    found = list(model.warnings)
    for name, view in model.views.items():
        try:
            warnings = compile_program(model.program, Variation(name)).warnings
            found += (
                w
                for w in warnings
                if w.span
                and w.span.source is view.span.source
                and view.span.start <= w.span.start < view.span.end
            )
        except SgaError as fault:
            found += fault.diagnostics
    return list(dict.fromkeys(found))
