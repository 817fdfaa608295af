import io

import astropy.units as u
import numpy as np
from astropy.table import Table as AstropyTable

from aflakpy import Table
from aflakpy.formats.ecsv import write_ecsv


def test_astropy_reads_back_a_table_whose_name_for_a_column_has_a_line_break():
    table = Table({"id": np.arange(2), "Body\nmass": np.array([1.5, 2])}, {"Body\nmass": u.kg})
    write_ecsv(table, stream := io.BytesIO())
    back = AstropyTable.read(stream.getvalue().decode().splitlines(), format="ascii.ecsv")
    assert back["Body mass"].quantity.to_value(u.g).tolist() == [1500, 2000]
