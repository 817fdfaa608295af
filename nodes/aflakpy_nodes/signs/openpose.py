"""Folders of OpenPose's JSON, with a file for each frame."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from aflakpy import AflakError, Floats, Table, progress, reading
from aflakpy_nodes.signs.people import follow
from aflakpy_nodes.signs.recordings import Recording, Recordings, without_gaps

Order = Literal["auto", "neck", "eyes"]

# The points taken, as BODY_25 numbers them. Of the body, the neck and the arms.
STREAMS = {"body": range(1, 8), "left hand": range(21), "right hand": range(21)}
COLUMNS = tuple(
    f"{name}/{n}_{axis}" for name, part in STREAMS.items() for n in part for axis in "xy"
)

_KEYS = (  # of each stream, the newest first
    ("pose_keypoints_2d", "pose_keypoints", "body_parts"),
    ("hand_left_keypoints_2d", "hand_left_keypoints"),
    ("hand_right_keypoints_2d", "hand_right_keypoints"),
)
_FRAME_FILE = re.compile(
    r"(?P<video>.*?)[-_. ]?(?P<frame>[0-9]+)(?:_keypoints(?P<view>_[0-9]+)?|_pose)?\.json", re.I
)
_FARTHEST = 1e100
_NECK_FIRST, _EYES_FIRST = (15, 18, 19, 25), (17, 26, 33, 133, 135, 136)  # counts of points
_ARMS_AFTER_EYES = [6, 8, 10, 5, 7, 9]  # the right shoulder, elbow and wrist, and then the left
_MEDIAPIPE, _MEDIAPIPE_ARMS = 33, [12, 14, 16, 11, 13, 15]
_HANDS_IN_BODY = {  # for models of the whole person
    133: [*range(91, 133)],
    135: [9, *range(25, 45), 10, *range(45, 65)],
    136: [*range(94, 136)],
}


class _Person(NamedTuple):
    """Rows of x, y and confidence, with NaN for a point that was not found."""

    body: Floats
    hands: Floats
    has_depth: bool = False


def read_openpose(folder: Path, order: Order) -> tuple[Recordings, list[str]]:
    """Return the recordings, and what to warn of, each to follow the folder's name."""
    videos, skipped = _videos(folder)
    items, notes = [], defaultdict(list)
    for done, (name, files) in enumerate(sorted(videos.items())):
        progress(done, len(videos))
        found = {number: _people(path) for number, path in sorted(files.items())}
        skipped += [files[number] for number, people in found.items() if people is None]
        if video := {number: people for number, people in found.items() if people is not None}:
            frames, own = _frames(name, video, order)
            items.append(Recording(name, without_gaps(frames)))
            for note in own:
                notes[note].append(name)
    if not items:
        raise AflakError(
            'it holds no files of "people" named like video_000000000000_keypoints.json or '
            "cam01.0000.json"
        )
    if not any(item.frames.any() for item in items):
        raise AflakError(f"no frame has a point in 2-D, under {' or '.join(_KEYS[0])}")
    warnings = [f"{note}: {_listed(names)}." for note, names in notes.items()]
    if skipped:
        names = [path.name for path in sorted(skipped)]
        warnings.append(f"has JSON files that are no numbered frames, left out: {_listed(names)}.")
    return Recordings(tuple(items), COLUMNS, Table({})), warnings


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if names[3:] else "")


def _videos(folder: Path) -> tuple[dict[str, dict[int, Path]], list[Path]]:
    """Return each video's files by number, and the JSON files that have none."""
    videos: dict[str, dict[int, Path]] = defaultdict(dict)
    others = []
    for path in folder.rglob("*.[jJ][sS][oO][nN]"):
        inner = path.relative_to(folder)
        if any(part.startswith(".") for part in inner.parts):
            continue
        if not (match := _FRAME_FILE.fullmatch(path.name)):
            others.append(path)
            continue
        is_repeated = inner.parent.name == match["video"]
        place = inner.parent if is_repeated else inner.parent / match["video"]
        name = (place.as_posix() if place.parts else folder.name) + (match["view"] or "")
        if (twin := videos[name].setdefault(int(match["frame"]), path)) != path:
            raise AflakError(f'{twin.name} and {path.name} are the same frame of "{name}"')
    return videos, others


def _people(path: Path) -> list[_Person] | None:
    """Return those of whom any point was found, or None for a file that is of something else."""
    with reading(path, "OpenPose's JSON"):
        try:
            content = json.loads(path.read_bytes())
        except json.JSONDecodeError as error:
            raise AflakError(
                f"line {error.lineno} is truncated, or is not JSON ({error.msg})"
            ) from None
        except (UnicodeDecodeError, RecursionError):
            raise AflakError("it is not JSON") from None
        people = _small(content).get("people") if isinstance(content, dict) else None
        if people is None and "_keypoints" not in path.name.lower():
            return None
        people = [people] if isinstance(people, dict) else people  # as data sets of one signer do
        if not isinstance(people, list) or not all(isinstance(each, dict) for each in people):
            raise AflakError('it has no list of "people"')
        found = [_person(_small(each)) for each in people]
    return [each for each in found if not np.isnan(np.vstack([each.body, each.hands])).all()]


def _person(fields: dict[str, Any]) -> _Person:
    body, *hands = (_points(fields, keys) for keys in _KEYS)
    if 0 < len(body) < 8 or any(len(hand) not in (0, 21) for hand in hands):
        counts = f"{len(body)}, {len(hands[0])} and {len(hands[1])}"
        raise AflakError(f"its body and hands have {counts} points, unlike any of OpenPose's")
    both = np.concatenate([hand if len(hand) else np.full((21, 3), np.nan) for hand in hands])
    return _Person(body, both, bool(fields.get("pose_keypoints_3d")))


