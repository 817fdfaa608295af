"""Results that were saved as msgpack."""

from aflakpy import AflakError, InputFile, load_value, node, reader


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
    if file.in_memory:
        raise AflakError(f"{file} is no saved result: this node reads only files.")
    return load_value(file.path)
