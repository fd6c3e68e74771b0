"""Reads a plan. Whatever is wrong with one comes back as a `Problem`, never as an exception."""

from antemortem_action.core.parsing.plan import parse_document

__all__ = ["parse_document"]
