"""Options that several commands share."""

import click

from aflakpy.values.errors import UsageError


def _assignments(
    _context: click.Context, _option: object, texts: tuple[str, ...]
) -> dict[str, str]:
    values = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise UsageError(f'--set takes NAME=VALUE, not "{text}".')
        values[name.strip()] = value
    return values


set_option = click.option(
    "--set",
    "parameters",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_assignments,
    help="Override a parameter. May be repeated.",
)
fits_option = click.option(
    "-f", "--fits", metavar="FILE", help="Use this as the graph's input file."
)
