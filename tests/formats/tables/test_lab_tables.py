"""Measurements as spreadsheets and ImageJ save them."""

import astropy.units as u
import pytest

from aflakpy import AflakWarning
from aflakpy.formats.delimited import parse_table


@pytest.mark.parametrize(
    "text",
    [
        "Well,Area\nA1,1.5\nA2,2\nA3,4.5\nMean,2.67\nSD,1.61\n",
        "Well;Area\nA1;1,5\nA2;2\nN;4,5\n;\nn;3\nAverage;2,666666667\nSEM;0,93\n",
        " ,Label,Area\n1,a,1.5\n2,a,2\n3,a,4.5\n4,Mean,2.667\n5,SD,1.607\n6,Min,1.5\n7,Max,4.5\n",
        "Trial,Area\n1,1.5\n2,2\n3,4.5\nTotal,8\nMean,2.7\n",
        "Well,Area\nA1,1.5\nA2,2\nA3,4.5\nMean (n=3),2.67\nStd. error,0.9\nRange,3\n95% CI,4\n",
        "Well,Area\nA1,1.5%\nA2,2.0%\nA3,4.5%\nMean,2.7%\n",
    ],
)
def test_the_statistics_below_a_table_are_no_measurements(text):
    with pytest.warns(AflakWarning, match="statistics"):
        assert parse_table(text).numbers("Area").tolist() == [1.5, 2, 4.5]


def test_a_row_that_is_only_called_a_mean_stays():
    table = parse_table("filter,size,time\ngauss,3,1.25\nbox,3,9.50\nmean,3,0.75\n")
    assert table.numbers("time").tolist() == [1.25, 9.5, 0.75]


def test_percentages_are_numbers():
    table = parse_table("id;yield;note\na;12%;5%\nb;13,5 %;low\nc;;\n")
    assert table.numbers("yield")[:2].tolist() == [12, 13.5]
    assert table.units == {"yield": u.percent}
