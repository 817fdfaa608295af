"""`aflakpy config`"""

import click

from aflakpy.cli.columns import echo_columns
from aflakpy.disk.settings import Settings
from aflakpy.runtime.budget import parse_size

_KEYS = ("author", "memory", "cache", "downloads")


@click.command("config")
@click.argument("key", required=False, type=click.Choice(_KEYS))
@click.argument("value", required=False)
def command(key: str | None, value: str | None) -> None:
    """Show the settings, or change one. An empty value brings back its default.

    "author" is your name in results, "memory" the budget, "cache" the disk for slow results, and
    "downloads" that for inputs which are addresses.
    """
    settings = Settings.load()
    if key and value is not None:
        if key != "author" and value.strip():
            parse_size(value)
        setattr(settings, key, value.strip())
        settings.save()
    echo_columns(
        [(name, getattr(settings, name) or "(not set)") for name in ([key] if key else _KEYS)]
    )
