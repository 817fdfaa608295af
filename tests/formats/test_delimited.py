import contextlib
import csv
import io

import astropy.units as u
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aflakpy import AflakError
from aflakpy.formats.delimited import parse_rows, parse_table, plain_number
from aflakpy.runtime.context import Context


@given(
    st.lists(
        st.tuples(
            st.floats(allow_nan=False),
            st.integers(-(10**17), 10**17),
            st.text('ab,;"\t\n é', max_size=5),
        ),
        min_size=1,
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_python_s_csv_writes_is_read_back(rows, delimiter):
    rows = [(x, n, f"<{text}>") for x, n, text in rows]
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(
        [("x", "n", "t"), *rows]
    )
    assert (
        list(zip(*(c.tolist() for c in parse_table(text.getvalue()).columns.values()), strict=True))
        == rows
    )


def parsed(text, **settings):
    """Return the columns as lists with None for NaN, the units as text, and the warnings."""
    with (context := Context()).active():
        table = parse_table(text, **settings)
    columns = {n: [v if v == v else None for v in c.tolist()] for n, c in table.columns.items()}
    return columns, {name: str(unit) for name, unit in table.units.items()}, context.warnings


SPECTRUM = {"wave": [4000, 4001], "flux": [1.5, -2.25]}


@pytest.mark.parametrize(
    "text",
    [
        "# wave flux\n4000 1.5\n4001 -2.25\n",
        "#wave,flux\n4000,1.5\n4001,-2.25\n",
        "# wave, flux\n4000\t1.5\n4001\t-2.25\n",
        "# object: M31\n# A spectrum\n#  wave   flux\n# -----------\n 4000 1.5\n 4001 -2.25\n",
        "# wave flux\n# Made yesterday\n4000 1.5\n4001 -2.25\n",
        "# wave flux\n#3999 7\n4000 1.5\n4001 -2.25\n",
        "% wave flux\n4000 1.5\n% no good\n4001 -2.25\n",
        "%wave flux\n4000 1.5\n4001 -2.25\n",
        "; wave flux\n4000 1.5\n4001 -2.25\n",
        "wave, flux\n4000 1.5\n4001 -2.25\n",
        f"wave|flux\n4000|1.5\n4001|-2.25\n{'=' * 80}\n",
        "# Columns: wave flux\n4000 1.5\n4001 -2.25\n",
        "# 1 wave\n# 2 flux\n4000 1.5\n4001 -2.25\n",
        'wave,flux\n4000,1.5\n#4000.5,9\n# 4000.7,"9\n4001,-2.25\n',
        "wave flux\n4000 1.5 # bright\n4001\t-2.25\n",
        "wave flux\n4000 1,5\n4001 -2,25\n",
        "wave\t\tflux\n4000\t1.5\n4001\t-2.25\n",
        "wave\tflux\n4,000\t1.5\n4,001\t\N{MINUS SIGN}2.25\n",
        "wave flux\n4000 1.5D+00\n4001 -2.25d+00\n",
        "My spectrum,\n,\nwave,flux\n4000,1.5\n4001,-2.25\n",
        "| wave | flux |\n|------|-----:|\n| 4000 | 1.5 |\n| 4001 | -2.25 |\n",
        "+----+----+\n|wave|flux|\n+----+----+\n|4000|1.5|\n|4001|-2.25|\n+----+----+\n",
        "wave  flux\n---- -----\n4000   1.5\n4001 -2.25\n",
    ],
)
def test_a_spectrum_reads_the_same_however_it_was_typed(text):
    assert parsed(text) == (SPECTRUM, {}, [])


@pytest.mark.parametrize(
    "text",
    [
        "wave,flux\nnm,Jy\n4000,1.5\n4001,-2.25\n",
        "wave;flux\n[nm];(Jy)\n4000;1,5\n4001;-2,25\n",
        "#wave flux\nnm Jy\n4000 1.5\n4001 -2.25\n",
        "# wave flux\n# nm Jy\n4000 1.5\n4001 -2.25\n",
        "# wave [nm] flux [Jy]\n4000 1.5\n4001 -2.25\n",
        "wave [nm],flux\n-,Jy\n4000,1.5\n4001,-2.25\n",
        "wave [nm] flux[Jy]\n4000 1.5\n4001 -2.25\n",
        "#Title: x\n\nwave\tflux\nnm\tJy\n----\t----\n4000\t 1.5\n4001\t-2.25\n",
    ],
)
def test_units_are_found_in_a_heading_or_below_it(text):
    assert parsed(text) == (SPECTRUM, {"wave": "nm", "flux": "Jy"}, [])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Instrument,X\nOperator,Y\n\nwave,flux\n4000,1.5\n4001,-2.25\n", "from line 4"),
        ("wave,flux\n4000,1.5\n4001,-2.25\nTotal,-0.75\n", "totals"),
        ("wave,flux\n4000,1.5\n4001,-2.25\n,\nSource: our lab,\n", "notes"),
        ("wave\tflux\n4000\t1.5\n4001\t-2.25\n>>>End<<<\n", "notes"),
    ],
)
def test_what_is_left_out_above_or_below_is_said(text, said):
    columns, _, (warning,) = parsed(text)
    assert (columns, said in warning) == (SPECTRUM, True)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("NGC1 1.5\nNGC2 2.5\n", {"col1": ["NGC1", "NGC2"], "col2": [1.5, 2.5]}),
        ("# name v\nVega 1.5\nAltair 2\n", {"name": ["Vega", "Altair"], "v": [1.5, 2]}),
        ("name    v\nM 31    1\nVega    2\n", {"name": ["M 31", "Vega"], "v": [1, 2]}),
        ("name\nM 31\nNGC 1275\n", {"name": ["M 31", "NGC 1275"]}),
        ("1 2\nnan nan\n", {"col1": [1, None], "col2": [2, None]}),
        ("a,b\n-,-\n1,2\n", {"a": [1], "b": [2]}),
        (",name\n0,a\n1,b\n", {"col1": [0, 1], "name": ["a", "b"]}),
        (",0\n0,1.5\n1,2.5\n", {"col1": [0, 1], "0": [1.5, 2.5]}),
        (",5\n0,1.5\n1,2.5\n", {"col1": [None, 0, 1], "col2": [5, 1.5, 2.5]}),
        ("a\tb\nx\t1\t2\ny\t3\t4\n", {"col1": ["x", "y"], "a": [1, 3], "b": [2, 4]}),
        ("a,b\nx,1\n\ny,\n", {"a": ["x", "y"], "b": [1, None]}),
        ("# From http://example.org\n1 2\n", {"col1": [1], "col2": [2]}),
        ("# from A. Name, priv. comm.\n1 2\n", {"col1": [1], "col2": [2]}),
        ("# GDR2 Revised\n# a: 1\n# b: 2\n# c: 3\n1 2\n", {"col1": [1], "col2": [2]}),
        ("# By: me\n# Our camera\n# a: 1\n# b: 2\n# c: 3\n1 2\n", {"col1": [1], "col2": [2]}),
        ('x\n""\n3\n', {"x": [None, 3]}),
        ('refs\n"1,2,3"\n"3,4"\n', {"refs": ["1,2,3", "3,4"]}),
        ('"a"\n"1" 2.5\n"2" 3\n', {"col1": [1, 2], "a": [2.5, 3]}),
        ("# name ra\nM31 00:42:44.3\n", {"name": ["M31"], "ra": ["00:42:44.3"]}),
        ("flux\n1,5\n2,25\n", {"flux": [1.5, 2.25]}),
        ("a;b\n1,500;2\n", {"a": [1.5], "b": [2]}),
        ("a\tb\n1,500\t0,5\n", {"a": [1.5], "b": [0.5]}),
        ("a;b\n1.118,5;131.500\n", {"a": [1118.5], "b": [131500]}),
        ("kind,n\npart,1\nrest,5\ntotal,9\n", {"kind": ["part", "rest", "total"], "n": [1, 5, 9]}),
        ("sign,el,x\n-,Na,#N/A\n-,Na,1\n", {"sign": ["-", "-"], "el": ["Na"] * 2, "x": [None, 1]}),
        ("x,y\n#N/A,1\n2,3\n", {"x": [None, 2], "y": [1, 3]}),
        ("band,x\ng,\nr,2\n", {"band": ["g", "r"], "x": [None, 2]}),
        ('note,x\n"a\n# b",=1+1\n', {"note": ["a\n# b"], "x": ["=1+1"]}),
        ("id,x\n5966029325870896513,1\n2,2\n", {"id": [5966029325870896513, 2], "x": [1, 2]}),
        ("id,x\n5966029325870896513,1\nnan,2\n", {"id": ["5966029325870896513", ""], "x": [1, 2]}),
        ("id,x\n18446744073709551615,-00\n", {"id": ["18446744073709551615"], "x": ["-00"]}),
    ],
)
def test_cells_keep_their_meaning(text, columns):
    assert parsed(text) == (columns, {}, [])


