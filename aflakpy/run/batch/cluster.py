"""Workers of a Dask scheduler. They must have aflakpy, and see the same files by the same paths.

Dask blames a worker's death on every task that it holds. So each is given one run at a time, which
no other worker may take, and what is tried again is decided here.
"""

import contextlib
import queue
import time
from collections import Counter, deque
from collections.abc import Generator, Sequence
from typing import Any

import msgspec

from aflakpy.run.batch.worker import ATTEMPTS, Report, death_report, work
from aflakpy.runtime.errors import AflakError, describe, require

_CONNECT_SECONDS = 15
_ROLL_CALL_SECONDS = 0.25


def run_on_cluster(
    recipe: bytes, jobs: Sequence[bytes], address: str, budget: int | None
) -> Generator[tuple[int, bytes], None, None]:
    """Yield the number and the report of each job, as they end. `budget` is each worker's."""
    distributed = require("distributed", extra="cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AflakError(f"Cannot reach the scheduler at {address}: {error}") from error
    waiting, deaths = deque(range(len(jobs))), Counter[int]()
    busy: dict[str, tuple[int, Any]] = {}
    news = queue.SimpleQueue[object]()
    workers, next_roll_call, demand = set[str](), 0.0, None
    with client:
        while waiting or busy:
            if time.monotonic() >= next_roll_call:
                workers, next_roll_call = _workers(client), time.monotonic() + _ROLL_CALL_SECONDS
                # A cluster that scales itself starts no worker until it has a task.
                demand = None if workers else demand or client.submit(int, pure=False)
            for worker in workers - busy.keys():
                if waiting:
                    job = jobs[number := waiting.popleft()]
                    pinned = {"workers": [worker], "pure": False}
                    busy[worker] = number, client.submit(_work_there, job, recipe, budget, **pinned)
                    busy[worker][1].add_done_callback(news.put)
            with contextlib.suppress(queue.Empty):
                news.get(timeout=_ROLL_CALL_SECONDS)
            for worker, (number, future) in list(busy.items()):
                report = _report(future) if future.done() else None
                if report is None and worker in workers:
                    continue
                del busy[worker]
                if report is None:
                    future.cancel()
                    deaths[number] += 1
                    if deaths[number] < ATTEMPTS:
                        waiting.appendleft(number)
                        continue
                yield number, report or death_report("it left the cluster")


def _workers(client: Any) -> set[str]:
    try:
        return set(client.sync(client.scheduler.ncores, callback_timeout=_CONNECT_SECONDS))
    except Exception as error:  # Dask raises many kinds once its scheduler has gone
        raise AflakError(f"The scheduler no longer answers: {describe(error)}") from error


def _report(future: Any) -> bytes | None:
    """Return None if the worker may have died before the report could be fetched."""
    try:
        return bytes(future.result(timeout=_CONNECT_SECONDS))
    except TimeoutError:
        return None
    except Exception as error:  # the worker lacks aflakpy, or kept dying at one address
        return msgspec.msgpack.encode(Report(error=describe(error)))


def _work_there(job: bytes, recipe: bytes, budget: int | None) -> bytes:
    worker = require("distributed", extra="cluster").get_worker()
    # Dask pauses a worker well short of its limit.
    budget = budget or (worker.memory_manager.memory_limit or 0) // 2 or None
    return work(recipe, job, budget, worker.state.nthreads)
