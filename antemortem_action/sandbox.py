"""The sandbox as a container of the local Docker or podman. Nothing is mounted: the files are copied in."""

import io
import math
import os
import posixpath
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import Any

from antemortem_action import limits
from antemortem_action.errors import SetupError
from antemortem_action.policy.patterns import folders_of
from antemortem_action.ports import Outcome, SandboxFile

LABEL = "antemortem.sandbox"

_USER = 1000
# The container's first process is its clock. It is another user's, so that a run can neither stop nor trace it.
_CLOCK_USER = 65534
_KILLED = 137
_READY = b"antemortem: ready\n"
_REMOVED = ".antemortem-removed"
_LIST = 'pwd -P; [ "$(pwd -P)" = / ] || find . -name .git -prune -print0 -o ! -type d -print0'
_START = f"""exec 2>&1
[ -w "$(pwd -P)" ] || {{ echo "user {_USER} cannot write $(pwd -P), so choose a WORKDIR such as /work"; exit; }}
xargs -0 rm -f -- <{_REMOVED}-files || exit
xargs -0 rmdir -- <{_REMOVED}-folders 2>/dev/null
rm {_REMOVED}-files {_REMOVED}-folders || exit
[ -w "$HOME" ] || export HOME=/tmp
printf '{_READY.decode()}'
exec sh -c "$1"
"""


class ContainerSandbox:
    """The engine is first asked when something has to run. It is never told to pull."""

    def __init__(self, image: str) -> None:
        self.image = image

    def try_out(self) -> None:
        self.run("true", {}, (), limits.RUN_SECONDS)

    def paths(self) -> Sequence[str]:
        return self._contents[1]

    def run(self, command: str, files: Mapping[str, SandboxFile], removed: Collection[str], seconds: float) -> Outcome:
        parent, folder = posixpath.split(self._contents[0])
        archive = _archive(folder, files, removed, self.paths())
        deadline, output = time.monotonic() + seconds, bytearray()
        with self._container(seconds) as container:
            self._engine.put_archive(container, parent, archive)
            process = self._engine.exec_create(container, ["sh", "-c", _START, "sh", command], user=f"{_USER}:{_USER}")
            with closing(self._engine.exec_start(process, stream=True)) as chunks:
                for chunk in chunks:
                    output += chunk
                    if len(output) > limits.RUN_OUTPUT_BYTES:
                        break
            if not output.startswith(_READY):
                raise self._unusable(f"a run could not be prepared ({output[-300:].decode(errors='replace').strip()})")
            printed = bytes(output.removeprefix(_READY))
            if len(output) > limits.RUN_OUTPUT_BYTES:
                return Outcome(_KILLED, printed, "output")
            if time.monotonic() >= deadline:
                return Outcome(_KILLED, printed, "time")
            # Lack of memory can end the whole container, which then is gone.
            with suppress(OSError):
                if (code := self._engine.exec_inspect(process)["ExitCode"]) is not None:
                    return Outcome(code, printed)
            return Outcome(_KILLED, printed)

    @cached_property
    def _engine(self) -> Any:
        try:
            import docker  # type: ignore[import-untyped]
        except ImportError as error:
            fix = "Install antemortem-action with its extra: `antemortem-action[sandbox]`."
            raise SetupError("A sandbox needs the `docker` package.", fix) from error
        try:
            return docker.from_env(timeout=limits.RUN_SECONDS).api
        except docker.errors.DockerException as error:
            fix = "Start Docker or podman's service, and set DOCKER_HOST if its socket is not /var/run/docker.sock."
            raise SetupError("The sandbox's container engine cannot be reached.", fix) from error

    @cached_property
    def _contents(self) -> tuple[str, list[str]]:
        """The working directory and its files. Root lists them, in a container that gets nothing of the change."""
        with self._container(limits.RUN_SECONDS, "DAC_OVERRIDE") as container:
            # A job that is killed between creating a container and starting it leaves one whose clock never ran.
            with suppress(OSError):
                self._engine.prune_containers({"label": LABEL, "until": "1h"})
            process = self._engine.exec_create(container, ["sh", "-c", _LIST], user="0:0")
            output = os.fsdecode(self._engine.exec_start(process))
            if self._engine.exec_inspect(process)["ExitCode"]:
                raise self._unusable("its files cannot be listed")
        folder, _, names = output.partition("\n")
        if folder == "/":
            raise SetupError(f"The sandbox image `{self.image}` has no working directory.", "Give it a WORKDIR.")
        return folder, [name.removeprefix("./") for name in names.split("\0") if name]

    @contextmanager
    def _container(self, seconds: float, *capabilities: str) -> Iterator[str]:
        """A running container, which ends and removes itself after `seconds` whatever becomes of this process."""
        engine = self._engine
        host = engine.create_host_config(
            auto_remove=True,
            network_mode="none",
            cap_drop=["ALL"],
            cap_add=list(capabilities),
            security_opt=["no-new-privileges"],
            mem_limit=limits.RUN_MEMORY_BYTES,
            memswap_limit=limits.RUN_MEMORY_BYTES,
            pids_limit=limits.RUN_PROCESSES,
        )
        try:
            container = engine.create_container(
                self.image,
                entrypoint=["sh", "-c", f"sleep {math.ceil(seconds)} & wait"],
                user=f"{_CLOCK_USER}:{_CLOCK_USER}",
                labels=[LABEL],
                healthcheck={"test": ["NONE"]},
                use_config_proxy=False,
                host_config=host,
            )["Id"]
            try:
                engine.start(container)
                yield container
            finally:
                with suppress(OSError):
                    engine.kill(container)
                with suppress(OSError):
                    engine.remove_container(container, v=True, force=True)
        except OSError as error:  # The errors of `docker` and `requests` are of this kind.
            raise self._unusable(str(getattr(error, "explanation", None) or error)) from error

    def _unusable(self, why: str) -> SetupError:
        return SetupError(
            f"The sandbox image `{self.image}` cannot be used: {why[:300].rstrip('.')}.",
            "Build or pull it first. It needs `sh`, `find` and `xargs`. `antemortem doctor --sandbox IMAGE` tries it.",
        )


