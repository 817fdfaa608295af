"""`aflakpy [FILE]`"""

import os
import sys

import click

from aflakpy.values.errors import AflakError


@click.command("edit")
@click.argument("file", required=False)
def command(file: str | None) -> None:
    """Open the editor on a graph, a macro, a sample or a FITS file. This is the default."""
    from aflakpy.editor.opening import document_for

    document = document_for(file) if file else None
    # Without a display, Dear PyGui would abort the process.
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise AflakError('The editor needs a display. Without one, use "aflakpy run GRAPH --png".')
    from aflakpy.gui.app import run_editor

    run_editor(document)
