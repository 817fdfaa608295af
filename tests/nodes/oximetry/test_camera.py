import numpy as np
import pytest

import aflakpy
from aflakpy import AflakError, AflakWarning, RunError, Table
from aflakpy_nodes import oximetry
from tests.support.fingers import errors_on, phone, write_csv


def people(count=3, dip=25):
    options = {"seconds": 40, "rate": 30, "dip": dip, "sensor": "camera"}
    return [oximetry.simulate(seed=seed, **options) for seed in range(count)]


def reading_of(table, calibration=None, **settings):
    return oximetry.reading(oximetry.beats(oximetry.filter_signals(table, **settings)), calibration)


@pytest.mark.parametrize(
    ("headings", "gain"), [(("red", "ir"), 1), (("red", "ir"), 257), (("R", "G", "B"), 1 / 255)]
)
def test_an_uncalibrated_phone_gives_its_pulse_and_no_saturation(tmp_path, headings, gain):
    low = phone(2).take(np.arange(780 * 30, 840 * 30)).columns
    assert np.nanmax(low["spo2"]) < 80
    light = {heading: gain * low[colour] for heading, colour in zip(headings, "RGB", strict=False)}
    path = write_csv(tmp_path / "phone.csv", {"time": low["time"]} | light)
    with pytest.warns(AflakWarning, match="No saturation"):
        found = aflakpy.load("pulse_oximetry").run(recording=path)
    assert np.isnan([found["spo2"], *found["spo2_trace"].data]).all()
    assert found["pulse"] == pytest.approx(np.nanmedian(low["pulse"]), abs=3)


def test_an_oximeter_in_volts_can_say_what_it_is():
    red, ir, time = oximetry.simulate(seconds=20, rate=50, dip=0).columns.values()
    volts = Table({"time": time, "red": red / 1e5, "ir": ir / 1e5})
    assert reading_of(volts, sensor="oximeter").spo2 == pytest.approx(97, abs=1)
    with pytest.raises(AflakError, match="needs red and infrared"):
        oximetry.lambert_beer(oximetry.filter_signals(volts), 0.5)


def test_the_sample_follows_a_real_person_who_is_not_in_its_calibration(tmp_path):
    (tmp_path / "others").mkdir()
    for subject in (1, 2, 3):
        write_csv(tmp_path / f"others/{subject}.csv", phone(subject).columns)
    own = phone(4)
    path = write_csv(tmp_path / "own.csv", {n: own.columns[n] for n in ("time", *"RGB")})
    sample = aflakpy.load("camera_oximetry")
    found = sample.run(recording=path, calibration=str(tmp_path / "others/*.csv"))
    spo2, pulse = errors_on(own, found)
    assert np.isfinite(spo2).mean() > 0.5
    assert np.nanmean(spo2**2) < np.nanvar(own.columns["spo2"])  # of the best constant guess
    assert np.nanmedian(np.abs(pulse)) < 3
    assert list(found["people"].columns["subject"]) == ["1.csv", "2.csv", "3.csv"]
    with pytest.raises(RunError, match="simulated fingers"):
        sample.run(recording=path)


def test_a_person_s_error_is_that_of_a_calibration_without_them():
    *others, last = people(4)
    offset = Table({**last.columns, "spo2": last.columns["spo2"] - 6})
    before, after = (oximetry.calibrate_camera([*others, each]).people for each in (last, offset))
    assert after.columns["bias"][-1] - before.columns["bias"][-1] == pytest.approx(6)


def test_another_exposure_gives_no_saturation():
    *others, last = people(4)
    brighter = Table({**last.columns, **{c: 2 * last.columns[c] for c in ("red", "green", "blue")}})
    with pytest.warns(AflakWarning, match="unlike that of the camera's calibration"):
        found = reading_of(brighter, oximetry.calibrate_camera(others).calibration)
    assert np.isnan(found.spo2)


def test_a_calibration_that_shows_nothing_is_refused():
    with pytest.raises(AflakError, match="needs 3 people"):
        oximetry.calibrate_camera(people(2))
    with pytest.raises(AflakError, match="span 10 points"):
        oximetry.calibrate_camera(people(dip=4))
    unrelated = [
        Table({**each.columns, "spo2": np.full(len(each), level)})
        for each, level in zip(people(dip=0), (80, 90, 99), strict=True)
    ]
    with pytest.raises(AflakError, match="no better than a guess"):
        oximetry.calibrate_camera(unrelated)


@pytest.mark.parametrize("rate", [23.976, 30, 59.94, 120])
def test_whole_numbers_at_a_video_s_rate_give_a_saturation_only_as_an_oximeter_s(rate):
    low = phone(2).take(np.arange(780 * 30, 840 * 30)).columns
    time = np.arange(low["time"][0], low["time"][-1], 1 / rate)
    red, green = (np.rint(257 * np.interp(time, low["time"], low[colour])) for colour in "RG")
    with pytest.warns(AflakWarning, match='No saturation.*set "sensor"'):
        assert np.isnan(reading_of(Table({"time": time, "red": red, "ir": green})).spo2)
    finger = oximetry.simulate(seconds=20, rate=rate, dip=0)
    assert reading_of(finger, sensor="oximeter").spo2 == pytest.approx(97, abs=1)