def _archive(top: str, files: Mapping[str, SandboxFile], removed: Collection[str], present: Sequence[str]) -> bytes:
    """The engine unpacks it as root. So it empties what has to go, whoever owns that, and hands the folders over."""
    import tarfile  # Here, since most runs have no sandbox.

    kept = folders_of(files)
    gone = [
        path
        for path in removed
        if path not in files and path not in kept and files.keys().isdisjoint(folders_of([path]))
    ]
    emptied = folders_of(gone) - kept
    # Test runners keep their caches in such folders as `node_modules`.
    first_level = {path.partition("/")[0] for path in present if "/" in path} - files.keys()
    lists = {"files": gone, "folders": sorted(emptied, reverse=True)}
    members = dict.fromkeys(gone, SandboxFile()) | dict(files)
    for name, paths in lists.items():
        members[f"{_REMOVED}-{name}"] = SandboxFile(b"".join(os.fsencode(path) + b"\0" for path in paths))
    buffer, now = io.BytesIO(), int(time.time())
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path in sorted({"", *kept, *emptied, *first_level, *members}):
            info, file = tarfile.TarInfo(f"{top}/{path}"), members.get(path)
            info.uid, info.gid, info.mtime = _USER, _USER, now
            info.mode = 0o755 if file is None or file.executable else 0o644
            if file is None:
                info.type = tarfile.DIRTYPE
            elif file.link:
                info.type, info.linkname = tarfile.SYMTYPE, file.link
            else:
                info.size = len(file.data)
            archive.addfile(info, io.BytesIO(file.data) if file else None)
    return buffer.getvalue()
