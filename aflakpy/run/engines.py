"""An engine with the memory and the disk cache that the user has configured."""

from aflakpy.disk.settings import Settings, cache_folder
from aflakpy.engine.engine import Engine
from aflakpy.packs.registry import Registry
from aflakpy.run.disk_cache import DiskCache
from aflakpy.runtime.budget import default_budget, parse_size
from aflakpy.runtime.context import CORES

DEFAULT_CACHE = "5 GiB"


def new_engine(registry: Registry, budget: int | str | None, threads: int = CORES) -> Engine:
    return Engine(registry, budget=budget_in_bytes(budget), threads=threads, disk=users_cache())


def budget_in_bytes(chosen: int | str | None) -> int:
    budget = Settings.load().memory or default_budget() if chosen is None else chosen
    return parse_size(budget) if isinstance(budget, str) else budget


def users_cache() -> DiskCache:
    return DiskCache(cache_folder() / "results", parse_size(Settings.load().cache or DEFAULT_CACHE))