@pytest.mark.parametrize(
    "mark", ["?", "-", "--", "...", "INDEF", "None", "\\N", "*****", "NULL", "~"]
)
def test_the_usual_marks_are_missing_numbers(mark):
    assert parsed(f"a b\n{mark} 1\n2.5 2\n")[0] == {"a": [None, 2.5], "b": [1, 2]}


@pytest.mark.parametrize(
    ("text", "named", "setting", "columns"),
    [
        ("a\tb\n1,500\t2\n", "decimal", ".", {"a": [1500], "b": [2]}),
        ('a,b\n"1,500",2\n', "decimal", ",", {"a": [1.5], "b": [2]}),
        ("a;b\n0,5;131.500\n", "decimal", ",", {"a": [0.5], "b": [131500]}),
        ("n;red\n0;118.545\n", "decimal", ",", {"n": [0], "red": [118545]}),
        ("air speed\n1,5\n", "delimiter", "\t", {"air speed": [1.5]}),
    ],
)
def test_what_is_ambiguous_is_refused_until_a_setting_decides(text, named, setting, columns):
    with pytest.raises(AflakError, match=f'Set "{named}"'):
        parse_table(text)
    assert parsed(text, **{named: setting})[0] == columns


@pytest.mark.parametrize(
    ("text", "named", "setting", "columns"),
    [
        ("a,b\nx,1\n#y,2\n", "comment", "", {"a": ["x", "#y"], "b": [1, 2]}),
        ("a\n1\n2\nbad\n", "missing", ["bad", "2.0"], {"a": [1, None, None]}),
        ("a,b\n#ff0000,1\n", "comment", "", {"a": ["#ff0000"]}),
        ("a\n5m\n6\n7\n", "missing", ["5m"], {"a": [None, 6, 7]}),
        ("0,1,2\n0.5,1.5,2.5\n", "heading", 0, {"col1": [0, 0.5]}),
        (",400.5,410.2\na,1,2\nb,3,4\n", "heading", 1, {"400.5": [1, 3]}),
        ("star,5\nVega,1\n", "heading", 1, {"star": ["Vega"], "5": [1]}),
        ("star,1990,1991\nVega,1,3\n", "heading", 0, {"col1": ["star", "Vega"]}),
    ],
)
def test_what_is_doubtful_is_said_until_a_setting_decides(text, named, setting, columns):
    assert f'"{named}"' in parsed(text)[2][0]
    found, _, warnings = parsed(text, **{named: setting})
    assert ({name: found[name] for name in columns}, warnings) == (columns, [])


