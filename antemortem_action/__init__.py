"""A merge gate for plans."""

__version__ = "0.3.0"
