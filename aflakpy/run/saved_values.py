"""Results that were saved as msgpack."""

import os
from pathlib import Path

from aflakpy.packs.registry import installed
from aflakpy.runtime.context import ensure_room
from aflakpy.runtime.errors import AflakError
from aflakpy.types.codec import decode


def load_value(path: str | os.PathLike[str]) -> object:
    """Read a .msgpack result. It can hold only the types that installed packs have registered."""
    installed().all()
    try:
        ensure_room(2 * Path(path).stat().st_size, "It")
        return decode(Path(path).read_bytes())
    except OSError as error:
        raise AflakError(f"Cannot read {path}: {error.strerror}.") from error
    except AflakError as error:
        raise AflakError(f"Cannot read {path}. {error}") from error
