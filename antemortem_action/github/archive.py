"""A commit's files from one download, kept on disk."""

import os
import tarfile
import tempfile
import zlib

from antemortem_action import limits
from antemortem_action.github.client import Client
from antemortem_action.github.failures import GitHubFailure


class Archive:
    """Only a shortcut. `.gitattributes` can drop or alter files in it, so the reader checks each one's hash."""

    def __init__(self, client: Client, commit: str) -> None:
        # One nameless file holds all contents, so no path from the archive ever reaches the file system.
        self._contents = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._places: dict[str, tuple[int, int]] = {}
        try:
            with tempfile.TemporaryFile() as download:
                client.download_archive(commit, download)
                download.seek(0)
                with tarfile.open(fileobj=download, mode="r|gz") as archive:
                    self._unpack(archive)
        except (GitHubFailure, tarfile.TarError, zlib.error, EOFError, OSError):
            pass  # What is not here is fetched blob by blob, and a failure there is reported.

    def read(self, path: str) -> bytes | None:
        place = self._places.get(path)
        return place and os.pread(self._contents.fileno(), *place)

    def _unpack(self, archive: tarfile.TarFile) -> None:
        for member in archive:
            if member.isfile() and member.size <= limits.EVIDENCE_BYTES and (file := archive.extractfile(member)):
                self._places[member.name.partition("/")[2]] = (member.size, self._contents.tell())
                self._contents.write(file.read())
