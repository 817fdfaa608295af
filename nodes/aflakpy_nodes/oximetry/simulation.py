"""A finger whose saturation and pulse are known."""

from typing import Annotated

import numpy as np

from aflakpy import (
    Range,
    Seed,
    Table,
    Unit,
    ensure_room,
    node,
    sample,
)
from aflakpy_nodes.oximetry.readings import TEXTBOOK


@node("oximetry.simulate", version=1, title="Simulate a finger")
def simulate(
    *,
    spo2: Annotated[float, Range(50, 100), Unit("%")] = 97.0,
    dip: Annotated[float, Range(0, 40), Unit("%")] = 9.0,
    pulse: Annotated[float, Range(30, 220), Unit("1/min")] = 72.0,
    seconds: Annotated[float, Range(2, 100_000), Unit("s")] = 120.0,
    rate: Annotated[float, Range(10, 1000), Unit("Hz")] = 100.0,
    seed: Seed = 0,
) -> Table:
    """Make a recording with breathing and noise, for a device that follows 110 - 25 R.

    Parameters
    ----------
    spo2
        The saturation, in per cent.
    dip
        By how many points it falls for a while, past the middle.
    pulse
        In beats a minute.
    seconds
        The length.
    rate
        Samples a second.
    seed
        For the noise.

    Returns
    -------
    result
        red and ir.
    """
    ensure_room(100 * seconds * rate, f"{seconds * rate:,.0f} samples")
    t, random = np.arange(round(seconds * rate)) / rate, np.random.default_rng(seed)
    breath = np.sin(2 * np.pi * (0.25 * t + random.random()))
    phase = np.cumsum(pulse / 60 * (1 + 0.03 * breath)) / rate % 1
    blood = np.exp(-(np.log(np.maximum(phase, 1e-9) / 0.2) ** 2) / 0.9) * (
        1 - phase**4
    ) + 0.12 * np.exp(-(((phase - 0.5) / 0.1) ** 2))
    ratio = (spo2 - dip * np.exp(-(((t / seconds - 0.6) / 0.1) ** 2)) - TEXTBOOK[0]) / TEXTBOOK[1]
    light = [[80_000], [110_000]] * np.exp(
        -0.012 * blood * [ratio, np.ones(len(t))] + 0.002 * breath
    )
    red, infrared = np.rint(random.normal(light, 25))
    return Table({"red": red, "ir": infrared})


@sample("finger")
def finger() -> Table:
    return simulate()
