"""From intensities to beats, each of which is judged before it is believed."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aflakpy import (
    AflakError,
    Floats,
    Range,
    Table,
    Unit,
    node,
    quietly,
    scene,
    value_type,
)
from aflakpy_nodes.oximetry.timing import Rate, TimeUnit, Timing, heading_words, timing_of

Sensor = Literal["auto", "oximeter", "camera"]

SLOWEST, FASTEST = 30, 240  # beats a minute, with room for a pulse of 220 to waver
_LEAST_SECONDS = 2.0
_LEAST_PERFUSION, _MOST_PERFUSION = 2e-4, 0.25  # AC over DC
_MOST_CLIPPED = 0.08  # of a beat's samples, at the recording's very extreme
_LEAST_AGREEMENT = 0.8  # the correlation of red with infrared
_LEAST_LIKENESS = 0.9  # that of a beat with its neighbours
_MOST_HISS = 0.7  # what the low-pass filter takes out and does not repeat, over what it leaves
# A dicrotic wave's slope over the beats', and its delay in periods and in seconds, are under these.
_DICROTIC_SLOPE, _DICROTIC_PHASE, _DICROTIC_DELAY = 0.7, 0.47, 0.55
_UNEVEN_INTERVALS, _UNEVEN_SLOPES = 0.1, 0.25  # the least that counts as alternating
_NEIGHBOURS = 3  # beats on each side
_SHAPE_POINTS = 24
_HEADINGS = {
    "red": ("red", "r"),
    "ir": ("ir", "infrared"),
    "green": ("green", "g"),
    "blue": ("blue", "b"),
}
# In the order in which the viewer gives out blue, orange and green.
_LEGEND = {"ir": "infrared", "blue": "blue", "red": "red", "green": "green"}
MISSING = "samples are missing or not positive"


@value_type("oximetry.Signals")
@dataclass(frozen=True, eq=False)
class Signals:
    """Each array is [colour, sample]. Beats are found in the second colour."""

    is_wide = True

    rate: float
    raw: Floats
    smooth: Floats
    dc: Floats
    colours: tuple[str, ...] = ("red", "ir")
    is_simulated: bool = False

    @property
    def time(self) -> Floats:
        return np.arange(self.raw.shape[1], dtype=np.float64) / self.rate

    def scene(self, view: scene.View) -> scene.Scene:
        pulsing = np.where(np.isnan(self.raw), np.nan, 100 * (self.smooth / self.dc - 1))
        curves = tuple(
            scene.Curve(self.time, pulsing[self.colours.index(colour)], label=label)
            for colour, label in _LEGEND.items()
            if colour in self.colours
        )
        return scene.Scene(curves, scene.SceneAxis("Time", "s"), scene.SceneAxis("AC / DC", "%"))


@node("oximetry.filter", version=2, title="Filter light")
def filter_signals(
    recording: Table,
    *,
    rate: Rate | None = None,
    time: str = "",
    time_unit: TimeUnit = "auto",
    sensor: Sensor = "auto",
    low: Annotated[float, Range(0.05, 2), Unit("Hz")] = 0.4,
    high: Annotated[float, Range(2, 50), Unit("Hz")] = 5.0,
) -> Signals:
    """Part each colour of light into its steady and pulsing parts, without delaying either.

    Parameters
    ----------
    recording
        Columns "red" and "ir", or a camera's "red", "green" and "blue", of intensities with their
        steady part still in them.
    rate
        Samples a second, for a recording with no column of times.
    time
        The column of times, if its heading does not say so. They may be numbers, dates or times of
        day, at uneven steps and with gaps.
    time_unit
        Of that column. With auto it is the heading's, or else the one of s, ms, us and ns that
        gives 10 to 1000 Hz.
    sensor
        With auto, an "ir" column is taken as green at a video's rate, or at its levels.
    low
        In Hz. What is slower is the DC part.
    high
        In Hz. What is faster is noise.

    Returns
    -------
    result
        The signals, at even steps. Spikes of up to three samples are taken out.
    """
    return filtered(recording, timing_of(recording, rate, time, time_unit), sensor, low, high)


def _light(recording: Table, rate: float, sensor: Sensor) -> dict[str, Floats]:
    """Return red and infrared, or a camera's red, green and any blue."""
    found = {}
    for colour, (word, other) in _HEADINGS.items():
        words = {name: heading_words(name) for name in recording.columns}
        names = [name for name in words if words[name] == [word]]
        names = names or [name for name in words if words[name] == [other]]
        names = names or [name for name in words if {word, other} & set(words[name])]
        if len(names) == 1:
            found[colour] = recording.numbers(names[0])
    red = found["red"] if "red" in found else recording.numbers("red")
    if "green" in found and sensor != "oximeter" and (sensor == "camera" or "ir" not in found):
        return {"red": red} | {c: found[c] for c in ("green", "blue") if c in found}
    second = found["ir"] if "ir" in found else recording.numbers("ir")
    is_camera = sensor == "camera" or (sensor == "auto" and _is_like_video(second, rate))
    return {"red": red, "green" if is_camera else "ir": second}


