"""From beats to a saturation and a pulse rate."""

from collections import Counter
from typing import Annotated, NamedTuple

import numpy as np

from aflakpy import (
    AflakError,
    Array,
    Axes,
    Floats,
    LinearAxis,
    Range,
    Table,
    Unit,
    node,
    warn,
)
from aflakpy_nodes.oximetry.camera import CameraCalibration
from aflakpy_nodes.oximetry.signals import MISSING

TEXTBOOK = 110.0, -25.0
_LEAST_BEATS, _LEAST_SHARE = 2, 0.5  # of the time
_RATIOS = 0.2, 2.5  # outside these, the colours are swapped or this is not blood
_EVENT_SECONDS, _LOW = 10, 88
_UNCALIBRATED_CAMERA = (
    "No saturation: this is taken for a camera's recording, which has no infrared and needs "
    'Calibrate camera. If it is an oximeter\'s, set "sensor".'
)
_UNLIKE_CALIBRATION = "No saturation: the light is unlike that of the camera's calibration."


class Reading(NamedTuple):
    spo2: float
    pulse: float
    ratio: float
    status: str
    spo2_trace: Annotated[Array, Axes(1, spectral=False)]
    pulse_trace: Annotated[Array, Axes(1, spectral=False)]
    ratio_trace: Annotated[Array, Axes(1, spectral=False)]


class Calibration(NamedTuple):
    intercept: float
    slope: float
    error: float


class Summary(NamedTuple):
    figures: Table
    levels: Table


