"""`aflakpy nodes`"""

import json

import click

from aflakpy.cli.columns import echo_columns
from aflakpy.packs.declare import NodeType
from aflakpy.packs.ports import MISSING, Port
from aflakpy.packs.registry import installed
from aflakpy.types.registry import to_text


@click.command("nodes")
@click.option("--json", "as_json", is_flag=True, help="Give every detail, as JSON.")
def command(as_json: bool) -> None:
    """List the nodes of every installed pack."""
    registry = installed()
    types = registry.all()
    if as_json:
        click.echo(json.dumps([_described(declared) for declared in types], indent=2))
    else:
        echo_columns([(declared.id, declared.summary) for declared in types])
    for pack, reason in registry.broken.items():
        click.echo(f'Warning: the pack "{pack}" failed to load ({reason}).', err=True)


def _described(declared: NodeType) -> dict[str, object]:
    return {
        "id": declared.id,
        "version": declared.version,
        "title": declared.title,
        "author": declared.author,
        "help": declared.help,
        "inputs": [_input(port) for port in declared.inputs.values()],
        "outputs": [_port(port) for port in declared.outputs.values()],
    }


def _port(port: Port) -> dict[str, object]:
    return {"name": port.name, "type": port.kind, "help": port.help}


def _input(port: Port) -> dict[str, object]:
    return _port(port) | {
        "required": port.default is MISSING,
        "default": None
        if port.default is MISSING or port.default is None
        else to_text(port.default),
        "choices": list(port.type.choices),
        "needs": [str(constraint) for constraint in port.type.constraints],
        "unit": port.type.unit,
    }
