"""What a run finds in its working directory: one revision's files, masked, and none that may not be sent."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property

from antemortem_action import limits
from antemortem_action.digest import blob_id, digest
from antemortem_action.evidence.reader import Reader
from antemortem_action.evidence.source import masked_bytes
from antemortem_action.policy.secrets import EXCLUDED, SECRETS
from antemortem_action.ports import SandboxFile

# A library's own `cacert.pem` is no credential, and a policy that excludes these folders does not mean to empty them.
_INSTALLED = re.compile(r"(^|/)(node_modules|site-packages|\.?venv|vendor)/")


class Workspace:
    """`tracked` are the paths of every revision that the image may have been built from."""

    def __init__(self, reader: Reader, tracked: Collection[str]) -> None:
        self._reader = reader
        self._tracked = tracked

    @cached_property
    def files(self) -> dict[str, SandboxFile]:
        """Tests need lock files, generated files and binaries, so those are here although no lookup reads them."""
        reader = self._reader
        entries = {path: reader.entry(path) for path in filter(reader.is_visible, reader.snapshot.paths())}
        files = {path: SandboxFile(link=entry.link) for path, entry in entries.items() if entry.link}
        plain = [
            path
            for path, entry in entries.items()
            if entry.kind == "file" and entry.real == path and entry.size <= limits.FILE_BYTES
        ]
        for path, data in reader.snapshot.read(plain).items():
            files[path] = SandboxFile(masked_bytes(path, data), entries[path].executable)
        return files

    @cached_property
    def digest(self) -> str:
        return digest({path: (blob_id(file.data), file.executable, file.link) for path, file in self.files.items()})

    def unwanted(self, present: Iterable[str]) -> list[str]:
        """Those of the image's files that have to go."""
        return [path for path in present if path not in self.files and self._is_unwanted(path)]

    def _is_unwanted(self, path: str) -> bool:
        if path in self._tracked or path.rpartition("/")[2] == ".git":
            return True
        return not _INSTALLED.search(path) and self._reader.withheld(path) in (SECRETS, EXCLUDED)