@pytest.mark.parametrize("text", ["1 2\n1 2 3\n4 5 6\n", "a,b\n1,5,2,5\n3,5,4,5\n"])
def test_a_first_row_of_another_width_is_not_passed_over(text):
    with pytest.raises(AflakError, match="Line 2"):
        parse_table(text)


@pytest.mark.parametrize(
    "heading",
    [
        *("Ha/[NII]", "[OIII]/Hb", "[NII]", "flux [OIII]", "EW [O II] 3727", "log [Fe/H]", "x[0]"),
        *("mean [M/H]", "N(H)", "log(M)", "E(B-V)", "mag (g)", "flux (corrected)"),
        *("RA (J2000)", "Dec [B1950]", "N (H2)"),
    ],
)
def test_brackets_that_hold_no_unit_stay_in_the_name(heading):
    assert parsed(f"{heading},n\n1,2\n") == ({heading: [1], "n": [2]}, {}, [])


@pytest.mark.parametrize(
    ("heading", "name", "unit"),
    [
        ("[OIII] [erg/s]", "[OIII]", u.erg / u.s),
        ("X (m)", "x", u.m),
        ("Wavelength(nm)", "Wavelength(nm)", u.nm),
        ("T [°C]", "T", u.deg_C),
        ("Temp (C)", "temp", u.deg_C),
        ("charge [C]", "charge", u.C),
        ("conc (M)", "conc", u.mol / u.L),
        ("logg [cm/s2]", "logg", u.dex),
        ("Log time (s)", "log time", u.s),
        ("current [A]", "current", u.A),
        ("I (A)", "I", u.A),
        ("response [A/W]", "response", u.A / u.W),
        ("lambda [A]", "lambda", u.Angstrom),
        ("I [erg/s/A]", "I", u.erg / u.s / u.Angstrom),
        ("EW [mA]", "EW", u.Angstrom / 1000),
    ],
)
def test_a_heading_gives_its_unit(heading, name, unit):
    table = parse_table(f"{heading},n\n1,2\n")
    assert table.units[table.name_of(name)] == u.Unit(unit)


def test_an_a_that_nothing_explains_is_said_to_be_taken_for_angstrom():
    assert '"ampere"' in parsed("x [A]\n1\n")[2][0]


def test_digits_that_are_kept_as_text_still_serve_as_numbers():
    assert parse_table("month\n09\n10\n").numbers("month").tolist() == [9, 10]


def test_minus_zero_degrees_keep_their_sign():
    assert str(parse_table("d m\n-0 30\n12 10\n").columns["d"][0]) == "-0.0"


def test_a_repeated_heading_gains_its_column_s_number():
    columns, _, (warning,) = parsed("a,err,b,err\n1,2,3,4\n")
    assert (columns["err"], columns["err_4"], "err_4" in warning) == ([2], [4], True)


