"""Sells seats for one venue."""
