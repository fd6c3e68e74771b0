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
_REASON_LENGTH = 2000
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
    """The stage's command, if it has one."""
    settings = session.policy.preflight
    return ({"lint": settings.lint, "test": settings.test}.get(stage) or "").strip() or None


def run_all(session: Session) -> Failed | None:
    """Run or skip the stages that are due, up to one that fails, or has neither a command nor a reason."""
    skip_due(session)
    while configured(session, session.stage):
        if failed := run_stage(session):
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
    with _checkout(session) as git:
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
    skip_due(session)
    return None


def skip(session: Session, stage: str, reason: str) -> None:
    """Keep the reason why a stage has no command, for all of this branch's commits."""
    if command := configured(session, stage):
        raise SetupError(f"The {stage} stage has a command, `{mask(command)}`, and so cannot be skipped.", "Run it.")
    if is_placeholder(reason):
        raise SetupError("A skip takes a reason.", "Say why this repository has no such command.")
    session.run.skips[stage] = mask(reason)[:_REASON_LENGTH]
    session.save()
    skip_due(session)


def skip_due(session: Session) -> None:
    """Pass over the stages that are due and have nothing to run."""
    if session.stage == "test" and _only_docs(session):
        session.finish("skipped", reason="Only docs or CI files changed.")
    elif session.stage in session.run.skips and not configured(session, session.stage):
        session.finish("skipped", reason=session.run.skips[session.stage])
        skip_due(session)


def _only_docs(session: Session) -> bool:
    paths, is_inert, is_plan = touched(session.changes()), matcher(DOCS + _CI), is_plan_path(session.policy)
    return bool(paths) and all(is_inert(path) or (path.endswith(".md") and is_plan(path)) for path in paths)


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
