"""Workers in processes of this machine. Each has its own pipe, so a death is laid to one run."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections import Counter, deque
from collections.abc import Generator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

from aflakpy.run.batch.worker import ATTEMPTS, death_report, work
from aflakpy.runtime.context import CORES
from aflakpy.runtime.termination import SIGNALS, uninterrupted

_LEAST_BUDGET = 512 << 20  # for each worker, unless the user asks for more workers

# Forking saves each worker half a second of imports, and the parent has started no thread.
_PROCESSES: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


def default_workers(budget: int) -> int:
    return max(1, min(CORES, budget // _LEAST_BUDGET))


def run_locally(
    recipe: bytes, jobs: Sequence[bytes], workers: int, budget: int
) -> Generator[tuple[int, bytes], None, None]:
    """Yield the number and the report of each job, as they end."""
    workers = min(workers, len(jobs))
    share = recipe, budget // workers, max(1, CORES // workers)
    waiting, deaths = deque(range(len(jobs))), Counter[int]()
    processes: dict[Any, Any] = {}
    busy: dict[Any, int] = {}

    def hand_out(pipe: Connection) -> None:
        if waiting:
            busy[pipe] = waiting.popleft()
            with contextlib.suppress(OSError):  # it has died, as reading from it will show
                pipe.send_bytes(jobs[busy[pipe]])

    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                ours, theirs = _PROCESSES.Pipe()
                process = _PROCESSES.Process(target=_serve, args=(theirs, *share))
                with uninterrupted():  # or a worker could be left that nobody ends
                    process.start()
                    processes[ours] = process
                theirs.close()
                hand_out(ours)
            pipe: Any
            for pipe in wait(list(busy)):
                number = busy.pop(pipe)
                try:
                    report = pipe.recv_bytes()
                except (EOFError, OSError):
                    deaths[number] += 1
                    if deaths[number] < ATTEMPTS:
                        waiting.appendleft(number)
                        continue
                    report = _obituary(processes[pipe])
                else:
                    hand_out(pipe)
                yield number, report
    finally:
        with uninterrupted():
            for pipe, process in processes.items():
                process.kill()
                process.join()
                pipe.close()


def _serve(pipe: Connection, recipe: bytes, budget: int, threads: int) -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and ends us
    for number in SIGNALS:  # a fork has the parent's handlers
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ["OMP_NUM_THREADS"] = str(threads)  # for libraries that have yet to load
    with threadpool_limits(threads), contextlib.suppress(EOFError, OSError):
        while True:
            pipe.send_bytes(work(recipe, pipe.recv_bytes(), budget, threads))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _obituary(process: Any) -> bytes:
    process.join()
    code = process.exitcode
    cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
    return death_report(str(cause))
