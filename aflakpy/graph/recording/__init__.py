"""Makes a graph of the calls in a Python function."""
