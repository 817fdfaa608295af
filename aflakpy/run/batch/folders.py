"""A run's folder. It appears whole or not at all, with a receipt that says what made it."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from aflakpy.runtime.errors import AflakError

RECEIPT = ".receipt.json"
_RUNNING = ".running"
_CLOCK_SLACK = 2.0  # seconds; some file systems keep no finer time


class Scalar(NamedTuple):
    value: bool | int | float | str | None
    unit: str = ""
    error: float | None = None


class Owner(NamedTuple):
    """Two hashes that say which graph made a run. An edit keeps the one, and a move the other."""

    place: str
    revision: str


class StoredOutput(msgspec.Struct):
    key: str  # a hash of the graph, its settings, its inputs and its code
    views: str  # a hash of the views, if it was drawn, and the suffixes of any other formats
    scalar: Scalar | None
    warnings: list[str]


class Receipt(msgspec.Struct):
    sizes: dict[str, int]  # of the files; all that is read of a receipt of 0.1.0
    owner: Owner | None = None
    outputs: dict[str, StoredOutput] = {}


def receipt_in(folder: Path) -> Receipt | None:
    try:
        receipt = msgspec.json.decode((folder / RECEIPT).read_bytes(), type=Receipt)
    except (OSError, msgspec.MsgspecError):
        return None
    return receipt if all(Path(name).name == name for name in receipt.sizes) else None


def write_receipt(receipt: Receipt, folder: Path) -> None:
    (folder / RECEIPT).write_bytes(msgspec.json.encode(receipt))  # if it is lost, the run is redone


def is_complete(folder: Path, receipt: Receipt) -> bool:
    try:
        return all((folder / name).stat().st_size == size for name, size in receipt.sizes.items())
    except OSError:
        return False


def is_in_a_run(file: Path, batch: Path) -> bool:
    """Return whether the file is one of the batch's own results.

    A pattern such as `**/*.fits` must not take the last batch's results for inputs.
    """
    folder = file.resolve().parent
    return folder.parent == batch.resolve() and (folder / RECEIPT).exists()


@contextmanager
def running(batch: Path, id: str) -> Iterator[None]:
    (batch / _RUNNING).write_text(id)
    try:
        yield
    finally:
        (batch / _RUNNING).unlink(missing_ok=True)


def check_running(batch: Path, id: str) -> None:
    """Raise unless this is still the batch that holds the folder.

    A cluster's worker goes on after its batch is stopped, and must not undo a later one.
    """
    if not (batch / _RUNNING).exists() or (batch / _RUNNING).read_text() != id:
        raise AflakError("Its batch was stopped.")


def carry_over(folder: Path, receipt: Receipt, stage: Path) -> None:
    """Start the new folder with the old one's results."""
    for name in receipt.sizes:
        if (folder / name).is_file():
            try:
                (stage / name).hardlink_to(folder / name)
            except OSError:  # not every file system has links
                shutil.copy2(folder / name, stage)


def publish(stage: Path, folder: Path) -> None:
    """Move a finished run into place. If the old folder holds the user's work, it is set aside."""
    if os.path.lexists(folder):
        kept = folder.with_name(f"{folder.name}.old-{secrets.token_hex(3)}")
        folder.rename(stage.with_name("old") if _is_untouched(folder) else kept)
    stage.rename(folder)


def _is_untouched(folder: Path) -> bool:
    receipt = receipt_in(folder)
    if receipt is None:
        return False
    finished = (folder / RECEIPT).stat().st_mtime + _CLOCK_SLACK
    statuses = {path.name: path.lstat() for path in folder.iterdir() if path.name != RECEIPT}
    return all(
        status.st_size == receipt.sizes.get(name) and status.st_mtime <= finished
        for name, status in statuses.items()
    )
