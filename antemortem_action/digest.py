"""Digests of content."""

import hashlib
import json


def digest(*parts: object) -> str:
    """A hex digest of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def squeeze(text: str) -> str:
    """The text without any whitespace."""
    return "".join(text.split())


def blob_id(data: bytes) -> str:
    """The name that git gives to a file with this content."""
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()
