"""The one memory budget, and how it is shared out.

A quarter each goes to cached results, to whole cubes, and to the blocks that threads are working
on. The last quarter is left to Python and the libraries.
"""

import re
from functools import cache

from aflakpy.runtime.errors import UsageError
from aflakpy.runtime.limits import memory_limit

_LEAST_ROOM = 64 << 20  # Python itself takes more than this, whatever the budget
_PER_THREAD = 128 << 20  # a tile with its temporaries
_SIZE = re.compile(r"\s*(\d+\.?\d*)\s*(?:([KMGT])(I?))?B?\s*")


@cache
def default_budget() -> int:
    return memory_limit() // 2


def quarter(budget: int) -> int:
    return budget // 4


def room_within(budget: int) -> int:
    """Return the most that one piece of work may take, if it cannot be done in blocks.

    The default budget leaves as much again spare, so it need not refuse what would still fit.
    """
    is_default = budget == default_budget()
    return max(_LEAST_ROOM, budget + budget // 2 if is_default else budget - quarter(budget))


def threads_within(budget: int, cores: int) -> int:
    return max(1, min(cores, quarter(budget) // _PER_THREAD))


def parse_size(text: str) -> int:
    """Return the bytes in `8 GiB`, `8G` or `500 MB`."""
    if not (match := _SIZE.fullmatch(text.upper())) or not (match[2] or float(match[1]) == 0):
        raise UsageError(f'"{text}" is not a size, such as 8GiB or 500MB.')
    is_decimal = not match[3] and "B" in text.upper()
    return int(float(match[1]) * (1000 if is_decimal else 1024) ** " KMGT".index(match[2] or " "))


def size_text(size: float) -> str:
    return f"{size / 2**30:.2f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"
