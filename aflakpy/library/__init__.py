"""The macro library, shared collections, and the graphs that come with aflakpy."""
