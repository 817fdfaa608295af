"""The sample graphs and macros that come with aflakpy."""

from pathlib import Path

from aflakpy.formats.document import GRAPH_SUFFIX, MACRO_SUFFIX

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package. In a checkout they lie beside it.
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


def sample_graphs() -> dict[str, Path]:
    return {path.stem: path for path in sorted((ROOT / "sample_graphs").glob(f"*{GRAPH_SUFFIX}"))}


def built_in_macros() -> dict[str, Path]:
    return {path.stem: path for path in sorted((ROOT / "macros").glob(f"*{MACRO_SUFFIX}"))}
