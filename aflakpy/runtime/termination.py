"""Lets `finally` blocks run when the process is told to end, as they do on Ctrl-C."""

import _thread
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_REPEAT_INTERVAL = 0.1


class _Terminated(BaseException):
    pass


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Unwind this block on SIGTERM or SIGHUP, and then die of the signal.

    It does nothing off the main thread, nor for a signal that someone else handles or ignores.
    """
    is_main = threading.current_thread() is threading.main_thread()
    ours = [number for number in SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    received: int | None = None
    is_over = False

    def unwind(number: int, frame: FrameType | None) -> None:
        nonlocal received
        if received is None:
            received = number
            # A Thread takes locks to start, which the interrupted code may hold.
            _thread.start_new_thread(_repeat, (number,))
        if not (is_over or _is_importing(frame) or _is_cleaning_up()):
            raise _Terminated

    try:
        for number in ours:
            signal.signal(number, unwind)
        yield
    finally:
        is_over = True
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
        if received is not None:
            signal.raise_signal(received)


def _repeat(number: int) -> None:
    """Signal until the process ends: Python drops what is raised in a finaliser or a callback."""
    while True:
        time.sleep(_REPEAT_INTERVAL)
        os.kill(os.getpid(), number)


def _is_importing(frame: FrameType | None) -> bool:
    """An exception in the import system can leave its lock held, and other threads stuck."""
    return frame is not None and frame.f_code.co_filename.startswith("<frozen importlib")


def _is_cleaning_up() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, _Terminated | GeneratorExit):
        error = error.__context__
    return error is not None
