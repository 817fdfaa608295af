"""From tracked points to features that do not depend on where the signer sits."""

import re
from typing import Annotated, Any, NamedTuple

import numpy as np

from aflakpy import AflakError, Floats, Range, migration, node, suggest
from aflakpy_nodes.signs.recordings import Recordings

_POINT = re.compile(r"(.+)[-_ .]x", re.IGNORECASE)
# OpenPose's skeleton: each point's parent.
_PARENTS = {f"body/{n}": f"body/{1 if n in (2, 5) else n - 1}" for n in range(2, 8)} | {
    f"{hand}/{n}": f"{hand}/{0 if n % 4 == 1 else n - 1}"
    for hand in ("left hand", "right hand")
    for n in range(1, 21)
}


class Standardised(NamedTuple):
    training: Recordings
    second: Recordings
    third: Recordings


@node("signs.keypoint_features", version=2)
def keypoint_features(
    recordings: Recordings,
    *,
    origin: str = "",
    bones: bool = True,
    derivatives: bool = True,
    accelerations: bool = True,
) -> Recordings:
    """Normalise the positions, and add the bones between them and their rates of change.

    OpenPose's body is taken from the neck and each hand from its wrist, in shoulder widths. Its
    hands get no derivatives, being too unsteady. Columns that are not points are kept as they are.

    Parameters
    ----------
    recordings
        The tracked points.
    origin
        For a table, the point that the others are measured from and joined to, such as "nose".
    bones
        Whether to add each bone's length and direction.
    derivatives
        Whether to add the change from frame to frame.
    accelerations
        Whether to add the change of that change too, a little smoothed. The paper does not.

    Returns
    -------
    result
        The features.
    """
    from scipy.ndimage import gaussian_filter1d

    place = {name.casefold(): number for number, name in enumerate(recordings.columns)}
    found = (
        match for name in place if (match := _POINT.fullmatch(name)) and f"{name[:-1]}y" in place
    )
    points = {match[1]: (place[match[0]], place[f"{match[0][:-1]}y"]) for match in found}
    if origin and origin.casefold() not in points:
        raise AflakError(f'There is no point "{origin}". {suggest(origin, points)}')
    described = [
        _features(item.frames, recordings.columns, points, origin.casefold(), bones)
        for item in recordings
    ]
    for columns in described if derivatives else ():
        steady = [name for name in columns if " hand/" not in name]
        changes = _changes(np.array([columns[name] for name in steady], ndmin=2))
        columns |= {f"{name} change": row for name, row in zip(steady, changes, strict=False)}
        if accelerations:
            second = gaussian_filter1d(_changes(changes), 1)
            columns |= {f"{n} acceleration": row for n, row in zip(steady, second, strict=False)}
    return recordings.with_frames(
        (np.column_stack(list(columns.values())) for columns in described), described[0]
    )


def _changes(rows: Floats) -> Floats:
    return np.asarray(np.gradient(rows, axis=1)) if rows.shape[1] > 1 else np.zeros(rows.shape)


def _features(
    frames: Floats,
    names: tuple[str, ...],
    points: dict[str, tuple[int, int]],
    origin: str,
    bones: bool,
) -> dict[str, Floats]:
    at = {name: frames[:, x] + 1j * frames[:, y] for name, (x, y) in points.items()}
    is_openpose, taken = _PARENTS.keys() <= at.keys(), {n for pair in points.values() for n in pair}
    scale = np.median(np.abs(at["body/2"] - at["body/5"])) or 1 if is_openpose else 1
    columns = {name: frames[:, n] for n, name in enumerate(names) if n not in taken}
    for name, position in at.items():
        root = (
            ("body/1" if name.startswith("body") else f"{name.partition('/')[0]}/0")
            if is_openpose
            else origin
        )
        if name == root:
            continue
        offset = (position - at.get(root, 0)) / scale
        columns |= {f"{name} x": offset.real, f"{name} y": offset.imag}
        if bones and root:
            bone = (position - at[_PARENTS.get(name, root)]) / scale
            heading = np.exp(1j * np.angle(bone))
            columns |= {
                f"{name} length": np.abs(bone),
                f"{name} cos": heading.real,
                f"{name} sin": heading.imag,
            }
    return columns


@migration("signs.keypoint_features", from_version=1)
def accelerations_came_later(settings: dict[str, Any]) -> dict[str, Any]:
    """A saved graph may feed these features to word models that were trained without them."""
    return {"accelerations": False} | settings


@node("signs.standardise", version=1, title="Z-score and PCA")
def standardise(
    training: Recordings,
    second: Recordings | None = None,
    third: Recordings | None = None,
    *,
    variance: Annotated[float, Range(0.01, 1)] = 1.0,
) -> Standardised:
    """Give each feature unit variance, and reduce each stream to its principal components.

    Parameters
    ----------
    training
        The recordings that the scaling is fitted to.
    second, third
        Others, to be scaled in the same way.
    variance
        The share of each stream's variance to keep. With 1, there is no PCA.

    Returns
    -------
    training, second, third
        The scaled recordings. One that is not given repeats the first.
    """
    frames = np.concatenate([item.frames for item in training])
    mean, spread = frames.mean(axis=0), frames.std(axis=0)
    matrix = np.diag(1 / np.where(spread > 1e-9 * (1 + np.abs(mean)), spread, np.inf))
    names = list(training.columns)
    if variance < 1:
        parts, names = [], []
        for stream in dict.fromkeys(training.streams):
            own = matrix[:, training.streams == stream]
            scaled = (frames - mean) @ own
            powers, axes = np.linalg.eigh(scaled.T @ scaled)
            count = 1 + int(np.searchsorted(np.cumsum(powers[::-1]), variance * powers.sum()))
            parts.append(own @ axes[:, ::-1][:, :count])
            names += [f"{stream}/component {n + 1}" for n in range(parts[-1].shape[1])]
        matrix = np.hstack(parts)
    sets = [each or training for each in (training, second, third)]
    for each in sets:
        each.expect_columns(training.columns)
    return Standardised(
        *(
            each.with_frames(((item.frames - mean) @ matrix for item in each), names)
            for each in sets
        )
    )
