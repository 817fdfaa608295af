"""Tables in files other than FITS: their dialects, headings, cells and formats."""
