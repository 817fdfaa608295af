"""An array from a file of any kind."""

from aflakpy import COLOUR_AXIS, Array, InputFile, collapse, node, reader
from aflakpy_nodes.io.exploring import explorer_of
from aflakpy_nodes.io.fits import read_fits
from aflakpy_nodes.io.images import PICTURES, read_image
from aflakpy_nodes.io.npy import NUMPY_SUFFIXES, read_numpy


@reader(explore=explorer_of, default=True)
@node("io.read_array", version=2, title="Read any array")
def read_array(file: InputFile, *, grey: bool = False) -> Array:
    """Open a picture, a NumPy file or a FITS file, by its suffix, with that reader's defaults.

    Parameters
    ----------
    file
        The file.
    grey
        Whether to turn a colour picture into a grey one.

    Returns
    -------
    result
        The data.
    """
    suffix = file.path.suffix.lower()
    if suffix in PICTURES:
        return read_image(file, grey=grey)
    array = read_numpy(file) if suffix in NUMPY_SUFFIXES else read_fits(file)
    return collapse(array, (0,), mean=True) if grey and array.axes[:1] == (COLOUR_AXIS,) else array
