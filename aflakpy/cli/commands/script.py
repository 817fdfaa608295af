"""`aflakpy script`"""

import click

from aflakpy.cli.columns import echo_warnings
from aflakpy.cli.options import set_option
from aflakpy.graph.macros import SECRETS_LEFT_OUT, has_secrets
from aflakpy.run.analysis import load
from aflakpy.run.parameters import with_parameters
from aflakpy.run.script import script_of


@click.command("script")
@click.argument("graph")
@set_option
def command(graph: str, parameters: dict[str, str]) -> None:
    """Print a graph or a macro as a Python pipeline, which computes the same."""
    analysis = load(graph)
    configured = with_parameters(analysis.graph, parameters, analysis.registry)
    click.echo(script_of(configured, analysis.registry), nl=False)
    echo_warnings([*analysis.notes, *([SECRETS_LEFT_OUT] if has_secrets(configured) else [])])
