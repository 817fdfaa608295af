"""Runs one step. Nothing that a node raises escapes, except its cancellation and Ctrl-C."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from aflakpy.engine.outcome import ItemTrace, Outcome, Trace
from aflakpy.engine.plan import Step
from aflakpy.network.addresses import without_secrets
from aflakpy.packs.identity import noting_imports
from aflakpy.packs.mistakes import mistake_of
from aflakpy.packs.returns import checked_call
from aflakpy.runtime.context import Context
from aflakpy.runtime.errors import AflakError, PassingError
from aflakpy.types.contents import files_in, freeze
from aflakpy.types.inputs import Identity, InputFile, changed_error
from aflakpy.types.registry import is_scalar, to_text, type_of


class Produced(NamedTuple):
    outputs: dict[str, object]
    items: Sequence[ItemTrace] = ()
    repeatable: bool = True


@dataclass(slots=True)
class Task:
    step: Step
    fingerprint: str
    arguments: Mapping[str, object]
    files: Mapping[InputFile, Identity]  # as they were when the fingerprint was taken
    inherited: tuple[str, ...]
    sources: tuple[Trace, ...]
    run_loop: Callable[["Task"], Produced] | None = None
    repeatable: bool = True  # false if a source has an item that the machine failed

    def execute(self, context: Context) -> Outcome:
        if self.step.type is None:
            return Outcome(error=self.step.fault)
        context.node = f"{self.step.type.id} {self.step.type.version} {self.step.type.source}"
        when, started = time.time(), time.perf_counter()
        try:
            with context.active(), noting_imports():
                if self.step.loop and self.run_loop:
                    outputs, items, repeatable = self.run_loop(self)
                else:
                    for file in self.files:
                        file.fetch()
                    outputs, items, repeatable = Produced(
                        checked_call(self.step.type, self.arguments)
                    )
            freeze(outputs, self.fingerprint)
            self._check_files_given(outputs)
            for file, identity in self.files.items():
                if file.identity() != identity:
                    raise changed_error(file.path)
            scalars = {port: to_text(value) for port, value in outputs.items() if is_scalar(value)}
            origin: dict[str, str] = {}
            for value in outputs.values() if self.files else ():
                origin |= type_of(value).origin(value)
        except (Exception, SystemExit) as error:
            return _failed(error, time.perf_counter() - started, self.files)
        seconds, warnings = time.perf_counter() - started, tuple(context.warnings)
        run = os.urandom(8).hex()
        trace = Trace(
            self.fingerprint, run, when, seconds, warnings, scalars, origin, self.sources, items
        )
        repeatable &= self.repeatable
        return Outcome(
            outputs, seconds, warnings, self.inherited, repeatable=repeatable, trace=trace
        )

    def _check_files_given(self, outputs: Mapping[str, object]) -> None:
        """Only a file that the graph names is watched, with all that is in it if it is a folder."""
        if given := [file for file in files_in(outputs) if file.is_path]:
            watched = {os.path.normpath(file.location) for file in files_in(self.arguments)}
            for file in given:
                path = Path(os.path.normpath(file.location))
                if watched.isdisjoint(map(str, (path, *path.parents))):
                    raise AflakError(
                        f"This node gives the file {file}, and no change to that would be seen. "
                        "It must take the file, or its folder, as an InputFile."
                    )


def _failed(error: BaseException, seconds: float, files: Iterable[InputFile]) -> Outcome:
    by_machine = OSError | MemoryError | ImportError | PassingError
    mistake = mistake_of(error)
    message = str(mistake)
    for file in files:
        if file.is_address and str(file.path) in message:
            message = message.replace(str(file.path), without_secrets(file.location))
            message += " To have it fetched again, run: aflakpy cache clear"
    return Outcome(
        seconds=seconds,
        error=message,
        traceback=mistake.traceback,
        repeatable=not (isinstance(error, by_machine) or isinstance(error.__cause__, by_machine)),
    )
