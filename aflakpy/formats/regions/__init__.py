"""Region files: DS9's, which are read and written, and CASA's, which are read."""
