"""Plain aligned text, which reads the same on a terminal and in a pipe."""

from collections.abc import Iterable, Mapping, Sequence

import click

from aflakpy.runtime.errors import printable


def echo_columns(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        click.echo(printable(line).rstrip())


def echo_warnings(messages: Iterable[str]) -> None:
    for message in messages:
        click.echo(f"Warning: {printable(message)}", err=True)


def echo_sections(sections: Mapping[str, Sequence[Sequence[str]]]) -> None:
    """Indent each table under its heading, and leave out the empty ones."""
    for heading, rows in sections.items():
        if rows:
            click.echo(heading)
            echo_columns([("", *row) for row in rows])
