"""Runs one graph many times: over files, over values, or over the rows of a table."""
