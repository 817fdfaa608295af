"""Saturation from a camera, which has no infrared and so no textbook's line."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aflakpy import AflakError, Floats, Items, Table, node, progress, value_type
from aflakpy_nodes.oximetry.signals import beats, filtered
from aflakpy_nodes.oximetry.timing import Rate, TimeUnit, timing_of

_RIDGE = 0.01  # on log levels: a colour that varies by under 10% gets little weight
_MARGIN = 0.2  # in log level, past those of the calibration
_LEAST_PEOPLE, _LEAST_BEATS = 3, 10
_LEAST_SPAN = 10  # points of saturation
_LONGEST_BRIDGE = 30  # s, between readings of the reference


@value_type("oximetry.CameraCalibration")
@dataclass(frozen=True, eq=False)
class CameraCalibration:
    """A plane through the logarithms of the colours' steady levels."""

    colours: tuple[str, ...]
    weights: Floats
    intercept: float
    lowest: Floats
    highest: Floats
    people: int = 0
    error: float = 0.0  # RMS, on people who were left out
    is_simulated: bool = False

    def __repr__(self) -> str:
        return f"Calibrated on {self.people} people, and off by {self.error:.1f} points on others."

    def saturations(self, beats: Table) -> Floats:
        """Return that of each beat, or NaN where the light is unlike the calibration's."""
        if self.is_simulated and "simulated" not in beats.columns:
            raise AflakError(
                "The calibration is of simulated fingers, and says nothing of this recording. "
                "Calibrate your camera on recordings with a reference oximeter."
            )
        if not all(f"{colour}_dc" in beats.columns for colour in self.colours):
            raise AflakError(f"The calibration needs a camera's {', '.join(self.colours)}.")
        levels = _log_levels(beats, self.colours)
        is_alike = (levels > self.lowest - _MARGIN) & (levels < self.highest + _MARGIN)
        return np.where(is_alike.all(axis=1), self.unchecked(levels), np.nan)

    def unchecked(self, levels: Floats) -> Floats:
        return np.asarray(np.clip(self.intercept + levels @ self.weights, 0, 100))


class Calibrated(NamedTuple):
    calibration: CameraCalibration
    error: float
    people: Table


@node("oximetry.calibrate_camera", version=1)
def calibrate_camera(
    recordings: list[Table],
    *,
    reference: str = "spo2",
    rate: Rate | None = None,
    time: str = "",
    time_unit: TimeUnit = "auto",
) -> Calibrated:
    """Fit a camera's colours to a reference oximeter, and judge that on each person left out.

    It holds for one camera and lamp, with the exposure and the white balance locked.

    Parameters
    ----------
    recordings
        Of three people or more, whose saturation falls by at least 10 points. Each is one person,
        unless a column "subject" says whose each row is.
    reference
        The column of the reference's saturation, in per cent. Blanks and zeros are no reading.
    rate, time, time_unit
        As for Filter light.

    Returns
    -------
    calibration
        For Oximeter reading.
    error
        The RMS error of a beat in points, with its person left out of the fit.
    people
        That error, and the mean error, of each person.
    """
    parts, people = _by_subject(recordings), dict[str, list[Floats]]()
    colours: tuple[str, ...] = ()
    for done, (name, recording) in enumerate(parts):
        progress(done, len(parts))
        timing = timing_of(recording, rate, time, time_unit)
        signals = filtered(recording, timing, "camera")
        if signals.colours != (colours := colours or signals.colours):
            raise AflakError(f"{name} has other colours than {parts[0][0]}.")
        found, stated = beats(signals), recording.numbers(reference)
        stated = np.where((stated > 1) & (stated <= 100), stated, np.nan)
        truth = timing.at(found.numbers("time"), stated, _LONGEST_BRIDGE)
        is_usable = (found.column("fault") == "") & np.isfinite(truth)
        if is_usable.sum() < _LEAST_BEATS:
            raise AflakError(f'{name} has too few sound beats with a "{reference}" in per cent.')
        people.setdefault(name, []).append(np.c_[_log_levels(found, colours), truth][is_usable])
    if len(people) < _LEAST_PEOPLE:
        raise AflakError(f"A calibration needs {_LEAST_PEOPLE} people, and has {len(people)}.")
    rows = [np.concatenate(each) for each in people.values()]
    truth = np.concatenate(rows)[:, -1]
    if np.ptp(np.quantile(truth, (0.02, 0.98))) < _LEAST_SPAN:
        raise AflakError(f"The reference must span {_LEAST_SPAN} points, to show a fall.")
    errors = [
        _fitted(colours, rows[:n] + rows[n + 1 :]).unchecked(own[:, :-1]) - own[:, -1]
        for n, own in enumerate(rows)
    ]
    squares = np.array([np.mean(each**2) for each in errors])
    if (error := float(np.sqrt(squares.mean()))) >= truth.std():
        raise AflakError(
            f"On people left out it is off by {error:.1f} points, which is no better than a guess. "
            "Lock the camera's exposure and white balance."
        )
    is_simulated = any("simulated" in recording.columns for _, recording in parts)
    table = {
        "subject": np.array(list(people)),
        "beats": np.array(list(map(len, rows))),
        "error": np.sqrt(squares),
        "bias": np.array([each.mean() for each in errors]),
    }
    whole = replace(_fitted(colours, rows), error=error, is_simulated=is_simulated)
    return Calibrated(whole, error, Table(table))


def _by_subject(recordings: list[Table]) -> list[tuple[str, Table]]:
    parts, items = [], Items.of(recordings)
    for label, table in zip(items.labels, items, strict=True):
        if table is None:
            continue
        if "subject" in map(str.casefold, table.columns):
            subjects = table.column("subject").astype(str)
            parts += [(str(name), table.take(subjects == name)) for name in dict.fromkeys(subjects)]
        else:
            parts.append((label, table))
    return parts


def _log_levels(beats: Table, colours: tuple[str, ...]) -> Floats:
    return np.log(np.column_stack([beats.numbers(f"{colour}_dc") for colour in colours]))


def _fitted(colours: tuple[str, ...], people: list[Floats]) -> CameraCalibration:
    """Fit the saturation to the colours by ridge regression.

    Each person counts alike. A row has the log levels, and then the saturation.
    """
    rows = np.concatenate(people)
    shares = np.concatenate([np.full(len(each), 1 / len(each)) for each in people])
    mean, covariance = np.average(rows, 0, shares), np.cov(rows.T, aweights=shares)
    weights = np.linalg.solve(
        covariance[:-1, :-1] + _RIDGE * np.eye(len(colours)), covariance[:-1, -1]
    )
    limits = rows[:, :-1].min(axis=0), rows[:, :-1].max(axis=0)
    intercept = float(mean[-1] - mean[:-1] @ weights)
    return CameraCalibration(colours, weights, intercept, *limits, len(people))
