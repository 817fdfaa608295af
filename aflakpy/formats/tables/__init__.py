"""Tables in files other than FITS: their dialects, headings, cells and formats."""

_SUFFIXES = (".csv", ".tsv", ".ecsv", ".txt", ".dat", ".tbl", ".mrt", ".vot", ".xml", ".xlsx")
TABLE_SUFFIXES = (*_SUFFIXES, *(f"{suffix}.gz" for suffix in _SUFFIXES))
