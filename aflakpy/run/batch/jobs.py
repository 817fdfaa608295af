"""Turns globs, sweeps and a table into the list of runs."""

import hashlib
import itertools
import math
import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from aflakpy.formats.delimited import parse_rows, plain_number, read_text
from aflakpy.graph.model import Graph, Transform
from aflakpy.network.addresses import is_address
from aflakpy.network.permission import take_their_word
from aflakpy.packs.calls import reader_for_name
from aflakpy.packs.registry import Registry
from aflakpy.run.batch.folders import is_in_a_run
from aflakpy.run.parameters import takes_a_file, with_parameters
from aflakpy.runtime.context import Context
from aflakpy.runtime.errors import AflakError, UsageError, suggest
from aflakpy.types.inputs import InputFile
from aflakpy.types.lists import between_commas, is_folder_of_files, matching_paths

MAX_RUNS = 1_000_000

Assignments = dict[str, str]

_MOST_NAMED = 8
_NUMERIC_KINDS = ("int", "float", "Quantity", "Band")


class Job(NamedTuple):
    folder: str
    varied: Assignments  # as text, with files by their absolute paths
    remarks: Mapping[str, str] = {}  # a table's other columns, for the summary


class Choices:
    """Collects what varies. The runs are every combination, the last added changing fastest."""

    def __init__(self, graph: Graph, registry: Registry, folder: Path) -> None:
        self._graph, self._registry, self._folder = graph, registry, folder.absolute()
        self._kinds = {node.name: node.kind for node in graph.parameters.values()}
        self._files = {name for name, kind in self._kinds.items() if takes_a_file(kind)}
        self._axes: list[list[Assignments]] = []
        self._varied: set[str] = set()
        self.unused: list[str] = []  # the columns of a table that are not parameters
        self.notes: list[str] = []  # what was left out of a table or a folder

    def checked(self, settings: Mapping[str, str], start: Path = Path()) -> Assignments:
        """Refuse a bad value now, and make paths mean the same wherever a worker runs."""
        with_parameters(self._graph, settings, self._registry)
        return {
            name: _absolute(text, start) if self._is_file(name, text) else text
            for name, text in settings.items()
        }

    def _is_file(self, name: str, text: str) -> bool:
        """What can be typed in, as a region can, may be the name of a file too."""
        return name in self._files or bool(reader_for_name(self._kinds[name], text, self._registry))

    def add_files(self, name: str, pattern: str) -> None:
        if is_address(pattern):
            raise UsageError(
                "--each matches files on a disk. List addresses with --sweep or --table."
            )
        path = Path(os.path.expanduser(pattern)).absolute()  # noqa: PTH111 (never raises)
        if is_folder_of_files(path):
            found = self._readable_in(path, name) or [path]
        else:
            found = [path] if path.exists() else matching_paths(path) or []
        files = [str(file) for file in found if not is_in_a_run(file, self._folder)]
        if not files:
            raise UsageError(f'No file matches "{pattern}".')
        if name in self._kinds and not self._is_file(name, files[0]):
            raise UsageError(f'"{name}" does not take a file. To vary it, use --sweep.')
        self.checked({name: files[0]})
        self._add([{name: file} for file in files])

    def _readable_in(self, folder: Path, name: str) -> list[Path]:
        """Return the files that a parameter is likely to take, and note the others."""
        kinds = {self._kinds.get(name)}
        for id in (id for id, node in self._graph.parameters.items() if node.name == name):
            nodes = (self._graph.nodes[each] for each, _ in self._graph.consumers.get(id, ()))
            types = (self._registry.find(n.type) for n in nodes if isinstance(n, Transform))
            kinds |= {each.first_output.kind for each in types if each and each.reader}
        readers = list(self._registry.readers())
        suited = [each for each in readers if each[0].first_output.kind in kinds] or readers
        suffixes = tuple(suffix for _, reader in suited for suffix in reader.suffixes)
        is_taken = {
            p: p.name.lower().endswith(suffixes) for p in matching_paths(folder / "*") or ()
        }
        taken = [path for path in is_taken if is_taken[path]]
        if taken and (others := [path.name for path in is_taken if not is_taken[path]]):
            listed = ", ".join(others[:_MOST_NAMED]) + ", ..." * (len(others) > _MOST_NAMED)
            self.notes.append(f"Left out of {folder.name}, as of another kind: {listed}")
        return taken

    def add_sweep(self, name: str, values: str) -> None:
        texts = between_commas(values)
        if not texts:
            raise UsageError(f'The sweep of "{name}" has no values.')
        take_their_word(*texts)
        self._add([self.checked({name: text}) for text in texts])

    def add_table(self, path: Path) -> None:
        """Add a run for each row.

        An empty cell leaves its parameter as it is. Paths start from the table's folder.
        """
        text = read_text(path)
        try:
            with (context := Context()).active():
                (headings, *rows), delimiter = parse_rows(text)
            self.notes += [f"In {path}: {warning}" for warning in context.warnings]
            names = [self._parameter(heading) for heading in headings]
            self.unused = [name for name in names if name not in self._kinds]
            if len(set(names)) < len(names):
                raise AflakError("Two of its columns have the same name.")
            if self.unused == names:
                raise AflakError(f"None of its headings is a parameter. {suggest('', self._kinds)}")
            if not rows:
                raise AflakError("It has no rows below its headings.")
            self._add(
                [
                    self._row(n, dict(zip(names, row, strict=True)), delimiter, path)
                    for n, row in enumerate(rows, 1)
                ]
            )
        except AflakError as error:
            raise UsageError(f"Cannot use {path}. {error}") from None

    def jobs(self, settings: Mapping[str, str] = {}) -> list[Job]:
        """List the runs. `settings` hold for every run, and have been checked."""
        if not self._axes:
            raise UsageError("Say what to vary, with --each, --sweep or --table.")
        if (count := math.prod(map(len, self._axes))) > MAX_RUNS:
            raise UsageError(f"That would be {count:,} runs. The limit is {MAX_RUNS:,}.")
        merged = (
            {name: text for part in parts for name, text in part.items()}
            for parts in itertools.product(*self._axes)
        )
        files = {n: t for n, t in settings.items() if n in self._files and n not in self._varied}
        return [self._job(cells, files) for cells in merged]

    def _job(self, cells: Assignments, files: Assignments) -> Job:
        remarks = {name: cells.pop(name) for name in self.unused if name in cells}
        return Job(self._folder_for(files | cells), cells, remarks)

    def _add(self, axis: list[Assignments]) -> None:
        names = {name for settings in axis for name in settings}
        if repeated := names & self._varied:
            raise UsageError(f'"{min(repeated)}" is varied twice.')
        self._varied |= names
        self._axes.append(axis)

    def _parameter(self, heading: str) -> str:
        """Return the name that a heading stands for. A near miss is refused as a slip."""
        spellings = {_bare(name): name for name in self._kinds}
        if heading in self._kinds or _bare(heading) in spellings:
            return heading if heading in self._kinds else spellings[_bare(heading)]
        if near := get_close_matches(_bare(heading.partition("[")[0]), spellings, 1, 0.8):
            raise AflakError(
                f'Its column "{heading}" is not a parameter. Did you mean "{spellings[near[0]]}"?'
            )
        return heading or "unnamed"

    def _row(self, number: int, cells: Assignments, delimiter: str, path: Path) -> Assignments:
        settings = {name: text for name, text in cells.items() if text and name in self._kinds}
        for name, text in settings.items():
            if self._kinds[name] in _NUMERIC_KINDS:
                settings[name] = plain_number(text, delimiter != "," and "." not in text)
        try:
            return self.checked(settings, path.parent) | {name: cells[name] for name in self.unused}
        except AflakError as error:
            raise AflakError(f"In row {number} below the headings: {error}") from None

    def _folder_for(self, varied: Assignments) -> str:
        """The name depends on this run alone, so it holds when others come and go.

        It counts every input file that is given: another file's results are never out of date.
        """
        words, identity = [], []
        for name, text in sorted(varied.items()):
            is_file = name in self._files and InputFile(text).sample is None
            words.append(
                InputFile(text).path.name.removesuffix(".gz").rsplit(".", 1)[0]
                if is_file
                else f"{name}_{text}"
            )
            is_path = is_file and not is_address(text)
            identity.append((name, os.path.relpath(text, self._folder) if is_path else text))
        label = re.sub(r"[^\w.+-]+", "_", "_".join(words)).strip("._+-")[:50] or "run"
        return f"{label}-{hashlib.sha256(ascii(identity).encode()).hexdigest()[:10]}"


def _bare(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _absolute(text: str, start: Path) -> str:
    is_anchored = not InputFile(text).is_path or text.startswith("~")
    return InputFile.parse(text if is_anchored else str(start.absolute() / text)).location
