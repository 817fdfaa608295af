"""What flows on a wire, and the context of a running node."""

# Importing a type registers it, and a file may name any of these before a pack does.
from aflakpy.values import array, band, files, region, table  # noqa: F401
