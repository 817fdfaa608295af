"""Tables as ECSV."""

import io
from typing import BinaryIO

from aflakpy.values.table import Table


def write_ecsv(table: Table, stream: BinaryIO) -> None:
    from astropy.table import Table as AstropyTable

    text = io.StringIO()
    AstropyTable(dict(table.columns), units=dict(table.units)).write(text, format="ascii.ecsv")
    stream.write(text.getvalue().encode())
