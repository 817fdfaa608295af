"""Plain aligned text, which reads the same on a terminal and in a pipe."""

from collections.abc import Sequence

import click


def echo_columns(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        # Text from a file must not reach the terminal as control codes.
        click.echo("".join(c if c.isprintable() else " " for c in line).rstrip())
