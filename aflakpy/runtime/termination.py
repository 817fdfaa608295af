"""Lets `finally` blocks run when the process is told to end, as they do on Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Terminated(BaseException):
    pass


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Unwind this block on SIGTERM or SIGHUP, and then die of the signal.

    It does nothing off the main thread, nor for a signal that someone else handles or ignores.
    """
    is_main = threading.current_thread() is threading.main_thread()
    ours = [number for number in SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second must not break off the cleaning up
            raise _Terminated

    try:
        for number in ours:
            signal.signal(number, unwind)
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
