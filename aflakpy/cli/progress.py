"""Shows the running node and its progress, on a terminal only."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from aflakpy.engine.engine import Watcher
from aflakpy.engine.plan import Step
from aflakpy.runtime.context import Context


@contextmanager
def node_progress() -> Iterator[Watcher | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console, RenderableType
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    running: list[tuple[Step, Context]] = []

    def watch(step: Step, context: Context) -> None:
        running[:] = [(step, context)]

    def render() -> RenderableType:
        row = Table.grid(padding=(0, 1))
        for step, context in running[:]:
            fraction = context.fraction
            bar = ProgressBar(1, fraction or 0, width=30, pulse=fraction is None)
            row.add_row(bar, Text(" > ".join(step.place.titles)))
        return row

    with Live(console=Console(stderr=True), transient=True, get_renderable=render):
        yield watch
