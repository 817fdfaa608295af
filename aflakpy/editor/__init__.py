"""The editor without a toolkit: all that it knows and decides."""