@node("oximetry.reading", version=2, title="Oximeter reading", measures=True)
def reading(
    beats: Table,
    camera: CameraCalibration | None = None,
    *,
    intercept: Annotated[float, Unit("%")] = TEXTBOOK[0],
    slope: Annotated[float, Unit("%")] = TEXTBOOK[1],
    window: Annotated[float, Range(2, 600), Unit("s")] = 8.0,
) -> Reading:
    """Give the saturation and the pulse rate, or no reading and the reason. Not a medical device.

    A reading needs two sound beats, and sound beats for half of the time that was recorded. A
    camera gives only the pulse until it is calibrated. With red and infrared light, the method is
    that of Nagao et al.

    Parameters
    ----------
    beats
        From Find beats.
    camera
        From Calibrate camera, in place of the intercept and the slope.
    intercept, slope
        The saturation is intercept + slope x R. The defaults are a textbook's, and not your
        device's: see Fit calibration.
    window
        The seconds that each point of a trace is taken from.

    Returns
    -------
    spo2
        In per cent, the median of the beats'; NaN if there is no reading.
    pulse
        In beats a minute.
    ratio
        R: red's AC over DC, divided by infrared's, or by a camera's green's.
    status
        Whether the reading is calibrated, or why there is none.
    spo2_trace, pulse_trace, ratio_trace
        The same for each second.
    """
    times, intervals, ratios = (beats.numbers(name) for name in ("time", "interval", "ratio"))
    faults = beats.column("fault").astype(object)
    is_camera, is_textbook = "green_dc" in beats.columns, (intercept, slope) == TEXTBOOK
    if not is_camera:
        is_odd = (ratios < _RATIOS[0]) | (ratios > _RATIOS[1])
        faults[(faults == "") & is_odd] = "the ratio is not that of blood"
    saturations: Floats = intercept + slope * ratios
    status = "Uncalibrated: it may be off by 10 points." if is_textbook else "Calibrated."
    if camera:
        saturations, status = camera.saturations(beats), repr(camera)
    elif is_camera and is_textbook:
        saturations = np.full(len(beats), np.nan)
    recorded, is_sound = np.where(faults == MISSING, 0, intervals), faults == ""

    def median(values: Floats, rows: slice) -> float:
        counts = is_sound[rows] & np.isfinite(values[rows])
        if (
            counts.sum() < _LEAST_BEATS
            or intervals[rows][counts].sum() < _LEAST_SHARE * recorded[rows].sum()
        ):
            return np.nan
        return float(np.median(values[rows][counts]))

    def measured(rows: slice) -> tuple[float, float, float]:
        spo2 = float(np.clip(median(saturations, rows), 0, 100))
        return spo2, 60 / median(intervals, rows), median(ratios, rows)

    spo2, pulse, ratio = measured(slice(None))
    if np.isnan(pulse):
        commonest = Counter(filter(None, faults)).most_common(1) or [("there are too few beats", 0)]
        warn(status := f"No reading: {commonest[0][0]}.")
    elif np.isnan(spo2):
        warn(status := _UNLIKE_CALIBRATION if camera else _UNCALIBRATED_CAMERA)
    seconds = np.arange(np.nanmax(times + intervals, initial=0) // 1 + 1)
    bounds = np.searchsorted(times + intervals / 2, seconds[:, None] + (-window / 2, window / 2))
    traces = np.transpose([measured(slice(*pair)) for pair in bounds])
    names = {
        "SpO2 (uncalibrated)" if is_textbook and not camera else "SpO2": "%",
        "Pulse": "1/min",
        "R": "",
    }
    axes = (LinearAxis("Time", "s"),)
    arrays = (
        Array.of(trace, axes=axes, unit=unit).labelled(name)
        for trace, (name, unit) in zip(traces, names.items(), strict=True)
    )
    return Reading(spo2, pulse, ratio, status, *arrays)


@node("oximetry.fit_calibration", version=1)
def fit_calibration(
    readings: Table, *, ratio: str = "ratio", reference: str = "reference"
) -> Calibration:
    """Fit a straight line from a device's R to a reference oximeter's saturation.

    Parameters
    ----------
    readings
        A row for each recording, such as a batch's summary. Rows with a blank are left out.
    ratio, reference
        The two columns.

    Returns
    -------
    intercept, slope
        For Oximeter reading.
    error
        The RMS error of each reading when it was left out of the fit, in points.
    """
    x, y = readings.numbers(ratio), readings.numbers(reference)
    x, y = (values[np.isfinite(x + y)] for values in (x, y))
    if len(set(x)) < 3:
        raise AflakError("A calibration needs readings at three different ratios or more.")
    slope, intercept = np.polyfit(x, y, 1)
    leverage = 1 / len(x) + (x - x.mean()) ** 2 / np.square(x - x.mean()).sum()
    errors = (y - intercept - slope * x) / (1 - leverage)
    return Calibration(float(intercept), float(slope), float(np.sqrt(np.mean(errors**2))))


@node("oximetry.summary", version=1, title="Oximetry report")
def summary(
    spo2: Array, pulse: Array, *, drop: Annotated[float, Range(1, 50), Unit("%")] = 4.0
) -> Summary:
    """Sum up a recording as an oximeter's report does.

    Parameters
    ----------
    spo2, pulse
        Traces with a value for each second.
    drop
        An event is at least 10 s spent so many points under the basal level, which is the mean of
        the upper half of the readings.

    Returns
    -------
    figures
        Events, artefacts, and the usual and lowest saturation and pulse.
    levels
        The share of the time spent below each fifth point.
    """
    values, rates = spo2.data.ravel(), pulse.data.ravel()
    known = values[np.isfinite(values)] if np.isfinite(values).any() else np.array([np.nan])
    beating = rates[np.isfinite(rates)] if np.isfinite(rates).any() else np.array([np.nan])
    basal = np.sort(known)[len(known) // 2 :].mean()
    events, hours = _runs(values <= basal - drop), np.isfinite(values).sum() / 3600 or np.nan
    figures = {
        "Length [s]": len(values),
        "Artefact [%]": 100 * np.isnan(values).mean(),
        "Basal SpO2 [%]": basal,
        "Minimum SpO2 [%]": known.min(),
        "Events": len(events),
        "Time in events [s]": events.sum(),
        "Events an hour": len(events) / hours,
        f"Time under {_LOW}% [s]": (values < _LOW).sum(),
        f"Events under {_LOW}%": len(_runs(values < _LOW)),
        "Mean pulse [1/min]": beating.mean(),
        "Lowest pulse [1/min]": beating.min(),
    }
    below = np.arange(100, 25, -5)
    shares = np.where(np.isnan(known).any(), np.nan, 100 * (known < below[:, None]).mean(axis=1))
    return Summary(
        Table(
            {"figure": np.array(list(figures)), "value": np.array(list(figures.values()), float)}
        ),
        Table({"below": below, "time_percent": shares}),
    )


def _runs(flags: np.ndarray) -> Floats:
    lengths = np.diff(np.flatnonzero(np.diff(np.r_[False, flags, False])))[::2]
    return np.asarray(lengths[lengths >= _EVENT_SECONDS], np.float64)
