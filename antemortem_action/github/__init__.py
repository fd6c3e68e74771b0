"""GitHub: its events, its REST API, and the files and log of its runner."""
