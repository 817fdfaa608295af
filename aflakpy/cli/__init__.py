"""The command line. Each command has a module, which is imported only when it is used."""

from aflakpy.cli.entry import main

__all__ = ["main"]
