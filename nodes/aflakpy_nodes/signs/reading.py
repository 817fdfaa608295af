"""Recordings from OpenPose, NumPy and tables, and their annotation."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from aflakpy import (
    AflakError,
    Floats,
    InputFile,
    Range,
    Seed,
    Table,
    load_sample,
    node,
    open_npz,
    progress,
    reader,
    reading,
)
from aflakpy_nodes.signs.recordings import Recording, Recordings, without_gaps

# OpenPose's keys, with the stream's name and the points taken. Of the body, neck and arms.
PARTS = {
    "pose_keypoints_2d": ("body", range(1, 8)),
    "hand_left_keypoints_2d": ("left hand", range(21)),
    "hand_right_keypoints_2d": ("right hand", range(21)),
}
_FRAME_FILE = re.compile(r"(.*?)_?(\d+)_keypoints\.json", re.IGNORECASE)


@reader(".npz", default=True)
@node("signs.read", version=1, title="Read recordings")
def read(file: InputFile) -> Recordings:
    """Open a folder of OpenPose's JSON files, or an NPZ file of isolated words.

    The NPZ file has "frames", in which recording i runs from "offsets"[i] to the next. It may have
    "labels", "class_names" that these index, and other arrays with a value for each recording.

    Parameters
    ----------
    file
        The folder or the file. OpenPose's files are grouped by their folder and their prefix.

    Returns
    -------
    result
        The recordings. Of OpenPose's, the neck, arms and hands of the most certain person.
    """
    if file.sample:
        return load_sample(file.sample, Recordings)
    with reading(file.path, "recordings"):
        return _openpose(file.path) if file.path.is_dir() else _npz(file.path)


def _openpose(folder: Path) -> Recordings:
    videos = defaultdict(list)
    for path in folder.rglob("*"):
        if match := _FRAME_FILE.fullmatch(path.name):
            name = (path.parent.relative_to(folder) / match[1]).as_posix()
            videos[
                name if path.parent.name != match[1] else name.rpartition("/")[0] or name
            ].append((int(match[2]), path))
    if not videos:
        raise AflakError("it holds no files named like video_000000000000_keypoints.json")
    items: list[Recording] = []
    for name, files in sorted(videos.items()):
        progress(len(items), len(videos))
        items.append(
            Recording(name, without_gaps(np.array([_frame(path) for _, path in sorted(files)])))
        )
    columns = (
        f"{stream}/{n}_{axis}" for stream, points in PARTS.values() for n in points for axis in "xy"
    )
    return Recordings(tuple(items), tuple(columns), Table({}))


def _frame(path: Path) -> Floats:
    with reading(path, "OpenPose's JSON"):
        people = json.loads(path.read_bytes())["people"]
        person: Any = max(
            people, key=lambda p: sum(p.get("pose_keypoints_2d", ())[2::3]), default={}
        )
        parts = []
        for key, (_, points) in PARTS.items():
            found = np.reshape(person.get(key) or np.zeros(3 * points.stop), (-1, 3))[list(points)]
            parts.append(np.where(found[:, 2:] > 0, found[:, :2], np.nan))
    return np.concatenate(parts).ravel()


def _npz(path: Path) -> Recordings:
    with open_npz(path) as archive:
        arrays = dict(archive)
    if not {"frames", "offsets"} <= arrays.keys():
        raise AflakError('it has no "frames" and "offsets"')
    frames, offsets, names = (
        arrays.pop("frames"),
        arrays.pop("offsets"),
        arrays.pop("class_names", None),
    )
    if (
        frames.ndim != 2
        or (np.diff(offsets) <= 0).any()
        or offsets[0] < 0
        or offsets[-1] > len(frames)
    ):
        raise AflakError('"offsets" must rise, within the rows of "frames"')
    labels = arrays.pop("labels", None)
    items = [
        Recording(str(n), without_gaps(frames[offsets[n] : offsets[n + 1]]))
        for n in range(len(offsets) - 1)
    ]
    if labels is not None:
        words = (labels if names is None else names[labels]).astype(str).tolist()
        items = [
            replace(i, words=(word,), spans=np.array([[0, len(i.frames)]]))
            for i, word in zip(items, words, strict=True)
        ]
    about = Table(
        {name: values for name, values in arrays.items() if values.shape == (len(items),)}
    )
    return Recordings(tuple(items), tuple(f"column {n}" for n in range(frames.shape[1])), about)


@node("signs.from_table", version=1, title="Recordings from a table")
def from_table(table: Table, *, recording: str = "video", frame: str = "frame") -> Recordings:
    """Make recordings of a table with a row for each frame.

    Parameters
    ----------
    table
        Its other columns of numbers are the features. A point is two, such as left-x and left-y.
    recording, frame
        The columns that say which recording a row is of, and where in it.

    Returns
    -------
    result
        The recordings. Blanks are interpolated.
    """
    keys, times = table.column(recording), table.matrix([frame])[:, 0]
    columns = tuple(
        n
        for n in table.columns
        if n.casefold() not in (recording.casefold(), frame.casefold())
        and table.columns[n].dtype.kind in "fiu"
    )
    values, order = (
        np.array([table.numbers(name) for name in columns]).reshape(-1, len(keys)).T,
        np.lexsort((times, keys)),
    )
    names, firsts = np.unique(keys[order], return_index=True)
    items = (
        Recording(str(name), without_gaps(values[rows]))
        for name, rows in zip(names, np.split(order, firsts[1:]), strict=False)
    )
    return Recordings(tuple(items), columns, Table({}))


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
    numbers, rows = {item.name: n for n, item in enumerate(recordings.items)}, defaultdict(list)
    for row, name in enumerate(words.column(recording).astype(str)):
        if name not in numbers:
            raise AflakError(f'Row {row + 1} names the recording "{name}", but there is none.')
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
