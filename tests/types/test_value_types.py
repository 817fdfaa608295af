import astropy.units as u
import numpy as np
import pytest

import aflakpy
from aflakpy import Array, InputFile, open_fits, pixelwise
from aflakpy.data.sources import ComputedSource
from aflakpy.formats.fits.pixels import FitsSource
from aflakpy.types.codec import fingerprint_of
from aflakpy.types.contents import files_in, freeze, size_of
from aflakpy.types.ports import PortType
from tests.support.cubes import write_cube


def forbid_reading(monkeypatch):
    for source in (FitsSource, ComputedSource):
        monkeypatch.setattr(source, "read", lambda *_: pytest.fail("pixels were read"))


def test_an_array_from_a_file_is_fingerprinted_without_being_read(tmp_path, monkeypatch):
    data = np.ones((4, 3, 3))
    path = write_cube(tmp_path / "a.fits", data, STAT=data, DQ=np.zeros((4, 3, 3), np.int16))
    forbid_reading(monkeypatch)
    cube = open_fits(path)
    assert fingerprint_of(cube[1:]) == fingerprint_of(open_fits(path)[1:])
    others = [cube, cube[1:], cube[:3], cube.without_variance(), open_fits(path, use_mask=False)]
    others += [cube.scaled(1, u.K), open_fits(write_cube(path, 2 * data, STAT=data))]
    assert len(set(map(fingerprint_of, others))) == len(others)


def test_a_lazy_result_is_fingerprinted_by_its_node(monkeypatch):
    analysis = aflakpy.load("fits_cleaning")
    lazy = [pixelwise(np.negative, Array.of(np.ones((2, 2, 2)))) for _ in range(3)]
    for array, node in zip(lazy, "aab", strict=True):
        freeze({"result": array}, node)
    results = list(analysis.run().values())
    forbid_reading(monkeypatch)
    assert fingerprint_of(lazy[0]) == fingerprint_of(lazy[1]) != fingerprint_of(lazy[2])
    assert len(set(map(fingerprint_of, results))) == len(results)


def test_pixels_from_nowhere_are_fingerprinted_by_their_content():
    def of(value, variance=None):
        return fingerprint_of(Array.of(np.full((2, 2), value), variance=variance))

    assert of(1.0) == of(1.0)
    assert len({of(1.0), of(2.0), of(1.0, 3.0), of(1.0, 4.0)}) == 4


def test_the_parts_of_a_value_are_frozen_sized_once_and_searched():
    column, file = np.zeros(100_000, np.uint8), InputFile("/a")
    value = {"table": aflakpy.Table({"x": column, "y": column}), "files": [(file,)]}
    freeze(value, "")
    assert (column.flags.writeable, size_of(value) // 100_000, files_in(value)) == (
        False,
        1,
        [file],
    )


def test_a_list_is_checked_by_its_elements():
    numbers, texts, anything = map(PortType.from_annotation, (list[float], list[str], list))
    assert (numbers.accepts(texts), numbers.accepts(anything)) == (False, True)
    assert numbers.coerce([1, "2.5"], "x") == [1.0, 2.5]
    with pytest.raises(aflakpy.AflakError, match='"wide" is not a number'):
        numbers.coerce(["wide"], "x")
