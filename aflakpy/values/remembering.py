"""Lets a node keep the slow parts of its work, for a later call that shares some of them."""

import hashlib
from collections.abc import Callable
from typing import TypeVar, cast

from aflakpy.values.codec import encode
from aflakpy.values.context import current

T = TypeVar("T")


def remembered(inputs: object, compute: Callable[[], T]) -> T:
    """Return `compute()`, from the disk cache if this node has done it before.

    `inputs` must hold everything that the result depends on. In a script, nothing is kept.
    """
    context = current()
    if not (context.recall and context.node):
        return compute()
    return cast(
        T, context.recall(hashlib.sha256(encode((context.node, inputs))).hexdigest(), compute)
    )