def test_an_instrument_s_settings_are_not_taken_for_headings():
    text = "User: me\nMode: fast\nScans to average: 3\n>>>Begin the data<<<\n" + "1\t2.5\n" * 9
    assert parsed(text)[0] == {"col1": [1] * 9, "col2": [2.5] * 9}


def test_rows_may_start_below_a_line_that_is_no_headings():
    with pytest.raises(AflakError, match='set "heading" to the line above'):
        parse_table(text := "2\n1 2\n3 4\n")
    assert parsed(text, heading=1)[0] == {"col1": [1, 3], "col2": [2, 4]}


def test_a_row_that_is_cut_short_is_not_taken_for_a_note():
    with pytest.raises(AflakError, match="Line 4"):
        parse_table("a,b\n1,2\n3,4\n5e")


def test_a_batch_s_totals_are_no_run():
    with pytest.warns(UserWarning, match="totals"):
        assert parse_rows("name;n\na;1,5\nb;2\nTotal;3,5\n")[0][-1] == ["b", "2"]
    assert parse_rows("how,n\nmin,1\nmax,2\nsum,3\n")[0][-1] == ["sum", "3"]


def test_a_lone_number_of_two_readings_is_refused():
    assert [plain_number(text, True) for text in ("1,5", "1.500")] == ["1.5", "1.500"]
    with pytest.raises(AflakError, match=r"1\.5 or 1500"):
        plain_number("1,500", True)
    with pytest.raises(AflakError, match=r"1\.5 or 1500"):
        parse_rows("a;b\nx;1.500\n")
    assert parse_rows("a;b\n0.5;1.500\n")[0][1] == ["0.5", "1.500"]


@given(
    st.lists(st.tuples(st.floats(-1e9, 1e9), st.integers(-(2**63), 2**63 - 1)), min_size=1),
    st.sampled_from(["\t", ";", " ", "   ", "|"]),
    st.sampled_from(".,"),
    st.sampled_from(["", "#", "# "]),
    st.sampled_from(["", "# made: today\n", "\n"]),
    st.sampled_from(["\n", "\r\n", "\n\n", "\n#7 7\n"]),
)
def test_numbers_are_read_back_in_any_dialect(rows, delimiter, decimal, comment, above, end):
    lines = [f"{x:.17e}{delimiter}{n}".replace(".", decimal) for x, n in rows]
    text = above + end.join([f"{comment}x{delimiter}n", *lines])
    assert parsed(text)[0] == dict(zip("xn", map(list, zip(*rows, strict=True)), strict=True))


@pytest.mark.parametrize("late", ["007,1,1", "1,,1", "1,x,1", ",,", "1,1,1e3", "1,inf,?"])
def test_a_late_oddity_reads_the_same_by_numpy_as_by_csv(late):
    text = "a,b,c\n" + "1,2.5,3\n" * 1000 + late
    assert parsed(text) == parsed(text + "\n# which NumPy is not given")


@given(st.text('01.,;-e#"x[]( \t\n|', max_size=40))
def test_no_text_gives_a_raw_exception(text):
    with contextlib.suppress(AflakError):
        parsed(text)


def test_a_blank_cell_in_aligned_columns_shifts_nothing():
    table = parse_table("name     z    mag\nNGC 1    0.1\nM31      0.2  12.5\nNGC 22         13\n")
    assert list(table.column("name")) == ["NGC 1", "M31", "NGC 22"]
    np.testing.assert_array_equal(table.numbers("z"), [0.1, 0.2, np.nan])
    np.testing.assert_array_equal(table.numbers("mag"), [np.nan, 12.5, 13])


def test_a_conductivity_is_in_siemens_and_not_in_seconds():
    assert parsed("EC [S/m],slowness [s/m]\n1,2\n3,4\n")[1] == {"EC": "S / m", "slowness": "s / m"}


def test_a_heading_that_is_wrapped_in_its_cell_keeps_its_unit_on_one_line():
    columns, units, _ = parsed('id,"Mass\n(kg)","Body\nlength [mm]"\n1,2,3\n2,3,4\n')
    assert list(columns) == ["id", "Mass (kg)", "Body length"]
    assert units == {"Mass (kg)": "kg", "Body length": "mm"}


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        ("IC50 (\N{MICRO SIGN}M)", u.umol / u.L),
        ("rate (nM/min)", u.nmol / u.L / u.min),
        ("eps (mM-1 cm-1)", u.L / u.mmol / u.cm),
        ("NaCl (M)", u.mol / u.L),
        ("Height (M)", u.m),
        ("Time (m)", u.min),
        ("Intensity (au)", u.one),
        ("a (au)", u.au),
    ],
)
def test_a_laboratory_s_units_are_not_an_astronomer_s(heading, unit):
    assert parse_table(f"{heading},n\n1,2\n").units.get(heading, u.one) == unit
