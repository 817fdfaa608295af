"""Compiles the loops that NumPy cannot express."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from aflakpy.runtime.imports import source_digest, with_imports

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile with numba. Sums may be reordered; NaN and infinity keep their meaning.

    This imports numba, which takes a second, so use it in a module that is imported on first use.
    """
    import numba

    kernel = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc"})(function)
    file, name = Path(function.__code__.co_filename), function.__qualname__
    if file.is_file() and hasattr(kernel, "enable_caching"):
        # numba's cache goes by this name, and would not notice an edit to an imported module.
        function.__qualname__ += f"_{source_digest(with_imports([file]))[:12]}"
        with contextlib.suppress(RuntimeError):  # no folder can be written: compile each time
            kernel.enable_caching()
        function.__qualname__ = name
    return cast(F, kernel)
