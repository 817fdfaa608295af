"""Parts of an array. None of these reads a pixel."""

from typing import Annotated

from aflakpy import AflakError, Array, Range, node


@node("array.plane", version=1)
def plane(array: Array, index: Annotated[int, Range(min=0)] = 0) -> Array:
    """Take one plane of a cube, or one row of an image.

    Parameters
    ----------
    array
        The data.
    index
        The position along the first axis, counted from 0: for a cube, the channel.

    Returns
    -------
    result
        The data at that position, with one axis fewer.
    """
    count = array.shape[0] if array.ndim else 0
    if index >= count:
        raise AflakError(f"There is no plane {index}: the array has {count}, counted from 0.")
    return array[index]
