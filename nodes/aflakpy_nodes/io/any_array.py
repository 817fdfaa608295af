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
        The file, or a folder of pictures to stack.
    grey
        Whether to turn a colour picture into a grey one.

    Returns
    -------
    result
        The data.
    """
    suffix = file.path.suffix.lower()
    if suffix in PICTURES or _is_folder_of_pictures(file):
        return read_image(file, grey=grey)
    array = read_numpy(file) if suffix in NUMPY_SUFFIXES else read_fits(file)
    return collapse(array, (0,), mean=True) if grey and array.axes[:1] == (COLOUR_AXIS,) else array


def _is_folder_of_pictures(file: InputFile) -> bool:
    members = file.path.glob("*") if file.is_path and not file.in_memory else ()
    is_casa = (file.path / "table.dat").exists()
    return not is_casa and any(member.suffix.lower() in PICTURES for member in members)
