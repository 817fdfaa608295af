"""Lists for "For each": its results, and the two kinds that are typed in."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

from aflakpy.network.addresses import without_secrets
from aflakpy.runtime.errors import AflakError
from aflakpy.types.inputs import InputFile
from aflakpy.types.registry import is_scalar, kind_of, to_text, type_of

MAX_ITEMS = 100_000

_NUMBER = r"[-+]?(?:\d+(?:\.(?!\.)\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
_VALUE = rf"{_NUMBER}(?::{_NUMBER}(?!\s*\.\.))?"  # a number, or a band
_UNIT = rf"""(?:\s+{_NUMBER}\s)?\s*(?:[^\W\d]|["'°%]).*"""
_RUN = re.compile(rf"({_VALUE})(?:\s*\.\.\s*({_NUMBER})(?:\s+by\s+({_NUMBER}))?)?({_UNIT})?")
_PART = re.compile(r"(?:\([^()]*\)|[^,])+")  # a region has commas of its own
_WILDCARD = re.compile(r"[*?\[]")
_HIDDEN_ON_WINDOWS = re.compile(r"~\$.*|thumbs\.db|desktop\.ini", re.IGNORECASE)  # ~$ is a lock
_SUFFIX = re.compile(r"(?<=\.)\d?[A-Za-z][\w-]*$", re.ASCII)


class Items(list[Any]):
    """A list that knows what each item was made from. An item that failed is None.

    `sources` has columns by name, with a number or a text for each item, or whole tables.
    """

    def __init__(
        self,
        values: Iterable[object] = (),
        labels: Sequence[str] = (),
        sources: Mapping[str, Any] = {},
        name: str = "",
        errors: Sequence[str] = (),
        warnings: Sequence[str] = (),
    ) -> None:
        super().__init__(values)
        self.name, self.sources = name, dict(sources)
        self.labels = list(labels) or [f"item {number + 1}" for number in range(len(self))]
        self.errors, self.warnings = (list(each) or [""] * len(self) for each in (errors, warnings))
        columns = self.labels, self.errors, self.warnings, *self.sources.values()
        if any(len(column) != len(self) for column in columns):
            raise ValueError("a list and what is said of its items differ in length")

    @classmethod
    def of(cls, value: object) -> "Items":
        """Return the items of a list, or of anything else that For each can go through."""
        if isinstance(value, Items):
            return value
        if not isinstance(value, list):
            if (divided := type_of(value).items(value)) is None:
                raise AflakError(f"For each cannot go through a {kind_of(value)}.")
            return cls.of(divided)
        if value and all(isinstance(item, InputFile) for item in value):
            return cls(value, names := _distinct_names(value), {"": names})
        if value and all(map(is_scalar, value)):
            return cls(value, [to_text(item)[:80] for item in value], {"": list(value)})
        return cls(value)

    def holding(self, values: Iterable[object]) -> "Items":
        return Items(values, self.labels, self.sources, self.name, self.errors, self.warnings)


@dataclass(frozen=True)
class Files:
    """`cubes/*.fits`, `**/*.fits` at any depth, or a folder. Several are parted by `|`."""

    patterns: tuple[InputFile, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(tuple(InputFile.parse(part.strip()) for part in text.split("|")))

    def __str__(self) -> str:
        return " | ".join(map(str, self.patterns))

    def changed(self, change: Callable[[InputFile], InputFile]) -> Self:
        return type(self)(
            tuple(each if each.sample or each.in_memory else change(each) for each in self.patterns)
        )

    def matched(self) -> Self:
        """Return the files that there are now, those of each pattern in order of name."""
        found = (file for pattern in self.patterns for file in _matches(pattern))
        return type(self)(tuple(dict.fromkeys(found)))

    def for_each(self) -> list[InputFile]:
        return list(self.patterns)


@dataclass(frozen=True)
class Sweep:
    """`1, 2, 5`, `0..10`, `0..1 by 0.25 arcsec` or `H-alpha, H-beta`. A range includes its end."""

    text: str

    @classmethod
    def parse(cls, text: str) -> Self:
        sweep = cls(text.strip())
        if not sweep.for_each():
            raise AflakError("expected values parted by commas, such as 1, 2, 5 or 0..10 by 2")
        return sweep

    def __str__(self) -> str:
        return self.text

    def for_each(self) -> list[str]:
        """Return each as text. The unit of the last number is that of any that have none."""
        parts = between_commas(self.text)
        runs, texts = [_RUN.fullmatch(part) for part in parts], list[str]()
        last_unit = (runs[-1][4] or "") if runs and runs[-1] and all(runs) else ""
        for part, run in zip(parts, runs, strict=True):
            numbers = _numbers(run, MAX_ITEMS - len(texts)) if run else []
            texts += [each + (run[4] or last_unit) for each in numbers] if run else [part]
        return texts


def _numbers(run: re.Match[str], most: int) -> list[str]:
    if run[2] is None:
        return [run[1]]
    first, last = Decimal(run[1]), Decimal(run[2])  # in which ten steps of 0.1 make 1
    step = abs(Decimal(run[3] or 1)).copy_sign(last - first)
    if not step or (last - first) / step >= most:
        raise AflakError(f'"{run[0][:80]}" makes more than {MAX_ITEMS:,} values')
    return [f"{first + number * step:f}" for number in range(int((last - first) / step) + 1)]


def _matches(pattern: InputFile) -> list[InputFile]:
    """What exists is taken as it is named, whatever signs are in its name."""
    if pattern.is_address and "*" in pattern.location.partition("?")[0]:
        raise AflakError("An address cannot have wildcards. Give each address, parted by |.")
    if pattern.in_memory or not pattern.is_path:
        return [pattern]
    path = pattern.path
    paths = matching_paths(path / "*" if is_folder_of_files(path) else path)
    if paths is None:
        return [pattern]
    return [InputFile(str(each)) for each in paths if each.suffix or not each.is_dir()]


def is_folder_of_files(path: Path) -> bool:
    """A folder with a suffix, such as a CASA image, is one item. `Run 3.1` has none."""
    return path.is_dir() and not _SUFFIX.search(path.name)


def matching_paths(pattern: Path) -> list[Path] | None:
    """Return what is not hidden and matches, in order of name, or None if it is no pattern.

    The folders that exist are taken as they are named, and a suffix matches in any case.
    """
    folder = next((each for each in (pattern, *pattern.parents) if os.path.lexists(each)), Path())
    if not _WILDCARD.search(rest := str(pattern.relative_to(folder))):
        return None
    rest = _SUFFIX.sub(lambda end: "".join(f"[{c}{c.swapcase()}]" for c in end[0]), rest)
    names = glob.glob(rest, root_dir=folder, recursive=True)  # noqa: PTH207 (no dot files)
    paths = (folder / name for name in sorted(names))
    return [path for path in paths if not _HIDDEN_ON_WINDOWS.fullmatch(path.name)]


def _distinct_names(files: Sequence[InputFile]) -> list[str]:
    """Return the files' names, with as many of their folders as it takes to tell them apart."""
    parts = [file.path.parts for file in files]
    if len({each[-1] for each in parts}) < len(set(parts)):  # a download's folder tells nothing
        parts = [
            tuple(without_secrets(file.location).split("/")) if file.is_address else file.path.parts
            for file in files
        ]
    depths = range(1, max(map(len, parts)) + 1)
    depth = next(n for n in depths if len({each[-n:] for each in parts}) == len(set(parts)))
    return ["/".join(each[-depth:]).encode(errors="replace").decode() for each in parts]


def between_commas(text: str) -> list[str]:
    return [part.strip() for part in _PART.findall(text) if part.strip()]
