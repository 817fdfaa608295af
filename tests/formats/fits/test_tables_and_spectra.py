import contextlib

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given, settings
from hypothesis import strategies as st

from aflakpy import AflakError, list_fits, open_fits, read_fits_table
from tests.support.agreement import assert_agree
from tests.support.fits_layouts import ONE, image, opened, saved, table

WAVE = 1200.0 + np.arange(10)
FLUX = 1.0 + np.arange(10)
UNITS = {"WAVE": "Angstrom", "WAVELENGTH": "Angstrom", "FLUX": "Jy"}


def of_columns(folder, *columns, kind=fits.BinTableHDU, **cards):
    """Cards are put in afterwards, so that astropy stores the numbers as they are."""
    path = saved(folder, kind.from_columns(columns))
    stored = path.read_bytes()
    end = stored.index(b"END".ljust(80), 2880)
    added = "".join(str(fits.Card(*card)) for card in cards.items()).encode() + b"END".ljust(80)
    path.write_bytes(stored[:end] + added + stored[end + len(added) :])
    return path


def ragged(*rows):
    column = np.empty(len(rows), object)
    for number, row in enumerate(rows):
        column[number] = row
    return column


def test_a_null_is_the_stored_number_and_costs_an_identifier_no_digit(tmp_path):
    path = of_columns(
        tmp_path,
        fits.Column("scaled", "I", array=[10, -32768], null=-32768),
        fits.Column("unsigned", "I", array=[10, 32767], null=32767),
        fits.Column("id", "K", array=[5853498713190525697, -1], null=-1),
        fits.Column("whole", "K", array=[5853498713190525697, 1], null=-1),
        TSCAL1=0.5,
        TZERO2=32768,
    )
    columns = read_fits_table(path).columns
    assert_agree([columns["scaled"], columns["unsigned"]], [[5, np.nan], [32778, np.nan]])
    assert columns["id"].tolist() == ["5853498713190525697", ""]
    assert columns["whole"].tolist() == [5853498713190525697, 1]


def test_an_ascii_table_s_null_is_not_zero(tmp_path):
    column = fits.Column("n", "I5", array=[3, -99], null="-99")
    path = of_columns(tmp_path, column, kind=fits.TableHDU)
    assert_agree(read_fits_table(path).columns["n"], [3, np.nan])


def test_columns_of_variable_length_are_padded_and_scaled(tmp_path):
    path = of_columns(
        tmp_path,
        fits.Column("numbers", "PJ()", array=ragged(np.int32([1, 2]), np.int32([3]))),
        fits.Column("words", "PA()", array=ragged("one", "three")),
        fits.Column("scaled", "PI()", array=ragged(np.int16([1, -9]), np.int16([3])), null=-9),
        TSCAL3=0.5,
    )
    columns = read_fits_table(path).columns
    assert_agree(columns["numbers"], [[1, 2], [3, np.nan]])
    assert columns["words"].tolist() == ["one", "three"]
    assert_agree(columns["scaled"], [[0.5, np.nan], [1.5, np.nan]])


def test_columns_with_one_name_or_foreign_letters_are_kept(tmp_path):
    words = fits.Column("bb", "4A", array=["XXto"])
    path = of_columns(tmp_path, fits.Column("aa", "E", array=[1.0]), words)
    path.write_bytes(path.read_bytes().replace(b"'bb", b"'aa").replace(b"XX", "é".encode()))
    assert {k: v.tolist() for k, v in read_fits_table(path).columns.items()} == {
        "aa": [1],
        "aa_2": ["éto"],
    }


@pytest.mark.parametrize(
    ("name", "unit", "variance"),
    [
        *((name, "", 16) for name in ("ERR_FLUX", "flux_err", "e_Flux", "FLUXERR", "uncertainty")),
        ("fluxVariance", "", 4),
        ("FLUX_IVAR", "", 0.25),
        ("ERR", "mJy", 16e-6),
    ],
)
def test_an_error_column_is_found_by_its_usual_names(tmp_path, name, unit, variance):
    columns = {"WAVE": WAVE, "WAVE_ERR": WAVE, "FLUX": FLUX, "SKY_ERR": FLUX, name: [4.0] * 10}
    path = saved(tmp_path, table(columns, units=UNITS | {name: unit}))
    assert_agree(open_fits(path).variance, [variance] * 10)
    assert not open_fits(path, use_uncertainty=False).has_variance


