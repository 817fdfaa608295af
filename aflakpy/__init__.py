"""A node-graph environment for scientific analysis.

`load` opens a graph to run it. The other names are what a pack needs to declare nodes.
Each is imported when first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from aflakpy._public import *  # noqa: F403


def __getattr__(name: str) -> object:
    if name == "__all__" or not name.startswith("_"):
        public = import_module("aflakpy._public")
        if name == "__all__" or name in public.__all__:
            return getattr(public, name)
    raise AttributeError(f"module 'aflakpy' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*import_module("aflakpy._public").__all__, "__version__"]
