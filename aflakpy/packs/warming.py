"""Fills numba's cache with the loops that the installed packs declare, before they are needed.

It is done in another process, since compiling holds the interpreter and cannot be interrupted.
"""

import contextlib
import os
import subprocess
import sys
import traceback
from collections.abc import Iterator

from aflakpy.packs.registry import Registry, installed

_NICENESS = 19


@contextlib.contextmanager
def compiling_in_background() -> Iterator[subprocess.Popen[bytes] | None]:
    """Compile, at the lowest priority, until all is done or the block is left.

    numba moves each file into place whole, so the process may be killed at any time.
    """
    process, null = None, subprocess.DEVNULL
    with contextlib.suppress(OSError):  # then each loop is compiled when it is first called
        # -P, or a Python file that lies among the user's data could be imported.
        command = [sys.executable, "-P", "-m", __name__]
        process = subprocess.Popen(command, stdin=null, stdout=null, stderr=null)
        if hasattr(os, "setpriority"):
            os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)
    try:
        yield process
    finally:
        if process:
            process.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):  # a busy machine may starve it
                process.wait(0.2)


def compile_all(registry: Registry) -> bool:
    """Run every warm-up, and return whether all succeeded."""
    is_whole = True
    for declared in registry.warm_ups():
        try:
            declared.run()
        except Exception:  # it must not hold up the other packs
            traceback.print_exc()
            is_whole = False
    return is_whole


if __name__ == "__main__":
    sys.exit(not compile_all(installed()))
