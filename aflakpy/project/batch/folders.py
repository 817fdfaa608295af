"""A run's folder. It appears whole or not at all, with a receipt that says what made it."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

RECEIPT = ".receipt.json"
STAGED = ".aflakpy-partial-"


class Receipt(msgspec.Struct):
    key: str  # a hash of the graph, its settings, its inputs and its code
    sizes: dict[str, int]  # of the files
    scalars: dict[str, tuple[bool | int | float | str | None, str]]  # each with its unit
    warnings: list[str]


def receipt_in(folder: Path) -> Receipt | None:
    try:
        return msgspec.json.decode((folder / RECEIPT).read_bytes(), type=Receipt)
    except (OSError, msgspec.MsgspecError):
        return None


def is_complete(folder: Path, receipt: Receipt) -> bool:
    try:
        return all((folder / name).stat().st_size == size for name, size in receipt.sizes.items())
    except OSError:
        return False


def is_in_a_run(file: Path, batch: Path) -> bool:
    """A pattern such as `**/*.fits` must not take the last batch's results for inputs."""
    folder = file.resolve().parent
    return folder.parent == batch.resolve() and (folder / RECEIPT).exists()


@contextmanager
def staged(batch: Path) -> Iterator[Path]:
    folder = batch / f"{STAGED}{secrets.token_hex(8)}"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def publish(stage: Path, receipt: Receipt, folder: Path) -> None:
    """Move a finished run into place. If the old folder holds anything else, it is set aside."""
    (stage / RECEIPT).write_bytes(msgspec.json.encode(receipt))  # if it is lost, the run is redone
    if not os.path.lexists(folder):
        stage.rename(folder)
        return
    old = receipt_in(folder)
    is_ours = old and {path.name for path in folder.iterdir()} <= {RECEIPT, *old.sizes}
    with staged(folder.parent) as bin:
        kept = folder.with_name(f"{folder.name}.old-{secrets.token_hex(3)}")
        folder.rename(bin / "old" if is_ours else kept)
        stage.rename(folder)


def clear_leftovers(batch: Path) -> None:
    for folder in batch.glob(f"{STAGED}*"):
        shutil.rmtree(folder, ignore_errors=True)