def test_a_table_s_frame_line_and_overrides_are_kept(tmp_path):
    columns = {"FREQ": WAVE, "FLUX": FLUX, "ERR": FLUX}
    spectrum = table(columns, units={"FREQ": "MHz"}, RESTFRQ=1.42e9, OBJECT="M31")
    array = open_fits(saved(tmp_path, spectrum, SPECSYS="LSRK"), uncertainty="variance")
    assert (array.spectral.frame, array.spectral.rest_frequency) == ("LSRK", 1.42e9)
    assert array.card("OBJECT") == "M31"
    assert_agree(array.variance, FLUX)


def test_an_empty_error_column_is_said_and_left_out(tmp_path):
    columns = {"WAVE": WAVE, "FLUX": FLUX, "ERR": FLUX * np.nan}
    array, said = opened(saved(tmp_path, table(columns, units=UNITS)))
    assert "ERR is empty" in said
    assert not array.has_variance


def test_a_mask_that_condemns_most_is_doubted_unless_it_is_known_to_mark_the_good(tmp_path):
    def with_mask(name):
        columns = {"WAVE": WAVE, "FLUX": FLUX, name: np.int16(FLUX > 1)}
        return saved(tmp_path, table(columns, units=UNITS))

    assert "MASK condemns 90%" in opened(with_mask("MASK"))[1]
    assert_agree(open_fits(with_mask("DATAQUAL")).data, [np.nan, *FLUX[1:]])


def test_pypeit_s_masks_mark_the_good_and_its_extractions_stay_apart(tmp_path):
    columns = {"OPT_WAVE": np.r_[0, WAVE[1:] + 4000], "BOX_WAVE": WAVE + 5000}
    for start, by in ("OPT", 1), ("BOX", 2):
        columns[f"{start}_COUNTS"], columns[f"{start}_COUNTS_IVAR"] = FLUX * by, FLUX * 0 + by
        columns[f"{start}_MASK"] = np.arange(10) != by
    path = saved(tmp_path, table(columns, DMODCLS="SpecObj"), INSTRUME="GMOS-N")
    best, box = open_fits(path), open_fits(path, hdu="1[BOX_COUNTS]")
    assert_agree(best.data, np.r_[np.nan, FLUX[2:]])
    assert (best.spectral.kind, best.spectral.centres[0]) == ("WAVE", 5201)
    assert_agree(box.variance[:3], [0.5, 0.5, np.nan])
    assert box.spectral.centres[0] == 6200


def rows(folder, waves, **more):
    fluxes = [FLUX * 0 + number for number in range(len(waves))]
    columns = {"WAVELENGTH": waves, "FLUX": fluxes, "ERROR": np.add(fluxes, 1), **more}
    return saved(folder, table(columns, "SCI", UNITS), TELESCOP="HST")


def test_spectra_on_one_grid_are_stacked(tmp_path):
    path = rows(tmp_path, [WAVE] * 3)
    assert_agree(open_fits(path).variance, [[1, 4, 9]] * 10)
    assert_agree(open_fits(path, spectrum=2).data, [2] * 10)


def test_orders_are_joined_in_the_middle_of_their_overlap(tmp_path):
    path = rows(tmp_path, [WAVE + 50, WAVE + 6, WAVE])
    array, said = opened(path)
    assert "3 orders or segments" in said
    assert array.spectral.centres.tolist() == [*range(1200, 1216), *range(1250, 1260)]
    assert array.data.tolist() == [2] * 8 + [1] * 8 + [0] * 10
    assert_agree(array.variance, (array.data + 1) ** 2)
    assert_agree(array.spectral.steps, [1] * 26)  # a gap does not widen the channels beside it
    assert_agree(open_fits(path, spectrum=1).spectral.centres, WAVE + 6)


