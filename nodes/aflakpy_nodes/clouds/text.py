"""XYZ files and other text tables of points, as named columns."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import AflakError, parse_table, read_text


def text_columns(path: Path) -> dict[str, NDArray[Any]]:
    text = read_text(path)
    try:  # fifty times as fast, for the usual bare numbers
        found = list(np.loadtxt(io.StringIO(text), ndmin=2).T)
    except ValueError:
        table = parse_table(text)
        names = {name.lower().lstrip("/"): name for name in table.columns}
        if {"x", "y", "z"} <= names.keys():
            return {
                key: table.numbers(name) if key in ("x", "y", "z") else table.columns[name]
                for key, name in names.items()
            }
        found = [table.numbers(name) for name in list(table.columns)[:3]]
    if len(found) < 3:
        raise AflakError("it does not have three columns of numbers")
    return dict(zip("xyz", found, strict=False))
