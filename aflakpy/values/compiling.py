"""Compiles the loops that NumPy cannot express."""

from typing import TypeVar, cast

F = TypeVar("F")


def compiled(function: F) -> F:
    """Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.

    This imports numba, which takes a second, so use it in a module that is imported on first use.
    """
    import numba

    options = {"nogil": True, "cache": True, "error_model": "numpy", "fastmath": {"reassoc"}}
    return cast(F, numba.njit(**options)(function))
