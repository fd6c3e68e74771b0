"""The contents of files by their git ids, from archives, batches and single requests, kept on disk."""

import base64
import os
import threading
from collections.abc import Container, Sequence
from contextlib import suppress
from functools import cached_property
from sys import intern
from typing import IO

from antemortem_action import limits
from antemortem_action.digest import blob_id
from antemortem_action.github.client import Client
from antemortem_action.github.failures import GitHubFailure


class Blobs:
    """Commits share it, so a file that two of them hold is fetched once. `batched` are those that a batch has tried."""

    def __init__(self, client: Client) -> None:
        self.batched: set[str] = set()
        self._client = client
        self._places: dict[str, tuple[int, int]] = {}
        self._unpacked: set[str] = set()
        self._writing = threading.Lock()
        self._downloading = threading.Lock()

    def __contains__(self, sha: str) -> bool:
        return sha in self._places

    def get(self, sha: str) -> bytes | None:
        place = self._places.get(sha)
        return place and os.pread(self._contents.fileno(), *place)

    def fetch(self, sha: str) -> None:
        self._keep(sha, fetch_blob(self._client, sha))

    def fetch_texts(self, shas: Sequence[str]) -> None:
        """Takes a batch in one request. GraphQL alters what is binary, long or not UTF-8, so that is not taken."""
        with suppress(GitHubFailure):  # As with an archive.
            for blob in self._client.objects([(sha, "... on Blob { text }") for sha in shas]):
                if blob and blob["text"]:
                    self._take(blob["text"].encode(errors="replace"), shas)
            self.batched.update(shas)

    def unpack(self, commit: str, wanted: Container[str]) -> None:
        """Takes these blobs from the commit's archive, once. `.gitattributes` can drop or alter files in an archive,
        so each is known by the hash of its content and never by its name."""
        import tarfile
        import tempfile
        import zlib

        with self._downloading:
            if commit in self._unpacked:
                return
            self._unpacked.add(commit)
            try:
                with tempfile.TemporaryFile() as download:
                    self._client.download_archive(commit, download)
                    download.seek(0)
                    with tarfile.open(fileobj=download, mode="r|gz") as archive:
                        while member := archive.next():
                            archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
                            small = member.isfile() and member.size <= limits.SEARCHED_FILE_BYTES
                            if small and (file := archive.extractfile(member)):
                                self._take(file.read(), wanted)
            except (GitHubFailure, tarfile.TarError, zlib.error, EOFError, OSError):
                pass  # What is not here is fetched blob by blob, and a failure there is reported.

    def _take(self, data: bytes, wanted: Container[str]) -> None:
        if (sha := blob_id(data)) not in wanted:
            data = data.replace(b"\r\n", b"\n")  # Undoes `eol=crlf`.
            sha = blob_id(data)
        if sha in wanted:
            self._keep(sha, data)

    def _keep(self, sha: str, data: bytes) -> None:
        with self._writing:
            if sha not in self._places:
                offset = self._contents.tell()
                self._contents.write(data)
                self._contents.flush()
                self._places[intern(sha)] = (len(data), offset)

    @cached_property
    def _contents(self) -> IO[bytes]:
        """One nameless file holds all contents, so no path from an archive ever reaches the file system."""
        import tempfile
        import weakref

        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file


def fetch_blob(client: Client, sha: str) -> bytes:
    data = base64.b64decode(client.call("git.get_blob", file_sha=sha)["content"])
    if blob_id(data) != sha:
        raise GitHubFailure(f"GitHub sent other content for the blob {sha}.", "Re-run the job.")
    return data
