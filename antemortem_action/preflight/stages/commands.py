"""The lint and test stages: the repository's own commands."""

import hashlib
import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Thread

from antemortem_action.errors import SetupError
from antemortem_action.local.git import Git
from antemortem_action.masking import mask
from antemortem_action.plan.discover import touched
from antemortem_action.plan.places import is_plan_path
from antemortem_action.policy.model import POLICY_FILE
from antemortem_action.policy.patterns import matcher
from antemortem_action.preflight.rebase import throwaway
from antemortem_action.preflight.session import Session
from antemortem_action.preflight.worktree import uncommitted
from antemortem_action.risks.guards import is_placeholder

# Markdown elsewhere may be a prompt, a template or a fixture, and so counts as code.
DOCS = (
    *(f"{folder}*.{kind}" for folder in ("/", "/doc/**/", "/docs/**/") for kind in ("md", "rst", "adoc")),
    *(f"/docs/**/*.{kind}" for kind in ("png", "jpg", "gif", "svg")),
    *("README.md", "CHANGELOG.md", "/LICENSE", "/NOTICE"),
)
_CI = ("/.github/workflows/*.yml", "/.github/workflows/*.yaml", "/.gitlab-ci.yml", "/.circleci/config.yml")
_COLOR = re.compile(r"\x1b\[[;?0-9]*[a-zA-Z]")
_SHOWN_BYTES = 8000
# More is kept than shown, since a secret that is cut in two could not be masked.
_KEPT_BYTES = 100_000


@dataclass(frozen=True)
class Failed:
    """Why a command is not green, and the end of its output."""

    cause: str
    fix: str
    output: str


def configured(session: Session, stage: str) -> str | None:
    settings = session.policy.preflight
    return ((settings.lint if stage == "lint" else settings.test) or "").strip() or None


def undecided(session: Session) -> list[str]:
    """The stages that are needed, and have neither a command nor a reason to be skipped."""
    needed = ["lint"] if _only_docs(session) else ["lint", "test"]
    return [stage for stage in needed if not configured(session, stage) and stage not in session.run.skips]


def run_all(session: Session) -> Failed | None:
    """Run or skip the stages that are due, up to one that fails or is undecided."""
    while session.run.state in ("LINT", "TEST") and session.stage not in undecided(session):
        if session.stage == "test" and _only_docs(session):
            skip_needless_tests(session)
        elif not configured(session, session.stage):
            skip_stage(session, session.run.skips[session.stage])
        elif failed := run_stage(session):
            return failed
    return None


def run_stage(session: Session) -> Failed | None:
    """Run the command of the stage that is due."""
    stage, timeout = session.stage, session.policy.preflight.timeout
    command = configured(session, stage)
    if command is None:
        raise SetupError(
            f"No {stage} command is set.",
            f"Set `{stage}` under [preflight] in {POLICY_FILE} and commit, or skip the stage with a reason.",
        )
    with _interruptible(), _checkout(session) as git:
        code, output = _execute(command, git, timeout)
        left = uncommitted(git) or ("HEAD" if git.commit("HEAD") != session.head else "")
    command = mask(command)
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
    if command := configured(session, session.stage):
        raise SetupError(f"This stage has a command, `{mask(command)}`, and so cannot be skipped.", "Run it.")
    if is_placeholder(reason):
        raise SetupError("A skip takes a reason.", "Say why this repository has no such command.")
    session.run.skips[session.stage] = mask(reason)
    session.finish("skipped", reason=mask(reason))


def skip_needless_tests(session: Session) -> None:
    if session.run.state == "TEST" and _only_docs(session):
        session.finish("skipped", reason="Only docs or CI files changed.")


def _only_docs(session: Session) -> bool:
    paths, is_inert, is_plan = touched(session.changes()), matcher(DOCS + _CI), is_plan_path(session.policy)
    return bool(paths) and all(is_inert(path) or (path.endswith(".md") and is_plan(path)) for path in paths)


@contextmanager
def _interruptible() -> Iterator[None]:
    """Treat termination like Ctrl-C, so that we get to end the command, which has a process group of its own."""
    before = {each: signal.signal(each, signal.default_int_handler) for each in (signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


class _Output:
    """A command's output: the digest of all of it, and its end."""

    def __init__(self) -> None:
        self.hash, self._end, self._size = hashlib.sha256(), b"", 0

    def drain(self, pipe: int) -> None:
        while chunk := os.read(pipe, 65536):
            self.hash.update(chunk)
            self._end, self._size = (self._end + chunk)[-_KEPT_BYTES:], self._size + len(chunk)
        os.close(pipe)

    @property
    def tail(self) -> str:
        masked = mask(_COLOR.sub("", self._end.decode(errors="replace"))).encode()
        shown = masked[-_SHOWN_BYTES:].decode(errors="ignore")
        whole = self._size <= _KEPT_BYTES and len(masked) <= _SHOWN_BYTES
        return shown if whole else f"(only the end of {self._size:,} bytes is shown)\n{shown}"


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
    """Where the policy wants the commands to run."""
    if session.worktree:
        session.worktree.check_out(session.branch, session.head)
        yield session.worktree.git
    elif session.policy.preflight.worktree == "throwaway":
        with throwaway(session.git, session.folder, session.head) as git:
            yield git
    else:
        yield session.git
