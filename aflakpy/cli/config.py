"""`aflakpy config`"""

import click

from aflakpy.cli.columns import echo_columns
from aflakpy.project.settings import Settings

_KEYS = ("author",)


@click.command("config")
@click.argument("key", required=False, type=click.Choice(_KEYS))
@click.argument("value", required=False)
def command(key: str | None, value: str | None) -> None:
    """Show the settings, or change one. An empty value brings back its default."""
    settings = Settings.load()
    if key and value is not None:
        setattr(settings, key, value.strip())
        settings.save()
    echo_columns(
        [(name, getattr(settings, name) or "(not set)") for name in ([key] if key else _KEYS)]
    )