def _small(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in fields.items()}


def _points(person: dict[str, Any], keys: tuple[str, ...]) -> Floats:
    """Return rows of x, y and confidence."""
    key = next((key for key in keys if person.get(key)), keys[0])
    try:
        values = np.array(person.get(key) or (), np.float64)
        if values.shape[1:] in ((), (3,)):
            points = values.reshape(-1, 3)
            is_found = (points[:, 2] > 0) & (np.abs(points) < _FARTHEST).all(axis=1)
            return np.where(is_found[:, np.newaxis], points, np.nan)
    except (ValueError, TypeError, OverflowError):
        pass
    raise AflakError(f'"{key}" is not a list of x, y and confidence')


def _one_person(name: str, frames: list[list[_Person]], notes: list[str]) -> tuple[Floats, Floats]:
    """Return the body and the hands, each as `[frame, point, xy]`."""
    everyone = [person for people in frames for person in people]
    if len(counts := {len(person.body) for person in everyone} - {0}) > 1:
        raise AflakError(
            f'the bodies of "{name}" differ in their counts of points: {sorted(counts)}'
        )
    count = max(counts, default=_NECK_FIRST[-1])
    nobody = np.full((count + 2 * 21, 3), np.nan)
    points = [
        [np.vstack([p.body if len(p.body) else nobody[:count], p.hands]) for p in people]
        for people in frames
    ]
    picks, has_rival = follow(points)
    if has_rival:
        notes.append("has videos of several people, of whom only the most certain is followed")
    if any(person.has_depth for person in everyone):
        notes.append("has videos with points in 3-D too, which are left out")
    chosen = np.array([nobody if n is None else p[n] for p, n in zip(points, picks, strict=True)])
    return chosen[:, :count, :2], chosen[:, count:, :2]


def _frames(name: str, video: dict[int, list[_Person]], order: Order) -> tuple[Floats, list[str]]:
    """Return `[frame, column]`, and what to warn of."""
    notes: list[str] = []
    bodies, hands = _one_person(name, list(video.values()), notes)
    count = bodies.shape[1]
    if order == "auto":
        order = "eyes" if count in _EYES_FIRST else "neck"
        if count == 25 and (_starts_with_a_face(bodies) or _has_neck_at_17(bodies)):
            order = "eyes"
            notes.append(
                'has points that lie as BODY_25B\'s do, and are read so. If not, set "order"'
            )
        elif count not in (*_NECK_FIRST, *_EYES_FIRST):
            notes.append(f'has {count} points, taken to start as BODY_25 does. If not, set "order"')
    if order == "eyes":
        if count <= max(_ARMS_AFTER_EYES):
            raise AflakError(f'"{name}" has only {count} points, so its eyes cannot come first')
        arms = bodies[:, _MEDIAPIPE_ARMS if count == _MEDIAPIPE else _ARMS_AFTER_EYES]
        body = np.concatenate([arms[:, ::3].mean(axis=1, keepdims=True), arms], axis=1)
    else:
        body = bodies[:, STREAMS["body"]]
    if count in _HANDS_IN_BODY:
        hands = np.where(np.isnan(hands), bodies[:, _HANDS_IN_BODY[count]], hands)
    for stream, points in zip(STREAMS, (body, *np.split(hands, 2, axis=1)), strict=True):
        if (is_lost := np.isnan(points).all(axis=(0, 2))).all():
            notes.append(f"has videos with no {stream}, whose columns are 0")
        elif is_lost.any():
            notes.append(f"has videos in which part of the {stream} is never found, and so is 0")
    frames = np.concatenate([body, hands], axis=1).reshape(len(video), -1)
    return _evenly(frames, np.array(list(video), object), notes), notes


def _starts_with_a_face(bodies: Floats) -> bool:
    """Tell whether the points after the nose lie as eyes and ears do.

    BODY_25B has eyes and ears where BODY_25 has the neck and an arm, and a neck at 17.
    """
    reach = np.nanmedian(np.linalg.norm(bodies - bodies[:, :1], axis=2), axis=0)
    eyes, ears, shoulders, elbows = (np.nanmax(reach[n : n + 2]) for n in (1, 3, 5, 7))
    return bool(eyes < 0.3 * shoulders and not ears > shoulders and not reach[17] > elbows)


def _has_neck_at_17(bodies: Floats) -> bool:
    """Tell whether point 17 lies between the shoulders, as BODY_25B's neck does.

    This holds from behind too, where there is no face to go by.
    """

    def off_centre(neck: int, *shoulders: int) -> float:
        left, right = bodies[:, shoulders].swapaxes(0, 1)
        offsets, widths = np.linalg.norm(
            [bodies[:, neck] - (left + right) / 2, left - right], axis=2
        )
        return float(np.nanmedian(offsets) / np.nanmedian(widths))

    return (of_25b := off_centre(17, 5, 6)) < 0.5 and not off_centre(1, 2, 5) < of_25b


def _evenly(frames: Floats, numbers: Any, notes: list[str]) -> Floats:
    """Leave room for missing files, unless so many are that the numbers are no video's."""
    places = (numbers - numbers[0]) // (np.gcd.reduce(numbers - numbers[0]) or 1)
    if places[-1] < len(frames):
        return frames
    if places[-1] >= 2 * len(frames):
        notes.append("has videos whose numbers jump, and whose frames are simply put in order")
        return frames
    notes.append("has videos with frames missing, which are interpolated")
    spread = np.full((places[-1] + 1, frames.shape[1]), np.nan)
    spread[places.astype(int)] = frames
    return spread
