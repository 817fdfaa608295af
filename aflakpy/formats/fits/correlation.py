"""Reads the correlation of a file's noise: as we wrote it, from its bins, or from its data."""

import json
from typing import Any

import numpy as np

from aflakpy.data.array import Array
from aflakpy.data.noise.carried import Noise, Origin
from aflakpy.data.noise.correlation import Correlation
from aflakpy.data.noise.measuring import find_correlation
from aflakpy.formats.fits.hdus import Hdu
from aflakpy.formats.fits.pixels import FitsSource
from aflakpy.formats.fits.roles import Layer
from aflakpy.formats.fits.storage import Storage
from aflakpy.runtime.errors import AflakError

EXTENSION = "CORRELATION"
COUNT_CARD, NOTE_CARD, ORIGINS_CARD = "NCORR", "NOISE", "NOISEOF"


def stored_noise(storage: Storage, hdus: list[Hdu], science: Hdu) -> Noise | None:
    """Return what an exported result states, if this is one."""
    stating = next((hdu for hdu in hdus if hdu.get(COUNT_CARD) is not None), None)
    if science.index or stating is None or stating.text("CREATOR") != "aflakpy":
        return None

    def find() -> Correlation:
        factors: list[list[Any]] = []
        for hdu in (hdu for hdu in hdus if hdu.name == EXTENSION):
            if hdu.text("CORRFORM") == "BEFORE" and factors:
                factors[-1].append(_pixels(storage, hdu))
                continue
            numbers = (int(hdu.number(f"CORRAX{n}", 0)) for n in (2, 1))
            axes = [len(science.shape) - number for number in numbers if number]
            factors.append([hdu.text("CORRFORM"), axes, _pixels(storage, hdu)])
        notes = filter(None, (stating.text(f"{NOTE_CARD}{n}") for n in range(1, 100)))
        return Correlation.from_plain({"factors": factors, "notes": list(notes)}, science.shape)

    try:
        listed = json.loads(stating.text(ORIGINS_CARD) or "[]")
        origins = [Origin.from_plain(*each) for each in listed]
    except (TypeError, ValueError, OverflowError, RecursionError):
        raise AflakError(f"The card {ORIGINS_CARD} is damaged.") from None
    fitting = (o for o in origins if all(0 <= ours < len(science.shape) for ours, _ in o.axes))
    return Noise(find, fitting)


def found_noise(array: Array, storage: Storage, hdus: list[Hdu]) -> Noise:
    """Return noise whose correlation is measured when it is first needed."""

    def find() -> Correlation:
        for hdu in hdus:
            if hdu.name == "BIN_MASK" and hdu.shape == array.shape[-2:]:  # SAMI's; 0 is in no bin
                numbers = np.nan_to_num(_pixels(storage, hdu)).clip(0)
                labels = np.unique(np.r_[0, numbers.ravel()], return_inverse=True)[1][1:] - 1
                return find_correlation(array, labels.reshape(hdu.shape))
        return find_correlation(array)

    return Noise(find)


def _pixels(storage: Storage, hdu: Hdu) -> Any:
    return FitsSource(storage, Layer(hdu)).read(tuple(map(range, hdu.shape)))
