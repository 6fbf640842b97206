"""`sga import`: turn another tool's diagram into a .sga file."""

from __future__ import annotations

import click


@click.command("import")
@click.argument("diagram")
@click.option(
    "--from",
    "dialect",
    type=click.Choice(["dagitty", "dot", "causalqueries"], case_sensitive=False),
    help="The tool it comes from, if its header or R call does not say. [default: dagitty]",
)
@click.option("-o", "--output", default="-", metavar="FILE", help="Write here, not to the screen.")
@click.option("--force", is_flag=True, help="Replace the output file if it exists.")
def command(diagram: str, dialect: str | None, output: str, force: bool) -> None:
    """Convert a dagitty, DOT or CausalQueries diagram.

    DIAGRAM is a file, - for standard input, or the text itself, as in 'X -> M -> Y; X <-> Y'.
    """
    from sgalang.editor.diagram import read_diagram
    from sgalang.editor.skeleton import write_skeleton
    from sgalang.editor.streams import read_bytes, write_new
    from sgalang.files import Files
    from sgalang.syntax.program import decode

    inputs = None
    if any(sign in diagram for sign in ("->", "<-", "{", '("', "('")):
        source = decode("<text>", diagram.encode(errors="surrogatepass"))
    else:
        source = decode(diagram, read_bytes(diagram))
        inputs = Files(diagram)
    write_new(output, write_skeleton(read_diagram(source, dialect)), force, inputs)
