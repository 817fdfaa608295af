"""The sample graphs and macros that come with aflakpy."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from aflakpy.formats.document import GRAPH_SUFFIX, MACRO_SUFFIX

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package. In a checkout they lie beside it.
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


class SampleIndex(NamedTuple):
    fields: dict[str, list[str]]  # the samples of each, in the order to show them
    own_files: dict[str, list[str]]  # the parameters that take a user's files, if not the first


@cache
def sample_index() -> SampleIndex:
    return SampleIndex(**tomllib.loads((ROOT / "sample_graphs" / "index.toml").read_text("utf-8")))


def sample_picture(name: str) -> Path:
    return ROOT / "sample_graphs" / "pictures" / f"{name}.webp"


def sample_graphs() -> dict[str, Path]:
    return {path.stem: path for path in sorted((ROOT / "sample_graphs").glob(f"*{GRAPH_SUFFIX}"))}


def built_in_macros() -> dict[str, Path]:
    return {path.stem: path for path in sorted((ROOT / "macros").glob(f"*{MACRO_SUFFIX}"))}
