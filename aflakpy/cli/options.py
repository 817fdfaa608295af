"""Options that several commands share."""

from pathlib import Path

import click

from aflakpy.network.permission import fetching, take_their_word
from aflakpy.runtime.budget import parse_size
from aflakpy.runtime.errors import UsageError


def assignments(
    _context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str]:
    values = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise UsageError(f'{option.opts[0]} takes NAME=VALUE, not "{text}".')
        if name.strip() in values and option.name != "parameters":
            raise UsageError(f'"{name.strip()}" is varied twice.')
        values[name.strip()] = value
    take_their_word(*values.values())
    return values


def typed_file(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    take_their_word(text)
    return text


def _allow_fetching(context: click.Context, _option: click.Parameter, is_set: bool) -> None:
    if is_set:
        context.with_resource(fetching())


fetch_option = click.option(
    "--fetch",
    is_flag=True,
    expose_value=False,
    callback=_allow_fetching,
    help="Let the graph download what it names.",
)
set_option = click.option(
    "--set",
    "parameters",
    multiple=True,
    metavar="NAME=VALUE",
    callback=assignments,
    help="Override a parameter. May be repeated.",
)
fits_option = click.option(
    "-f", "--fits", metavar="FILE", callback=typed_file, help="Use this as the graph's input file."
)
folder_option = click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="results",
    show_default=True,
    help="The folder to write to.",
)
only_option = click.option(
    "--only", multiple=True, metavar="OUTPUT", help="Compute just this. May be repeated."
)
png_option = click.option("--png", is_flag=True, help="Also draw each result.")
also_option = click.option(
    "--also",
    multiple=True,
    type=click.Choice(["csv", "tif"]),
    callback=lambda _context, _option, kinds: tuple(sorted({f".{kind}" for kind in kinds})),
    help="Also write tables and curves as CSV, or images as TIFF. May be repeated.",
)
memory_option = click.option(
    "--memory",
    "budget",
    metavar="SIZE",
    callback=lambda _context, _option, text: text and parse_size(text),
    help="The memory to stay within, such as 8GiB.",
)
