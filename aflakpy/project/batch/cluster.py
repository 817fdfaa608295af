"""Workers of a Dask scheduler. They must have aflakpy, and see the same files by the same paths."""

from collections.abc import Generator, Sequence

import msgspec

from aflakpy.project.batch.worker import Report, work
from aflakpy.values.errors import AflakError, describe, require

_CONNECT_SECONDS = 15


def run_on_cluster(
    recipe: bytes, jobs: Sequence[bytes], address: str, budget: int | None
) -> Generator[tuple[int, bytes], None, None]:
    """Yield the number and the report of each job, as they end. `budget` is each worker's."""
    distributed = require("distributed", extra="cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AflakError(f"Cannot reach the scheduler at {address}: {error}") from error
    with client:
        futures = client.map(_work_there, jobs, recipe=recipe, budget=budget, pure=False)
        numbers = {future.key: number for number, future in enumerate(futures)}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                report = future.result()
            except Exception as error:  # its workers kept dying, or the scheduler has gone
                report = msgspec.msgpack.encode(Report(error=describe(error)))
            yield numbers[future.key], report


def _work_there(job: bytes, recipe: bytes, budget: int | None) -> bytes:
    worker = require("distributed", extra="cluster").get_worker()
    # Dask pauses a worker well short of its limit.
    budget = budget or (worker.memory_manager.memory_limit or 0) // 2 or None
    return work(recipe, job, budget, worker.state.nthreads)
