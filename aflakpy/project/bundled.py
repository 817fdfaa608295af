"""The sample graphs and macros that come with aflakpy."""

import os
from pathlib import Path

from aflakpy.formats.document import GRAPH_SUFFIX, MACRO_SUFFIX
from aflakpy.values.errors import AflakError, suggest

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package. In a checkout they lie beside it.
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


def sample_graphs() -> dict[str, Path]:
    return {path.stem: path for path in sorted((ROOT / "sample_graphs").glob(f"*{GRAPH_SUFFIX}"))}


def built_in_macros() -> dict[str, Path]:
    return {path.stem: path for path in sorted((ROOT / "macros").glob(f"*{MACRO_SUFFIX}"))}


def locate_graph(name: str | os.PathLike[str]) -> Path:
    """Return the file that a path, or the name of a sample graph, stands for."""
    path, samples = Path(name), sample_graphs()
    bare = os.fspath(name).removesuffix(GRAPH_SUFFIX)
    if not path.is_file() and bare in samples:
        return samples[bare]
    if not path.exists() and not path.suffix and path.name == bare:
        raise AflakError(f'"{bare}" is neither a file nor a sample graph. {suggest(bare, samples)}')
    return path
