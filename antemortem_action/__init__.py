"""A merge gate for plans."""

__version__ = "0.1.0"
