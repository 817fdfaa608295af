"""Keeps results that were slow to compute, from one process to the next.

An entry is one file, moved into place whole and headed by its own checksum, so processes need no
lock and a damaged entry is only a miss.
"""

import contextlib
import dataclasses
import hashlib
import os
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from aflakpy.disk.atomic import write_cached
from aflakpy.engine.outcome import Outcome, Trace
from aflakpy.packs.identity import digests_are_true, software_digest
from aflakpy.runtime.budget import quarter
from aflakpy.runtime.context import current
from aflakpy.runtime.errors import AflakError
from aflakpy.types.codec import decode, encode
from aflakpy.types.contents import saved_size_of

SLOW_SECONDS = 1.0
_BYTES_PER_SECOND = 20 << 20  # of computing; past this, saving would be a noticeable part of it
_COPIES = 4  # that are in memory while an entry is written
_CHECKSUM_BYTES = 32


class DiskCache:
    """Keeps slow results in a folder, which any number of threads and processes may share."""

    def __init__(self, folder: Path, capacity: int) -> None:
        self.folder, self.capacity = folder, capacity

    def load(self, fingerprint: str) -> Outcome | None:
        path = self._path(fingerprint)
        try:
            with open(path, "rb") as stream:  # noqa: PTH123 (a miss must cost little)
                checksum, packed = stream.read(_CHECKSUM_BYTES), stream.read()
            if checksum != _checksum(fingerprint, packed):
                return None
            outcome = _outcome(decode(packed))
        except (OSError, AflakError):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return outcome

    def save(self, fingerprint: str, outcome: Outcome) -> None:
        if outcome.trace is None or outcome.seconds < SLOW_SECONDS or not digests_are_true():
            return
        room = min(outcome.seconds * _BYTES_PER_SECOND, quarter(current().budget) / _COPIES)
        room, kept = min(room, self.capacity), {}
        for port, value in outcome.outputs.items():
            if (size := saved_size_of(value)) <= room:
                kept[port], room = value, room - size
        if kept:
            # Lazy errors are worked out here, by a node's own code. If it fails, its user is told.
            with contextlib.suppress(Exception):
                self._write(fingerprint, encode(_entry(outcome, outcome.trace, kept)))

    def entries(self) -> dict[Path, os.stat_result]:
        """Return the files, the least recently used first."""
        found = {}
        for path in self.folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                found[path] = path.stat()
        return dict(sorted(found.items(), key=lambda item: item[1].st_mtime_ns))

    def trim(self, size: int) -> None:
        entries = self.entries()
        excess = sum(status.st_size for status in entries.values()) - size
        for path, status in entries.items():
            if excess > 0 or not size:
                path.unlink(missing_ok=True)
                excess -= status.st_size

    def _write(self, fingerprint: str, packed: bytes) -> None:
        write_cached(Path(self._path(fingerprint)), _checksum(fingerprint, packed) + packed)
        self.trim(self.capacity)

    def _path(self, fingerprint: str) -> str:
        return f"{self.folder}{os.sep}{fingerprint}-{software_digest()[:16]}"


def _checksum(fingerprint: str, packed: bytes) -> bytes:
    return hashlib.sha256(fingerprint.encode() + packed).digest()


def _entry(outcome: Outcome, trace: Trace, kept: dict[str, object]) -> dict[str, object]:
    def flat(run: Trace) -> dict[str, object]:
        fields = {field.name: getattr(run, field.name) for field in dataclasses.fields(run)}
        return fields | {"sources": [source.fingerprint for source in run.sources]}

    return {
        "outputs": kept,
        "left_out": [port for port in outcome.outputs if port not in kept],
        "inherited": outcome.inherited,
        "runs": list(map(flat, trace.lineage().values())),
    }


def _outcome(entry: dict[str, Any]) -> Outcome:
    runs = {run["fingerprint"]: run for run in entry["runs"]}
    traces: dict[str, Trace] = {}
    for key in TopologicalSorter({k: run["sources"] for k, run in runs.items()}).static_order():
        sources = tuple(traces[source] for source in runs[key]["sources"])
        traces[key] = Trace(**runs[key] | {"sources": sources})
    own = traces[next(iter(runs))]
    return Outcome(
        entry["outputs"],
        own.seconds,
        own.warnings,
        entry["inherited"],
        trace=own,
        left_out=frozenset(entry["left_out"]),
    )
