"""Value types and port types, the codec, and input files."""
