"""Picks the command, and turns any error into one message and an exit status."""

import atexit
import gc
import os
import sys
import traceback
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from types import ModuleType

import click

from aflakpy import __version__
from aflakpy.cli.columns import echo_warnings
from aflakpy.runtime.errors import AflakError, UsageError, describe, printable

COMMANDS = (
    "edit",
    "run",
    "batch",
    "check",
    "script",
    "nodes",
    "samples",
    "macro",
    "provenance",
    "reproduce",
    "convert",
    "config",
    "cache",
)
FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = _imported(f"aflakpy.cli.commands.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*COMMANDS, "-h", "--help", "-V", "--version"):
            args = ["edit", *args]
        return super().parse_args(ctx, args)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "-V", "--version", prog_name="aflakpy")
def commands() -> None:
    """Build an analysis by wiring nodes, and run it with or without a window.

    With no command, opens the editor. Add --debug anywhere to see tracebacks, and --plugin FILE to
    load nodes from a Python file or a C library.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    given = sys.argv[1:] if arguments is None else arguments
    # OpenBLAS's threads would spin for 2**26 cycles as it loads, and again after every product.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    try:
        rest = _after_plugins([argument for argument in given if argument != "--debug"])
        return commands.main(rest, "aflakpy", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        click.echo("Interrupted.", err=True)
        return INTERRUPTED
    except Exception as error:
        if "--debug" in given:
            failure = getattr(error, "failure", None)
            click.echo((failure and failure.traceback) or traceback.format_exc(), err=True)
        hint = "" if isinstance(error, AflakError | OSError) else " (--debug shows where)"
        message = "\n".join(map(printable, describe(error).split("\n")))
        click.echo(f"Error: {message}{hint}", err=True)
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED


@cache
def _imported(name: str) -> ModuleType:
    """Import a command, and spare its libraries the collector, which took a quarter of a run."""
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)


def _after_plugins(arguments: list[str]) -> list[str]:
    """Load the plug-ins that are named, and return the other arguments."""
    rest, words = [], iter(arguments)
    for word in words:
        option, equals, path = word.partition("=")
        if option != "--plugin":
            rest.append(word)
            continue
        if not (path := path if equals else next(words, "")):
            raise UsageError("--plugin takes the name of a file.")
        from aflakpy.packs.plugins import load_plugin

        try:
            load_plugin(path)
        except AflakError as error:
            echo_warnings([str(error)])
    return rest
