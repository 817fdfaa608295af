"""The published ways of finding a stroke's corners and shapes."""
