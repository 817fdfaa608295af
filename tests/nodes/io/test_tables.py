import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table as PeerTable

from aflakpy import AflakError
from aflakpy_nodes import io as nodes
from tests.support.files import file


@pytest.mark.parametrize(
    "text",
    [
        "id,flux [Jy]\n007,1.5\n008,\n",
        "\ufeffid;flux [Jy]\r\n007;1,5\r\n\r\n008;\r\n;\r\n",
        'sep=;\n"id";"flux [Jy]";\n007; 1,5 ;\n008;NA;',
        "# a comment\nid\tflux [Jy]\r007\t1.5\r008\t\r",
        'id   "flux [Jy]"\n  007   1.5\n008   nan \n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    table = nodes.read_table(file(tmp_path / "a.csv", text))
    np.testing.assert_equal(
        dict(table.columns), {"id": np.array(["007", "008"]), "flux": [1.5, np.nan]}
    )
    assert table.units == {"flux": u.Jy}


def test_points_beside_decimal_commas_are_not_taken_for_decimals(tmp_path):
    mixed = file(tmp_path / "a.csv", "a;b;c\n1.118,5;131.500;0.125\n")
    with pytest.raises(AflakError, match=r'131\.500.*Set "decimal"'):
        nodes.read_table(mixed)
    table = nodes.read_table(mixed, decimal="comma")
    assert table.matrix("abc").tolist() == [[1118.5, 131500, 0.125]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n3\n", "Line 3"),
        ("a,a\n1,2\n", "Two columns"),
        ("é\n1\n".encode("utf-16"), "UTF-8"),
        ('a\n"1\n', "Line 2"),
    ],
)
def test_a_faulty_table_says_where(tmp_path, content, cause):
    with pytest.raises(AflakError, match=cause):
        nodes.read_table(file(tmp_path / "a.csv", content))


def test_astropy_s_ecsv_is_read_with_units_and_blanks(tmp_path):
    PeerTable({"n": np.ma.array([1, 2], mask=[0, 1]), "v": [1.0, 2] * u.km / u.s}).write(
        tmp_path / "a.ecsv"
    )
    table = nodes.read_table(file(tmp_path / "a.ecsv"))
    np.testing.assert_equal(dict(table.columns), {"n": [1, np.nan], "v": [1, 2]})
    assert table.units == {"v": u.km / u.s}
