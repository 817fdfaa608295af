"""Plain aligned text, which reads the same on a terminal and in a pipe."""

from collections.abc import Iterable, Sequence

import click


def echo_columns(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        click.echo(printable(line).rstrip())


def echo_warnings(messages: Iterable[str]) -> None:
    for message in messages:
        click.echo(f"Warning: {printable(message)}", err=True)


def printable(text: str) -> str:
    """Text from a file must not reach the terminal as control codes."""
    return "".join(c if c.isprintable() else " " for c in text)