def _is_like_video(levels: Floats, rate: float) -> bool:
    """An oximeter counts in thousands. So may rescaled frames, and then only their rate is left."""

    def is_near(*rates: float) -> bool:
        return bool(np.isclose(rate, rates, rtol=0.02).any())

    if (levels > 255).any():
        return is_near(24, 30, 60, 120, 240)
    return rate < 62 or is_near(120, 240)


def filtered(
    recording: Table, timing: Timing, sensor: Sensor, low: float = 0.4, high: float = 5.0
) -> Signals:
    from scipy import ndimage, signal

    rate, light = timing.rate, _light(recording, timing.rate, sensor)
    raw = np.array([timing.evenly(np.where(each > 0, each, np.nan)) for each in light.values()])
    if raw.shape[1] < _LEAST_SECONDS * rate:
        raise AflakError(
            f"A reading needs {_LEAST_SECONDS:g} s, and this has {raw.shape[1] / rate:.2g} s."
        )
    steps, filled = np.arange(raw.shape[1]), np.ones(raw.shape)
    for row, known in enumerate(np.isfinite(raw)):
        if known.any():
            filled[row] = np.interp(steps, steps[known], raw[row, known])
    ends = np.pad(filled, ((0, 0), (3, 3)), "median", stat_length=9)  # sensors start with a spike
    middle = ndimage.median_filter(ends, (1, 7))[:, 3:-3]
    is_recorded = np.isfinite(raw[:, 1:]).any(axis=0)
    jumps = np.abs(np.diff(filled))[:, is_recorded if is_recorded.any() else slice(None)]
    usual = np.quantile(jumps, 0.9, axis=1, keepdims=True)
    filled = np.where(np.abs(filled - middle) > 5 * usual, middle, filled)

    def below(hertz: float) -> Floats:
        sections = signal.butter(2, min(hertz, 0.4 * rate), fs=rate, output="sos")
        return np.exp(
            np.asarray(
                signal.sosfiltfilt(sections, np.log(filled), padtype="even", padlen=len(steps) - 1),
                np.float64,
            )
        )

    despiked = np.where(np.isnan(raw), np.nan, filled)
    return Signals(
        rate, despiked, below(high), below(low), tuple(light), "simulated" in recording.columns
    )


@node("oximetry.beats", version=2, title="Find beats")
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
    table = _judged(signals, starts, irregularity) if len(starts) >= 3 else _no_beats(signals)
    marks = {"simulated": np.full(len(table), "yes")} if signals.is_simulated else {}
    return Table({**table.columns, **marks})


def _no_beats(signals: Signals) -> Table:
    is_flat = (np.ptp(signals.smooth, axis=1) < _LEAST_PERFUSION * signals.dc.mean(axis=1)).any()
    fault = "the signal is flat" if is_flat else "there is no pulse"
    fault = MISSING if np.isnan(signals.raw).mean() > 0.25 else fault
    parts = [f"{colour}_{part}" for colour in signals.colours for part in ("ac", "dc")]
    blank = dict.fromkeys(("time", "interval", *parts, "ratio", "scatter"), np.array([np.nan]))
    return Table(blank | {"fault": np.array([fault])})


def _upstrokes(signals: Signals) -> Floats:
    """Return where blood arrives fastest, in samples. That is the steeper of the two slopes."""
    from scipy import ndimage, signal

    slope = np.gradient(np.log(signals.smooth[1] / signals.dc[1]))
    if not len(recorded := slope[np.isfinite(signals.raw[1])]):
        return np.empty(0)
    slope *= -1 if np.quantile(recorded, 0.95) < -np.quantile(recorded, 0.05) else 1
    places = signal.find_peaks(
        slope, height=1e-3 * _LEAST_PERFUSION / signals.rate, distance=signals.rate * 60 / FASTEST
    )[0]
    tallest = ndimage.maximum_filter1d(slope, round(1.6 * signals.rate))
    places = places[slope[places] > 0.5 * tallest[places]]
    places = places[~_is_dicrotic(places / signals.rate, slope[places])]
    before, here, after = (slope[places + step] for step in (-1, 0, 1))
    return np.asarray(
        places + 0.5 * (before - after) / np.minimum(before - 2 * here + after, -1e-300)
    )


def _is_dicrotic(times: Floats, slopes: Floats) -> Any:
    """Flag each weak upstroke that comes soon after a strong one, and early in its period."""
    delays, periods = times[1:-1] - times[:-2], times[2:] - times[:-2]
    flags = np.zeros(len(times), bool)
    flags[1:-1] = (slopes[1:-1] < _DICROTIC_SLOPE * np.minimum(slopes[:-2], slopes[2:])) & (
        delays < np.minimum(_DICROTIC_PHASE * periods, _DICROTIC_DELAY)
    )
    return flags


