"""The one list of risks: how they merge, what answers them, and what is remembered."""
