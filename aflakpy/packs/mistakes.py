"""Says where in a plug-in's own files an exception came from."""

import inspect
import re
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from aflakpy.runtime.errors import AflakError, describe

PREFIX = "aflakpy_plugin_"  # of the names under which plug-ins and their siblings are imported

plugin_files: set[str] = set()  # of every plug-in so far, with the modules that they import


class Mistake(NamedTuple):
    cause: str
    file: Path | None = None
    line: int = 0
    traceback: str = ""

    def __str__(self) -> str:
        """The line comes first, since a node has room for few words."""
        return f"Line {self.line} of {self.file.name}: {self.cause}" if self.file else self.cause


class MistakeError(AflakError):
    """A mistake whose place is already known."""

    def __init__(self, mistake: Mistake) -> None:
        super().__init__(str(mistake))
        self.mistake = mistake


def mistake_at(function: Callable[..., object], cause: str) -> Mistake:
    """Return a mistake on the line where a function is declared, if that is in a plug-in."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or code.co_filename not in plugin_files:
        return Mistake(cause)
    return Mistake(cause, Path(code.co_filename), code.co_firstlineno)


def mistake_of(error: BaseException, *, may_refuse: bool = True) -> Mistake:
    """Return the error, with the innermost line of a plug-in that it passed through, if any.

    An `AflakError` that a node raises itself is no mistake, but a refusal, and gets no line.
    """
    if isinstance(error, MistakeError):
        return error.mistake
    cause = re.sub(rf"{PREFIX}\w+\.", "", describe(error))
    details = "".join(traceback.format_exception(error))
    if isinstance(error, SyntaxError) and error.filename in plugin_files and error.lineno:
        cause = f"{type(error).__name__}: {error.msg}"
        return Mistake(cause, Path(error.filename), error.lineno, details)
    frames = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
    own = [frame for frame in frames if frame[0] in plugin_files]
    is_refusal = may_refuse and isinstance(error, AflakError) and own[-1:] == frames[-1:]
    if not own or is_refusal:
        return Mistake(cause, traceback=details)
    return Mistake(cause, Path(own[-1][0]), own[-1][1], details)
