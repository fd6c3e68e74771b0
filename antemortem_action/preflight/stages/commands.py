"""The lint and test stages: the repository's own commands."""

import hashlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

from antemortem_action.errors import SetupError
from antemortem_action.local.files import write_atomic
from antemortem_action.local.git import Git
from antemortem_action.plan.discover import touched
from antemortem_action.policy.model import POLICY_FILE
from antemortem_action.policy.patterns import matcher
from antemortem_action.preflight.session import Session, uncommitted
from antemortem_action.risks.model import is_placeholder

# Markdown elsewhere may be a prompt, a template or a fixture, and so counts as code.
DOCS = (
    *(f"{folder}*.{kind}" for folder in ("/", "/doc/**/", "/docs/**/") for kind in ("md", "rst", "adoc")),
    *(f"/docs/**/*.{kind}" for kind in ("png", "jpg", "gif", "svg")),
    *("README.md", "CHANGELOG.md", "/LICENSE", "/NOTICE"),
)
_CI = ("/.github/workflows/*.yml", "/.github/workflows/*.yaml", "/.gitlab-ci.yml", "/.circleci/config.yml")
_SHOWN_BYTES = 8000


@dataclass(frozen=True)
class Failed:
    cause: str
    fix: str
    output: str


def configured(session: Session) -> str | None:
    settings = session.policy.preflight
    return ((settings.lint if session.run.state == "LINT" else settings.test) or "").strip() or None


def run_stage(session: Session) -> Failed | None:
    stage, command, timeout = session.run.state.lower(), configured(session), session.policy.preflight.timeout
    if command is None:
        raise SetupError(
            f"No {stage} command is set.",
            f"Set `{stage}` under [preflight] in {POLICY_FILE} and commit, or skip the stage with a reason.",
        )
    with _interruptible(), _checkout(session) as git:
        code, output = _execute(command, git, timeout)
        left = uncommitted(git) or ("HEAD" if git.commit("HEAD") != session.head else "")
    if code is None:
        return Failed(f"`{command}` did not end in {timeout} s.", "Raise `timeout` under [preflight].", output.tail)
    if code:
        return Failed(f"`{command}` exited with {code}.", "Fix what it reports, and commit.", output.tail)
    if left:
        fix = "Commit what it rewrites, and add what it generates to .gitignore."
        return Failed(f"`{command}` changed {left}, so it did not check this commit.", fix, output.tail)
    session.finish("green", command=command, exit_code=0, output_sha256=output.hash.hexdigest())
    return None


def skip_stage(session: Session, reason: str) -> None:
    if command := configured(session):
        raise SetupError(f"This stage has a command, `{command}`, and so cannot be skipped.", "Run it.")
    if is_placeholder(reason):
        raise SetupError("A skip takes a reason.", "Say why this repository has no such command.")
    session.finish("skipped", reason=reason)


def skip_needless_tests(session: Session) -> None:
    if session.run.state == "TEST" and (paths := touched(session.changes())):
        is_inert, is_plan = matcher(DOCS + _CI), matcher(session.policy.documents)
        if all(is_inert(path) or (path.endswith(".md") and is_plan(path)) for path in paths):
            session.finish("skipped", reason="Only docs or CI files changed.")


@contextmanager
def _interruptible() -> Iterator[None]:
    """The command has a process group of its own, so it ends with us only if we get to clean up."""
    before = {each: signal.signal(each, signal.default_int_handler) for each in (signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


class _Output:
    """The digest of all of it, and only its end."""

    def __init__(self) -> None:
        self.hash, self._end, self._size = hashlib.sha256(), b"", 0

    def drain(self, pipe: int) -> None:
        while chunk := os.read(pipe, 65536):
            self.hash.update(chunk)
            self._end, self._size = (self._end + chunk)[-_SHOWN_BYTES:], self._size + len(chunk)
        os.close(pipe)

    @property
    def tail(self) -> str:
        cut = self._size - len(self._end)
        return f"(the first {cut:,} bytes are not shown)\n" * bool(cut) + self._end.decode(errors="replace")


def _execute(command: str, git: Git, timeout: int) -> tuple[int | None, _Output]:
    """The exit code, or None after the timeout. Whatever the command started ends with it."""
    output, (reading, writing) = _Output(), os.pipe()
    process = subprocess.Popen(
        command,
        shell=True,
        cwd=git.folder,
        env=git.env,
        stdin=subprocess.DEVNULL,
        stdout=writing,
        stderr=writing,
        start_new_session=True,
    )
    os.close(writing)
    reader = Thread(target=output.drain, args=(reading,), daemon=True)
    reader.start()
    try:
        return process.wait(timeout), output
    except subprocess.TimeoutExpired:
        return None, output
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        reader.join(2)


@contextmanager
def _checkout(session: Session) -> Iterator[Git]:
    git = session.git
    if session.policy.preflight.worktree == "in_place":
        yield git
        return
    # The marker lets the next run clear away a worktree that a kill left behind.
    marker = session.folder / "throwaway"
    if marker.is_file():
        git.maybe("worktree", "remove", "--force", marker.read_text(encoding="utf-8"))
    folder = tempfile.mkdtemp(prefix="antemortem-")
    write_atomic(marker, folder)
    try:
        git.raw("worktree", "add", "--quiet", "--detach", folder, session.head)
        yield Git(Path(folder), git.env)
    finally:
        git.maybe("worktree", "remove", "--force", folder)
        marker.unlink()
