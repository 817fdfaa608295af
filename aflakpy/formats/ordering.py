"""The order in which an array's axes come from any file."""

from aflakpy.data.array import Array
from aflakpy.data.astro.sky import SkyAxis
from aflakpy.data.astro.spectral import SpectralAxis


def in_standard_order(array: Array, keep_channel: bool) -> Array:
    """Drop idle axes and order the rest as `[anything else, channel, y, x]`."""
    is_spectrum = isinstance(array.axes[-1], SpectralAxis)
    spatial = 1 if is_spectrum else 2
    has_sky = any(
        isinstance(a, SkyAxis) and n > 1 for a, n in zip(array.axes, array.shape, strict=True)
    )
    index = tuple(
        0
        if length == 1
        and number < array.ndim - spatial
        and not (keep_channel and array.axes[number] is array.spectral)
        and not (has_sky and isinstance(array.axes[number], SkyAxis))
        else slice(None)
        for number, length in enumerate(array.shape)
    )
    if 0 in index:
        array = array[index]

    def rank(number: int) -> int:
        axis = array.axes[number]
        if isinstance(axis, SpectralAxis):
            return 1
        is_stokes = not isinstance(axis, SkyAxis) and axis.name == "STOKES"
        is_outer = number < array.ndim - 3 and not isinstance(axis, SkyAxis)
        return 0 if is_stokes or is_outer else 2

    order = tuple(sorted(range(array.ndim), key=rank))
    return array if order == tuple(range(array.ndim)) else array.transposed(order)
