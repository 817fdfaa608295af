"""From two intensities to beats, each of which is judged before it is believed."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aflakpy import (
    AflakError,
    Floats,
    Range,
    Table,
    Unit,
    node,
    scene,
    value_type,
)

SLOWEST, FASTEST = 30, 220  # beats a minute
_LEAST_SECONDS = 2.0
_LEAST_PERFUSION, _MOST_PERFUSION = 2e-4, 0.25  # AC over DC
_MOST_CLIPPED = 0.08  # of a beat's samples, at the recording's very extreme
_LEAST_AGREEMENT = 0.8  # the correlation of red with infrared
_LEAST_LIKENESS = 0.9  # that of a beat with its neighbours
_MOST_HISS = 0.7  # what the low-pass filter takes out, over what it leaves
_NEIGHBOURS = 3  # beats on each side
_SHAPE_POINTS = 24


@value_type("oximetry.Signals")
@dataclass(frozen=True, eq=False)
class Signals:
    """Each array is [red or infrared, sample]."""

    is_wide = True

    rate: float
    raw: Floats
    smooth: Floats
    dc: Floats

    @property
    def time(self) -> Floats:
        return np.arange(self.raw.shape[1], dtype=np.float64) / self.rate

    def scene(self, view: scene.View) -> scene.Scene:
        red, infrared = 100 * (self.smooth / self.dc - 1)
        curves = (
            scene.Curve(self.time, infrared, label="infrared"),
            scene.Curve(self.time, red, label="red"),
        )
        return scene.Scene(curves, scene.SceneAxis("Time", "s"), scene.SceneAxis("AC / DC", "%"))


@node("oximetry.filter", version=1, title="Filter light")
def filter_signals(
    recording: Table,
    *,
    rate: Annotated[float, Range(10, 100_000), Unit("Hz")] = 100.0,
    low: Annotated[float, Range(0.05, 2), Unit("Hz")] = 0.4,
    high: Annotated[float, Range(2, 50), Unit("Hz")] = 5.0,
) -> Signals:
    """Part red and infrared light into their steady and pulsing parts, without delaying either.

    Parameters
    ----------
    recording
        Columns "red" and "ir", in any case, of intensities with their steady part still in them.
    rate
        Samples a second.
    low
        In Hz. What is slower is the DC part.
    high
        In Hz. What is faster is noise.

    Returns
    -------
    result
        The signals. Spikes of up to three samples are taken out.
    """
    from scipy import ndimage, signal

    raw = np.array([recording.numbers("red"), recording.numbers("ir")])
    if raw.shape[1] < _LEAST_SECONDS * rate:
        raise AflakError(
            f"A reading needs {_LEAST_SECONDS:g} s, and this has {raw.shape[1] / rate:.2g} s."
        )
    steps, filled = np.arange(raw.shape[1]), np.ones(raw.shape)
    for row, known in enumerate(np.isfinite(raw) & (raw > 0)):
        if known.any():
            filled[row] = np.interp(steps, steps[known], raw[row, known])
    ends = np.pad(filled, ((0, 0), (3, 3)), "median", stat_length=9)  # sensors start with a spike
    middle = ndimage.median_filter(ends, (1, 7))[:, 3:-3]
    usual = np.quantile(np.abs(np.diff(filled)), 0.9, axis=1, keepdims=True)
    filled = np.where(np.abs(filled - middle) > 5 * usual, middle, filled)

    def below(hertz: float) -> Floats:
        sections = signal.butter(2, min(hertz, 0.4 * rate), fs=rate, output="sos")
        return np.exp(
            np.asarray(
                signal.sosfiltfilt(sections, np.log(filled), padtype="even", padlen=len(steps) - 1),
                np.float64,
            )
        )

    return Signals(
        rate, np.where(np.isfinite(raw) & (raw > 0), filled, np.nan), below(high), below(low)
    )


@node("oximetry.beats", version=1, title="Find beats")
def beats(
    signals: Signals, *, irregularity: Annotated[float, Range(0, 100), Unit("%")] = 15.0
) -> Table:
    """Find the beats, measure each, and say what is wrong with those that cannot be used.

    Parameters
    ----------
    signals
        From Filter light.
    irregularity
        The most that the intervals around a beat may scatter: their standard deviation, in per cent
        of their mean.

    Returns
    -------
    result
        For each beat: time, interval, AC and DC in each colour, the ratio R, the scatter, and a
        fault, which is empty if it is sound. With no beats, one row gives the reason.
    """
    starts = _upstrokes(signals)
    if len(starts) < 3:
        is_flat = (
            np.ptp(signals.smooth, axis=1) < _LEAST_PERFUSION * signals.dc.mean(axis=1)
        ).any()
        fault = "the signal is flat" if is_flat else "there is no pulse"
        fault = (
            "samples are missing or not positive" if np.isnan(signals.raw).mean() > 0.25 else fault
        )
        blank = dict.fromkeys(
            ("time", "interval", "red_ac", "red_dc", "ir_ac", "ir_dc", "ratio", "scatter"),
            np.array([np.nan]),
        )
        return Table(blank | {"fault": np.array([fault])})
    return _judged(signals, starts, irregularity)


def _upstrokes(signals: Signals) -> Floats:
    """Return where blood arrives fastest, in samples. That is the steeper of the two slopes."""
    from scipy import ndimage, signal

    slope = np.gradient(np.log(signals.smooth[1] / signals.dc[1]))
    slope *= -1 if np.quantile(slope, 0.95) < -np.quantile(slope, 0.05) else 1
    places = signal.find_peaks(
        slope, height=1e-3 * _LEAST_PERFUSION / signals.rate, distance=signals.rate * 60 / FASTEST
    )[0]
    tallest = ndimage.maximum_filter1d(slope, round(1.6 * signals.rate))
    places = places[slope[places] > 0.5 * tallest[places]]
    before, here, after = (slope[places + step] for step in (-1, 0, 1))
    return np.asarray(
        places + 0.5 * (before - after) / np.minimum(before - 2 * here + after, -1e-300)
    )


def _judged(signals: Signals, starts: Floats, irregularity: float) -> Table:
    intervals, samples = np.diff(starts) / signals.rate, np.arange(signals.raw.shape[1])
    places = np.linspace(starts[:-1], starts[1:], _SHAPE_POINTS, axis=1)
    waves = np.array([np.interp(places, samples, row) for row in np.log(signals.smooth)])
    dc = np.exp(waves.mean(axis=2))
    waves -= np.linspace(waves[..., 0], waves[..., -1], _SHAPE_POINTS, axis=2)  # the drift
    waves -= waves.mean(axis=2, keepdims=True)
    sizes = np.linalg.norm(waves, axis=2) + 1e-300
    red, infrared = waves / sizes[..., None]
    perfusion, scatter = (
        np.ptp(waves, axis=2),
        100 * np.nanstd(_around(intervals), -1, ddof=1) / np.nanmean(_around(intervals), -1),
    )
    others = np.nansum(_around(infrared), axis=-1) - infrared
    likeness = (infrared * others).sum(axis=1) / (np.linalg.norm(others, axis=1) + 1e-300)

    def share(flags: Any) -> Floats:
        edges = starts.astype(int)
        return np.asarray(np.add.reduceat(flags, edges, dtype=np.float64)[:-1] / np.diff(edges))

    known = np.where(np.isnan(signals.raw), signals.smooth, signals.raw)
    extreme = (known == known.max(axis=1, keepdims=True)) | (
        known == known.min(axis=1, keepdims=True)
    )
    hiss = np.sqrt(share(np.log(known[1] / signals.smooth[1]) ** 2) * _SHAPE_POINTS) / sizes[1]
    faults = {
        "samples are missing or not positive": share(np.isnan(signals.raw).any(axis=0))
        > _MOST_CLIPPED,
        "the signal is flat": (perfusion < _LEAST_PERFUSION / 4).any(axis=0)
        | (perfusion[1] < _LEAST_PERFUSION),
        "the signal is clipped": share((extreme & np.roll(extreme, 1, axis=1)).any(axis=0))
        > _MOST_CLIPPED,
        "there is no pulse above the noise": (hiss > _MOST_HISS)
        | ((red * infrared).sum(axis=1) < _LEAST_AGREEMENT),
        "the light changes too much for a pulse": perfusion[1] > _MOST_PERFUSION,
        "there is no regular pulse": (scatter > irregularity)
        | (likeness < _LEAST_LIKENESS)
        | (intervals > 60 / SLOWEST),
    }
    measured = {
        "red_ac": perfusion[0] * dc[0],
        "red_dc": dc[0],
        "ir_ac": perfusion[1] * dc[1],
        "ir_dc": dc[1],
    }
    pulsing = np.log(signals.smooth / signals.dc)
    verdicts = {
        "ratio": np.sqrt(share(pulsing[0] ** 2) / (share(pulsing[1] ** 2) + 1e-300)),
        "scatter": scatter,
        "fault": np.select(list(faults.values()), list(faults), ""),
    }
    return Table({"time": starts[:-1] / signals.rate, "interval": intervals} | measured | verdicts)


def _around(values: Floats) -> Floats:
    """Add a last axis with each beat's neighbours and itself, and NaN past the ends."""
    padding = [(_NEIGHBOURS, _NEIGHBOURS)] + [(0, 0)] * (values.ndim - 1)
    return sliding_window_view(
        np.pad(values, padding, constant_values=np.nan), 2 * _NEIGHBOURS + 1, axis=0
    )