def _unrepeated(values: Floats, starts: Floats) -> Floats:
    """Return what differs from the same phase of the beat before, scaled as independent noise."""
    samples = np.arange(len(values))
    before = np.interp(samples, starts[1:], starts[:-1])
    after = np.interp(samples, starts[:-1], starts[1:])  # for the first beat
    twins = np.rint(np.where(samples < starts[1], after, before)).astype(int)
    return np.asarray((values - values[twins]) / np.sqrt(2))


def _alternates(values: Floats, share: float) -> Any:
    """Flag the beats amid values that are large and small by turns, and otherwise steady."""
    nearby = _around(values)
    with quietly():  # about too few neighbours
        one, other = nearby[:, ::2], nearby[:, 1::2]
        step = np.abs(np.nanmean(one, -1) - np.nanmean(other, -1))
        spread = np.nanstd(one, -1, ddof=1) + np.nanstd(other, -1, ddof=1)
    return step > np.maximum(3 * spread, share * np.nanmean(nearby, -1))


def _judged(signals: Signals, starts: Floats, irregularity: float) -> Table:
    intervals, samples = np.diff(starts) / signals.rate, np.arange(signals.raw.shape[1])
    places = np.linspace(starts[:-1], starts[1:], _SHAPE_POINTS, axis=1)
    waves = np.array([np.interp(places, samples, row) for row in np.log(signals.smooth)])
    dc = np.exp(waves.mean(axis=2))
    waves -= np.linspace(waves[..., 0], waves[..., -1], _SHAPE_POINTS, axis=2)  # the drift
    waves -= waves.mean(axis=2, keepdims=True)
    sizes = np.linalg.norm(waves, axis=2) + 1e-300
    shapes, perfusion = waves / sizes[..., None], np.ptp(waves, axis=2)
    others = np.nansum(_around(shapes[1]), axis=-1) - shapes[1]
    likeness = (shapes[1] * others).sum(axis=1) / (np.linalg.norm(others, axis=1) + 1e-300)
    # A camera's red pulse is faint and of another shape than its green, so blue stands witness.
    agreement = (shapes[1] * shapes[2 if len(shapes) > 2 else 0]).sum(axis=1)

    def share(flags: Any) -> Floats:
        edges = starts.astype(int)
        return np.asarray(np.add.reduceat(flags, edges, dtype=np.float64)[:-1] / np.diff(edges))

    is_missing = share(np.isnan(signals.raw).any(axis=0)) > _MOST_CLIPPED
    nearby = _around(np.where(is_missing, np.nan, intervals))
    with quietly():  # about beats with no whole neighbour, whose scatter is NaN
        scatter = 100 * np.nanstd(nearby, -1, ddof=1) / np.nanmean(nearby, -1)
    known = np.where(np.isnan(signals.raw), signals.smooth, signals.raw)
    extreme = (known == known.max(axis=1, keepdims=True)) | (
        known == known.min(axis=1, keepdims=True)
    )
    # The filter also takes out the harmonics of a fast pulse, which repeat as noise does not.
    removed = np.log(known[1] / signals.smooth[1])
    noise = np.minimum(share(removed**2), share(_unrepeated(removed, starts) ** 2))
    hiss = np.sqrt(noise * _SHAPE_POINTS) / sizes[1]
    pulsing = np.log(signals.smooth / signals.dc)
    steepness = np.abs(np.interp(starts[:-1], samples, np.gradient(pulsing[1])))
    is_irregular = ~(scatter <= irregularity) | (likeness < _LEAST_LIKENESS)
    faults = {
        MISSING: is_missing,
        "the signal is flat": (perfusion < _LEAST_PERFUSION / 4).any(axis=0)
        | (perfusion[1] < _LEAST_PERFUSION),
        "the signal is clipped": share((extreme & np.roll(extreme, 1, axis=1)).any(axis=0))
        > _MOST_CLIPPED,
        "there is no pulse above the noise": (hiss > _MOST_HISS) | (agreement < _LEAST_AGREEMENT),
        "the light changes too much for a pulse": perfusion[1] > _MOST_PERFUSION,
        "the upstrokes come in pairs, as of extra beats or a very strong dicrotic wave": (
            (is_irregular & _alternates(intervals, _UNEVEN_INTERVALS))
            | _alternates(steepness, _UNEVEN_SLOPES)
        ),
        "there is no regular pulse": is_irregular | (intervals > 60 / SLOWEST),
    }
    measured = {
        f"{colour}_{part}": values[row]
        for row, colour in enumerate(signals.colours)
        for part, values in (("ac", perfusion * dc), ("dc", dc))
    }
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
