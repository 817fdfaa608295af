"""The OxiWear clips beside their reference oximeter."""

import numpy as np

from aflakpy_nodes import oximetry
from benchmarks.harness import Figure
from tests.support.fingers import oxiwear


def measure():
    clips = oxiwear()
    ours = clips.columns
    yield Figure("Readings", np.isfinite(ours["spo2"]).sum(), f"of {len(clips)}", at_least=40)
    raw = np.sqrt(np.nanmean((ours["spo2"] - ours["reference"]) ** 2))
    error = oximetry.fit_calibration(clips).error
    yield Figure(
        "Left out of the calibration", error, "points", at_most=3, detail=f"uncalibrated {raw:.1f}"
    )
    yield Figure(
        "Pulse", np.nanmedian(np.abs(ours["pulse"] - ours["heart_rate"])), "bpm", at_most=3
    )
