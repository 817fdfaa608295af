"""`aflakpy.save`: writes what a program holds, with its provenance."""

import os
from pathlib import Path

from aflakpy.data.array import Array
from aflakpy.data.table import Table
from aflakpy.disk.atomic import Writer, write_files
from aflakpy.engine.engine import output_address
from aflakpy.graph.model import OUTPUT_PORT, Graph, Link, Node, Output, Value
from aflakpy.packs.ports import RESULT
from aflakpy.provenance.record import Product
from aflakpy.run.analysis import Analysis, Results
from aflakpy.run.displays import bound_display
from aflakpy.run.export.folder import export, protect_inputs
from aflakpy.run.export.records import Records
from aflakpy.run.export.writers import (
    all_formats_of,
    data_files,
    foreign_files,
    is_plain,
    picture_files,
    suffix_of,
    written_suffix,
)
from aflakpy.run.origins import Made, is_changed, made_of
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError
from aflakpy.types.registry import kind_of, type_for

_PICTURES = (".png", ".pdf")


def save(result: object, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a result with its provenance, in the format that the suffix names.

    Given all the results of a run or of a node, it writes them into the folder `path`. What exists
    is replaced only with `overwrite`, and an input that the provenance names never is.
    """
    path = Path(path).expanduser()
    if isinstance(result, Results):
        _save_all(result, path, overwrite)
        return
    if hasattr(result, "_asdict") and (not path.suffix or path.is_dir()):
        outputs = {name: value for name, value in result._asdict().items() if value is not None}
        parts = {path / f"{name}{suffix_of(value)}": value for name, value in outputs.items()}
        path.mkdir(parents=True, exist_ok=True)
    else:
        parts = {path: result}
    files = {f: w for where, value in parts.items() for f, w in _recorded(value, where).items()}
    if not overwrite and (existing := [each for each in files if each.exists()]):
        raise AflakError(f"{existing[0]} exists. Pass overwrite=True to replace it.")
    write_files(files)


def _recorded(result: object, path: Path) -> dict[Path, Writer]:
    made = made_of(result)
    if made is None or is_changed(result):
        why = "has been changed since it was made" if made else "is not known to come from a node"
        result, made = _taken_as_given(result, path.suffix.lower() in (".ecsv", ".csv"))
        warn(f"This {kind_of(result)} {why}, so {path.name} records it as data in memory.")
    files = _files(result, made, path)
    protect_inputs(files, made.run.snapshot.identities)
    return files


def _save_all(results: Results, folder: Path, overwrite: bool) -> None:
    if folder.suffix and not folder.is_dir():
        raise AflakError(
            f"{folder} looks like a file, but all the results of a run go in a folder. "
            f'For one of them, save results["{next(iter(results), "")}"].'
        )
    for name, value in results.items():
        if is_changed(value):
            raise AflakError(f'"{name}" was changed after its run. Save it by itself.')
    try:
        export(results, folder, png=False, overwrite=overwrite)
    except AflakError as error:
        message = str(error).replace("--overwrite", "overwrite=True")
        raise AflakError(message.replace("another -o", "another folder")) from None


def _files(value: object, made: Made, path: Path) -> dict[Path, Writer]:
    records, product = Records(made.run), Product(made.address, value)
    suffix = written_suffix(path)
    if suffix == suffix_of(value):
        return data_files(path, records, {made.name: product})
    if suffix in all_formats_of(value):
        return foreign_files(path, records, made.name, product)
    if suffix in _PICTURES and not is_plain(value):
        display = bound_display(made.run.graph, made.address.path[0])
        return picture_files(path, records, made.name, product, display, {})
    suffixes = [suffix_of(value), *all_formats_of(value), *(() if is_plain(value) else _PICTURES)]
    raise AflakError(
        f"Cannot write {path}: for this {kind_of(value)}, end the name in {', '.join(suffixes)}."
    )


def _taken_as_given(value: object, as_table: bool) -> tuple[object, Made]:
    """Pass a value through a graph of no steps, which is all that can be said of it."""
    if not (is_plain(value) or isinstance(value, Array | Table)):
        adopted = (
            type_for(cls).adopt(value) for cls in ((Table, Array) if as_table else (Array, Table))
        )
        value = next((each for each in adopted if each is not None), value)
    nodes: dict[str, Node] = {
        "data": Value("any", name="data"),
        RESULT: Output(RESULT, {OUTPUT_PORT: Link("data", RESULT)}),
    }
    results = Analysis(Graph(nodes)).compute((), {"data": value})
    return value, Made(results.run, output_address(RESULT), RESULT)
