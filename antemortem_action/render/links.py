"""Permalinks to the revisions that were read."""

from dataclasses import dataclass
from urllib.parse import quote


def quoted(path: str) -> str:
    """A path as part of a URL, with nothing left that Markdown or HTML gives a meaning."""
    return quote(path, errors="backslashreplace")


@dataclass(frozen=True)
class Links:
    server_url: str
    repository: str
    revision: str
    run_url: str | None = None
    on_pull: bool = True

    def to(self, path: str, start: int | None = None, end: int | None = None) -> str | None:
        """None for a path that a browser would resolve to somewhere outside the repository."""
        if {"", ".", ".."} & set(path.split("/")):
            return None
        url = f"{self.server_url.rstrip('/')}/{quoted(self.repository)}/blob/{quoted(self.revision)}/{quoted(path)}"
        if not start:
            return url
        # GitHub shows Markdown rendered, without line anchors, unless it is asked for the source.
        source = "?plain=1" if path.lower().endswith((".md", ".markdown", ".mdx", ".rst")) else ""
        return f"{url}{source}#L{start}" + (f"-L{end}" if end and end > start else "")
