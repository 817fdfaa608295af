"""The built-in packs. Like any other, each arrives through the entry points `aflakpy.nodes`."""
