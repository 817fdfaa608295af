"""`aflakpy samples`"""

import click

from aflakpy.cli.columns import echo_columns
from aflakpy.formats.document import read_graph
from aflakpy.library.bundled import sample_graphs


@click.command("samples")
def command() -> None:
    """List the sample graphs. Each runs as it is, with no download."""
    graphs = {name: read_graph(path) for name, path in sample_graphs().items()}
    echo_columns([(name, graph.about.summary) for name, graph in graphs.items()])
