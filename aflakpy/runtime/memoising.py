"""Lets a node keep the slow parts of its work, for a later call that shares some of them."""

from collections.abc import Callable
from typing import TypeVar, cast

from aflakpy.runtime.context import current

T = TypeVar("T")


def memoised(inputs: object, compute: Callable[[], T]) -> T:
    """Return `compute()`, from the disk cache if this node has done it before.

    `inputs` must hold everything that the result depends on. In a script, nothing is kept.
    """
    context = current()
    if not (context.memoise and context.node):
        return compute()
    return cast(T, context.memoise((context.node, inputs), compute))