def test_spectra_of_different_things_are_not_joined(tmp_path):
    array, said = opened(rows(tmp_path, [WAVE, WAVE + 0.3]))
    assert "the first is read" in said
    assert array.data.tolist() == [0] * 10


def test_orders_listed_one_after_another_are_joined_and_shuffled_rows_sorted(tmp_path):
    listed = {"WAVE": np.r_[WAVE, WAVE + 6], "FLUX": np.r_[FLUX * 0, FLUX * 0 + 1]}
    array, _ = opened(saved(tmp_path, table(listed, units=UNITS)))
    assert array.data.tolist() == [0] * 8 + [1] * 8
    order = np.random.default_rng(0).permutation(10)
    shuffled = table({"WAVE": WAVE[order], "FLUX": FLUX[order]}, units=UNITS)
    assert_agree(open_fits(saved(tmp_path, shuffled)).data, FLUX)


def test_a_spectrum_in_rows_of_variable_length_opens(tmp_path):
    wave = fits.Column("WAVE", "PD()", "Angstrom", array=ragged(WAVE, WAVE[:4] + 20))
    path = of_columns(tmp_path, wave, fits.Column("FLUX", "PE()", array=ragged(FLUX, FLUX[:4])))
    assert_agree(opened(path)[0].data, np.r_[FLUX, FLUX[:4]])


def test_a_stamp_in_each_row_is_read_and_not_its_aperture(tmp_path):
    stamps = np.stack([ONE, 2 * ONE, 3 * ONE])
    columns = {"TIME": [1.0, 2, 3], "FLUX": stamps, "FLUX_ERR": stamps, "QUALITY": [0, 32, 64]}
    sky = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 9.0, "CRVAL2": 8.0}
    aperture = image(ONE, "APERTURE", CDELT1=-0.01, CDELT2=0.01, CRPIX1=1, CRPIX2=1, **sky)
    array, said = opened(saved(tmp_path, table(columns, "PIXELS"), aperture, TELESCOP="TESS"))
    assert_agree(array.variance[:, 0, 0], [1, np.nan, 9])
    assert array.sky.to_world(0, 0) == pytest.approx((9, 8))
    assert "For their times" in said


def test_a_catalogue_is_sent_to_the_reader_of_tables(tmp_path):
    path = saved(tmp_path, table({"RA": [1.0], "FLUX": [2.0] * u.Jy}, "OBJECTS"))
    with pytest.raises(AflakError, match='Open its table with "Read table"'):
        open_fits(path)
    assert list_fits(path, tables=True) == {"OBJECTS": "rows: 1, columns: 2"}


_CELLS = st.sampled_from([0, 1, 2.5, -3, 7, np.nan, np.inf])
_NAMES = ["WAVE", "LOGLAM", "TIME", "FLUX", "ERR", "IVAR", "MASK", "WEIGHT", "ORDER", "ERR_X"]


@settings(deadline=None)
@given(st.data())
def test_any_table_is_read_or_refused_in_our_own_words(tmp_path_factory, data):
    count, columns = data.draw(st.integers(0, 3)), {}
    for name in ["FLUX", *data.draw(st.lists(st.sampled_from(_NAMES), min_size=1, max_size=6))]:
        shape = count, *data.draw(st.sampled_from([(), (), (3,), (3,), (1, 3), (3, 2)]))
        cells = np.resize(data.draw(st.lists(_CELLS, min_size=1, max_size=9)), shape)
        columns[name] = data.draw(st.sampled_from([cells * 1.0, cells > 0, cells.astype("U4")]))
    path = saved(tmp_path_factory.mktemp("any"), table(columns))
    with contextlib.suppress(AflakError):
        array, _ = opened(path, spectrum=data.draw(st.sampled_from([None, 1])))
        assert array.data.shape == array.shape
        assert not np.isinf(array.data).any()
