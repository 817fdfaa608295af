"""The window, in Dear PyGui. It draws the state of `editor`, forwards input and decides nothing."""
