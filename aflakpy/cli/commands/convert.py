"""`aflakpy convert`"""

from pathlib import Path
from typing import get_args

import click

from aflakpy.cli.columns import echo_warnings
from aflakpy.formats.document import write_graph
from aflakpy.original.convert import read_original
from aflakpy.original.interpreter import PixelOrder
from aflakpy.packs.registry import installed
from aflakpy.run.export.folder import refuse_existing


@click.command("convert")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The graph to write."
)
@click.option(
    "--pixels",
    type=click.Choice(get_args(PixelOrder)),
    help="What a stored pixel means: row-column to 2020, flipped to March 2022, then column-row.",
)
@click.option("--height", default=74, show_default=True, help="The image's, for flipped pixels.")
@click.option("--overwrite", is_flag=True, help="Replace the graph if it exists.")
def command(
    file: Path, output: Path, pixels: PixelOrder | None, height: int, overwrite: bool
) -> None:
    """Convert a .ron graph or a .macro file of the original aflak."""
    graph, notes = read_original(file, installed(), pixels, height)
    if not overwrite:
        refuse_existing([output])
    write_graph(graph, output)
    echo_warnings(notes)
    click.echo(f"Wrote {click.format_filename(output)}")
