"""What services have answered. It cannot be worked out again, so no cache's limit drops it."""

import hashlib
import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

from aflakpy.disk.atomic import write_cached
from aflakpy.disk.settings import data_folder
from aflakpy.runtime.context import hearing_warnings, warn
from aflakpy.runtime.errors import AflakError
from aflakpy.types.codec import decode, encode

T = TypeVar("T")


def kept_answer(question: object, ask: Callable[[], T], who: str) -> tuple[T, str]:
    """Return what `ask()` gave when this question was first put, and the date and time of that.

    `question` is plain data, of which only a hash is stored. `who` names the service.
    """
    name = hashlib.sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()[:32]
    path = data_folder() / "answers" / f"{name}.msgpack"
    if not path.exists():
        with hearing_warnings() as heard:
            value = ask()
        write_cached(path, encode([value, date := _now(), heard]))
        return value, date
    try:
        kept: Any = decode(path.read_bytes())
        value, date, heard = kept
    except (AflakError, TypeError, ValueError):
        raise AflakError(f"The answer that is kept in {path} is damaged. Delete it.") from None
    if (day := date.partition("T")[0]) not in _now():
        heard.append(f'This is what {who} answered on {day}. Change "refresh" to ask again.')
    for message in heard:
        warn(message)
    return value, date


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
