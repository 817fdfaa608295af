"""CSV and TIFF, read back by other programs."""

import csv
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence

import aflakpy
from aflakpy import Array, LinearAxis, Table
from aflakpy.formats.spreadsheet import csv_of, curve_as_table
from aflakpy.formats.tiff import tiff_of
from aflakpy_nodes import array, io
from tests.support import commands
from tests.support.agreement import assert_agree
from tests.support.cubes import cube_of

STACK = np.random.default_rng(0).integers(0, 65535, (5, 6, 8), dtype="u2")
ALSO = "--also", "csv", "--also", "tif"


@aflakpy.pipeline
def bleaching(image: Array):
    curve = array.collapse_axis(image, statistic="max", over="image")
    return {"copy": image, "curve": curve, "most": array.statistics(curve).maximum}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", STACK, imagej=True, metadata={"axes": "TYX", "finterval": 0.5})
    bleaching.save("m.aflak")


def rows_in(content):
    return list(csv.reader(content.decode("utf-8-sig").splitlines(keepends=True)))


def test_a_run_gives_back_the_stack_as_it_was_and_a_curve_in_seconds():
    assert not commands.aflakpy("run", "m.aflak", "-f", "a.tif", *ALSO).status
    with Image.open("results/copy.tif") as pages:
        assert_agree([np.asarray(page) for page in ImageSequence.Iterator(pages)], STACK)
    assert io.read_image("results/copy.tif").axes[0] == LinearAxis("Time", "s", 0, 0.5)
    headings, *rows = rows_in(Path("results/curve.csv").read_bytes())
    assert headings == ["Time [s]", "curve"]
    assert_agree(np.array(rows, float).T, [[0, 0.5, 1, 1.5, 2], STACK.max((1, 2))])
    assert not commands.aflakpy("reproduce", "results/curve.csv").status


def test_a_batch_adds_the_formats_to_earlier_runs_and_spares_a_table_of_the_user_s():
    batch = "batch", "m.aflak", "--each", "image=*.tif", "-j1"
    assert not commands.aflakpy(*batch).status
    (summary := Path("results/summary.csv")).write_text("mine")
    assert commands.aflakpy(*batch, *ALSO).status == 1
    assert summary.read_text() == "mine"
    summary.unlink()
    assert not commands.aflakpy(*batch, *ALSO).status
    row = dict(zip(*rows_in(summary.read_bytes()), strict=True))
    assert float(row["most"]) == STACK.max()
    assert Path("results", row["folder"], "curve.csv").exists()
    tifffile.imwrite("a.tif", STACK // 2)
    assert not commands.aflakpy(*batch).status
    assert not summary.exists()


def test_a_table_keeps_its_digits_and_its_text_stays_text():
    columns = {
        "=name": np.array(["=1+1", 'é, "a"\nb', "-12:30:00"]),
        "id": np.array([2**62 + 1, -1, 0]),
        "Temp (°C)": np.array([0.1, np.nan, -1 / 3]),
        "I": np.arange(6, dtype="f4").reshape(3, 2) / 10,
    }
    assert rows_in(csv_of(Table(columns, {"Temp (°C)": u.deg_C, "I": u.A}))) == [
        ["'=name", "id", "Temp (°C)", "I_0 [ampere]", "I_1 [ampere]"],
        ["'=1+1", str(2**62 + 1), "0.1", "0.0", "0.1"],
        ['é, "a"\nb', "-1", "", "0.2", "0.3"],
        ["-12:30:00", "0", repr(-1 / 3), "0.4", "0.5"],
    ]


def test_a_spectrum_is_read_back_with_its_units_and_errors():
    unit = "1e-17 erg / (s cm2 Angstrom)"
    spectrum = cube_of(
        np.arange(3.0), [5000, 5001, 5002], variance=np.full((3, 1, 1), 4.0), unit=unit
    )
    Path("s.csv").write_bytes(csv_of(curve_as_table(spectrum[:, 0, 0], "flux")))
    table = io.read_table("s.csv")
    assert (table.units["Wavelength"], table.units["flux"]) == (u.AA, u.Unit(unit))
    assert table.errors("flux").tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("names", "axes", "order"),
    [
        (("RGB", "Time"), "TCYX", (1, 0)),
        (("", "Depth"), "TZYX", (0, 1)),
        (("", ""), "TZYX", (1, 0)),
    ],
)
def test_outer_axes_are_put_in_imagej_s_order(names, axes, order):
    values = np.arange(3 * 2 * 4 * 5.0).reshape(3, 2, 4, 5)
    Path("b.tif").write_bytes(tiff_of(Array.of(values, axes=(*map(LinearAxis, (*names, "", "")),))))
    with tifffile.TiffFile("b.tif") as tiff:
        assert tiff.series[0].axes == axes
        assert_agree(tiff.asarray(), values.transpose(*order, 2, 3)[..., ::-1, :])


def test_python_saves_by_the_suffix():
    aflakpy.save(io.read_image("a.tif"), "b.TIFF")
    assert_agree(tifffile.imread("b.TIFF"), STACK)
