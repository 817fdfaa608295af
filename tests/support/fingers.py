"""The OxiWear clips."""

import gzip
import json
import warnings

import numpy as np

from aflakpy import Table
from aflakpy_nodes import oximetry
from tests.support.outside import shared


def reading_of(red, ir, rate, **calibration):
    signals = oximetry.filter_signals(
        Table({"RED": np.array(red, float), "Ir": np.array(ir, float)}), rate=rate
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No reading")
        return oximetry.reading(oximetry.beats(signals), **calibration)


def oxiwear():
    with gzip.open(shared("data/ppg/oxiwear_finger.jsonl.gz"), "rt") as lines:
        clips = list(map(json.loads, lines))
    readings = [reading_of(clip["red"], clip["ir"], clip["fs"]) for clip in clips]
    ours = {
        name: np.array([getattr(r, name) for r in readings])
        for name in ("spo2", "pulse", "ratio", "status")
    }
    truth = {
        "reference": [clip["spo2"] for clip in clips],
        "heart_rate": [clip["heart_rate"] for clip in clips],
    }
    return Table(ours | {name: np.array(values, float) for name, values in truth.items()})
