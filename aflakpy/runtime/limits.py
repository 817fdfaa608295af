"""How much memory the machine, a container, a Slurm job and `ulimit` let this process have."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limit() -> int:
    """Return the tightest of the limits, in bytes."""
    return min([_machine_memory(), *_cgroup_limits(), *_slurm_limits(), *_ulimits()])


def _machine_memory() -> int:
    if sys.platform != "win32":  # psutil takes longer to import than a small run to compute
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    import psutil

    return int(psutil.virtual_memory().total)


def _cgroup_limits() -> Iterator[int]:
    """A group is bound by all those above it. Inside a container, the root is the container's."""
    try:
        memberships = [line.split(":", 2) for line in _MEMBERSHIPS.read_text().splitlines()]
    except OSError:
        return
    for _, controllers, name in memberships:
        if not controllers:
            root, files = _CGROUPS, ["memory.max", "memory.high"]
        elif "memory" in controllers.split(","):
            root, files = _CGROUPS / "memory", ["memory.limit_in_bytes"]
        else:
            continue
        group = PurePosixPath(name.lstrip("/"))
        for path in (root / level / file for level in (group, *group.parents) for file in files):
            with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                yield int(path.read_text())


def _slurm_limits() -> Iterator[int]:
    def number(name: str) -> int:
        text = os.environ.get(f"SLURM_{name}", "")
        return int(text) if text.isdecimal() else 0

    cpus = number("CPUS_PER_TASK") or number("CPUS_ON_NODE") or 1
    if mebibytes := number("MEM_PER_NODE") or number("MEM_PER_CPU") * cpus:  # 0 means all
        yield mebibytes << 20


def _ulimits() -> Iterator[int]:
    """These count address space, of which the libraries have reserved some already."""
    if sys.platform != "linux":
        return
    import resource

    for limit, field in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
        if (soft := resource.getrlimit(limit)[0]) != resource.RLIM_INFINITY:
            import psutil

            yield max(0, soft - getattr(psutil.Process().memory_info(), field))
