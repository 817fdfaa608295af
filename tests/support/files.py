"""Files for a reader to open."""

from aflakpy import InputFile
from aflakpy_nodes.io import read_fits
from tests.support.outside import real_fits


def file(path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return InputFile(str(path))


def real(name, **options):
    return read_fits(InputFile(str(real_fits(name))), **options)
