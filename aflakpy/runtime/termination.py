"""Lets the process finish a step and clean up when it is told to end."""

import _thread
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_REPEAT_INTERVAL = 0.1
_ECHO = 0.5  # seconds, within which a second Ctrl-C is the same one, passed on by a wrapper


class _Terminated(BaseException):
    pass


_UNWINDINGS = _Terminated, KeyboardInterrupt, GeneratorExit


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Unwind this block on SIGTERM or SIGHUP, and then die of the signal.

    It does nothing off the main thread, nor for a signal that someone else handles or ignores.
    """
    ours = [
        number for number in SIGNALS if _is_main() and signal.getsignal(number) == signal.SIG_DFL
    ]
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
        with _hearing_ctrl_c_once():
            yield
    finally:
        is_over = True
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
        if received is not None:
            signal.raise_signal(received)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, and any termination that is handled, until this short block ends."""
    with ExitStack() as held, ExitStack() as handlers:

        def hold(number: int, _frame: object) -> None:
            held.callback(signal.raise_signal, number)

        for number in (signal.SIGINT, *SIGNALS):
            if _is_main() and callable(handler := signal.getsignal(number)):
                handlers.callback(signal.signal, number, handler)
                signal.signal(number, hold)
        yield


@contextmanager
def _hearing_ctrl_c_once() -> Iterator[None]:
    """Keep the echo of a Ctrl-C from breaking off the cleaning up. A later press still can."""
    is_ours = _is_main() and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    heard_at = -math.inf

    def interrupt(_number: int, _frame: object) -> None:
        nonlocal heard_at
        if (now := time.monotonic()) > heard_at + _ECHO:
            heard_at = now
            raise KeyboardInterrupt

    try:
        if is_ours:
            signal.signal(signal.SIGINT, interrupt)
        yield
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _is_main() -> bool:
    return threading.current_thread() is threading.main_thread()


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
    while error is not None and not isinstance(error, _UNWINDINGS):
        error = error.__context__
    return error is not None
