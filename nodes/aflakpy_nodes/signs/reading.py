"""Recordings from OpenPose, NumPy and tables, and their annotation."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from aflakpy import (
    AflakError,
    InputFile,
    Range,
    Seed,
    Table,
    class_labels,
    load_sample,
    node,
    open_npz,
    reader,
    reading,
    warn,
)
from aflakpy_nodes.signs.openpose import Order, read_openpose
from aflakpy_nodes.signs.recordings import SIMULATED, Recording, Recordings, without_gaps


@reader(".npz", default=True)
@node("signs.read", version=2, title="Read recordings")
def read(file: InputFile, *, order: Order = "auto") -> Recordings:
    """Open a folder of OpenPose's JSON files, or an NPZ file of isolated words.

    The NPZ file has "frames", in which recording i runs from "offsets"[i] to the next. It may have
    "labels", "class_names" that these index, and other arrays with a value for each recording.

    Parameters
    ----------
    file
        The folder or the file. OpenPose's files are grouped by their folder and by what comes
        before their number, as in video_000000000000_keypoints.json or cam01.0000.json.
    order
        Which of the body's points follow the nose: the neck (BODY_25, COCO and MPI), or the eyes
        (BODY_25B, HALPE_26 and COCO's own 17). By default their count and positions decide.

    Returns
    -------
    result
        The recordings. Of OpenPose's, the neck, arms and hands of one person: the one who is the
        most certain over the whole video.
    """
    if file.sample:
        return load_sample(file.sample, Recordings)
    path = file.path
    with reading(path, "recordings"):
        if path.suffix.lower() == ".json" and path.is_file():
            raise AflakError("it is one frame at most. Choose the folder that holds them all")
        recordings, notes = read_openpose(path, order) if path.is_dir() else _npz(path)
    for note in notes:
        warn(f"{path.name} {note}")
    return recordings


def _npz(path: Path) -> tuple[Recordings, list[str]]:
    with open_npz(path) as archive:
        arrays = dict(archive)
    if not {"frames", "offsets"} <= arrays.keys():
        raise AflakError('it has no "frames" and "offsets"')
    frames, offsets = arrays.pop("frames"), arrays.pop("offsets")
    if frames.ndim != 2 or frames.dtype.kind not in "biuf":
        raise AflakError(f'"frames" is not a table of numbers, but {frames.dtype} {frames.shape}')
    if offsets.ndim != 1 or len(offsets) < 2 or offsets.dtype.kind not in "iuf" or any(offsets % 1):
        raise AflakError('"offsets" must be whole numbers, one more than there are recordings')
    offsets = offsets.astype(np.int64)
    if (np.diff(offsets) <= 0).any() or offsets[0] < 0 or offsets[-1] > len(frames):
        raise AflakError('"offsets" must rise, within the rows of "frames"')
    items = [
        Recording(str(n), without_gaps(frames[start:stop]))
        for n, (start, stop) in enumerate(pairwise(offsets))
    ]
    if "labels" in arrays:
        words = class_labels(arrays, len(items), "recordings")
        items = [
            replace(item, words=(word,), spans=np.array([[0, len(item.frames)]]))
            for item, word in zip(items, words, strict=True)
        ]
    arrays = {name: arrays[name] for name in arrays if name not in ("labels", "class_names")}
    about = {name: values for name, values in arrays.items() if values.shape == (len(items),)}
    notes = []
    if unused := len(frames) - (offsets[-1] - offsets[0]):
        notes.append(f'has {unused:,} rows of "frames" outside its "offsets", which are left out.')
    if others := [name for name in arrays if name not in about]:
        notes.append(f"has {', '.join(others)}, left out for not having a value to a recording.")
    columns = tuple(f"column {n}" for n in range(frames.shape[1]))
    return Recordings(tuple(items), columns, Table(about)), notes


@node("signs.from_table", version=2, title="Recordings from a table")
def from_table(table: Table, *, recording: str = "video", frame: str = "frame") -> Recordings:
    """Make recordings of a table with a row for each frame.

    Parameters
    ----------
    table
        Its other columns of numbers are the features, but for one such as "id". A point is two,
        such as left-x and left-y.
    recording, frame
        The columns that say which recording a row is of, and where in it.

    Returns
    -------
    result
        The recordings. Blanks are interpolated.
    """
    keys, times = table.column(recording), table.matrix([frame])[:, 0]
    columns = tuple(table.feature_names(table.name_of(recording), table.name_of(frame)))
    values = np.array([table.numbers(name) for name in columns]).reshape(-1, len(keys)).T
    order = np.lexsort((times, keys))
    names, firsts = np.unique(keys[order], return_index=True)
    items = (
        Recording(str(name), without_gaps(values[rows]))
        for name, rows in zip(names, np.split(order, firsts[1:]), strict=False)
    )
    marks = {SIMULATED: np.full(len(names), "yes")} if _is_simulated(table) else {}
    return Recordings(tuple(items), columns, Table(marks))


def _is_simulated(table: Table) -> bool:
    return SIMULATED in table.columns and "yes" in table.columns[SIMULATED].astype(str)


def _refuse_mixture(recordings: Recordings, words: Table) -> None:
    if (is_sample := _is_simulated(words)) != _is_simulated(recordings.about):
        simulated, real = ("words", "recordings") if is_sample else ("recordings", "words")
        raise AflakError(
            f"The {simulated} are the sample's simulated ones, but the {real} are not. Give your "
            'own tables for all of "points", "training" and "test".'
        )


@node("signs.annotate", version=1, title="Annotate recordings")
def annotate(recordings: Recordings, words: Table, *, recording: str = "video") -> Recordings:
    """Say which words are signed in which recordings. Those that are not named are left out.

    Parameters
    ----------
    recordings
        The recordings.
    words
        A row for each "word", in order. Where they are known, "startframe" and "endframe" give its
        first and last frame, counted from 0.
    recording
        The column that names the recording.

    Returns
    -------
    result
        The annotated recordings.
    """
    _refuse_mixture(recordings, words)
    numbers, rows = {item.name: n for n, item in enumerate(recordings.items)}, defaultdict(list)
    for row, name in enumerate(words.column(recording).astype(str)):
        if name not in numbers:
            raise AflakError(
                f'Row {row + 1} of the words names the recording "{name}", but there is none.'
            )
        rows[numbers[name]].append(row)
    spans: Any = np.full((len(words), 2), np.nan)
    if "startframe" in map(str.casefold, words.columns):
        spans = np.column_stack([words.numbers("startframe"), words.numbers("endframe") + 1])
    items, labels = [], words.column("word").astype(str)
    for number, own in rows.items():
        item, known = recordings.items[number], spans[own]
        if ((known[:, 0] < 0) | (known[:, 0] >= np.minimum(known[:, 1], len(item.frames)))).any():
            raise AflakError(
                f'A word of "{item.name}" is empty or outside its {len(item.frames)} frames.'
            )
        bounds = (
            np.minimum(known, len(item.frames)).astype(np.intp)
            if np.isfinite(known).all()
            else None
        )
        items.append(replace(item, words=tuple(labels[own].tolist()), spans=bounds))
    return Recordings(
        tuple(items), recordings.columns, recordings.about.take(np.array(list(rows), int))
    )


@node("signs.select", version=1, title="Select recordings")
def select(
    recordings: Recordings, *, field: str = "day", low: float = -np.inf, high: float = np.inf
) -> Recordings:
    """Keep the recordings whose value of some field lies in a range.

    Parameters
    ----------
    recordings
        The recordings.
    field
        One of the NPZ file's other arrays.
    low, high
        The limits, which are included.

    Returns
    -------
    result
        Those recordings.
    """
    values = recordings.about.numbers(field)
    rows = np.flatnonzero((values >= low) & (values <= high))
    return Recordings(
        tuple(recordings.items[n] for n in rows), recordings.columns, recordings.about.take(rows)
    )


@node("signs.join", version=1, title="Join into sentences")
def join(
    recordings: Recordings,
    *,
    words: Annotated[int, Range(1, 100)] = 4,
    seed: Seed = 0,
) -> Recordings:
    """Shuffle annotated recordings and put them end to end, to try continuous recognition.

    Parameters
    ----------
    recordings
        With their word boundaries.
    words
        How many go into each.
    seed
        For the order.

    Returns
    -------
    result
        The longer recordings.
    """
    order, items = np.random.default_rng(seed).permutation(len(recordings)), []
    for start in range(0, len(order), words):
        names, parts = zip(
            *(
                segment
                for n in order[start : start + words]
                for segment in recordings.items[n].segments()
            ),
            strict=True,
        )
        edges, is_word = np.cumsum([0, *map(len, parts)]), np.array(names) != ""
        spans = np.column_stack([edges[:-1], edges[1:]])[is_word]
        items.append(
            Recording(
                f"joined {start // words}", np.concatenate(parts), tuple(filter(None, names)), spans
            )
        )
    return Recordings(tuple(items), recordings.columns, Table({}))
