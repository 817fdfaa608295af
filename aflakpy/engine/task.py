"""Runs one step. Nothing that a node raises escapes, except its cancellation and Ctrl-C."""

import time
import traceback
from collections.abc import Mapping
from dataclasses import dataclass

from aflakpy.engine.outcome import Outcome
from aflakpy.engine.plan import Step
from aflakpy.values.context import Context
from aflakpy.values.errors import FileChangedError, describe
from aflakpy.values.files import Identity, InputFile, changed_error


@dataclass(slots=True)
class Task:
    step: Step
    fingerprint: str
    arguments: Mapping[str, object]
    files: Mapping[InputFile, Identity]  # as they were when the fingerprint was taken
    inherited: tuple[str, ...]

    def execute(self, context: Context) -> Outcome:
        if self.step.type is None:
            return Outcome(error=self.step.fault)
        started = time.perf_counter()
        try:
            with context.active():
                outputs = self.step.type.call(self.arguments)
            for file, identity in self.files.items():
                if file.identity() != identity:
                    raise changed_error(file.path)
        except (Exception, SystemExit) as error:
            return _failed(error, time.perf_counter() - started)
        seconds = time.perf_counter() - started
        return Outcome(outputs, seconds, tuple(context.warnings), self.inherited)


def _failed(error: BaseException, seconds: float) -> Outcome:
    by_machine = OSError | MemoryError | ImportError | FileChangedError
    return Outcome(
        seconds=seconds,
        error=describe(error),
        traceback="".join(traceback.format_exception(error)),
        repeatable=not (isinstance(error, by_machine) or isinstance(error.__cause__, by_machine)),
    )
