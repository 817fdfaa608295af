"""Results that were saved as msgpack."""

from aflakpy import InputFile, load_value, node, reader


@reader(".msgpack")
@node("io.read_value", version=1)
def read_value(file: InputFile) -> object:
    """Open a result that was exported as .msgpack.

    Parameters
    ----------
    file
        The result.

    Returns
    -------
    result
        The value, of whatever type it had.
    """
    return load_value(file.path)
