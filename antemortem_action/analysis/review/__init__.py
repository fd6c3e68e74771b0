"""The review of the diff. Start at `code.py`."""
