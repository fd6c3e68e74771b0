"""Opening a branch's pull request through `gh`, and the URL at which a person can do so."""

import re
import subprocess
from dataclasses import dataclass
from urllib.parse import quote

from antemortem_action.errors import SetupError
from antemortem_action.local.git import Git
from antemortem_action.masking import mask

_REMOTE_URL = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?(?:ssh\.)?([\w.-]+)(?::\d+/|[:/]+)([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_GH_SECONDS = 60


@dataclass(frozen=True)
class Target:
    """Where a pull request goes. `repository` is `HOST/OWNER/NAME`, and in a fork `head` is `OWNER:BRANCH`."""

    repository: str
    base: str
    head: str

    @property
    def compare_url(self) -> str:
        span = quote(f"{self.base}...{self.head}", safe="/:", errors="replace")
        return f"https://{self.repository}/compare/{span}?expand=1"


def target(git: Git, remote: str, branch: str, base: str | None) -> Target | None:
    """None unless the remotes are on github.com or GH_HOST, and the base is another branch."""
    ref = (base and git.maybe("rev-parse", "--symbolic-full-name", base)) or ""
    if ref.startswith("refs/remotes/"):
        base_remote, _, base = ref.removeprefix("refs/remotes/").partition("/")
    elif ref.startswith("refs/heads/"):
        base_remote, base = remote, ref.removeprefix("refs/heads/")
    else:
        return None
    ours, theirs = _repository(git, remote), _repository(git, base_remote)
    if not ours or not theirs or (ours, branch) == (theirs, base):
        return None
    return Target(theirs, base, branch if ours == theirs else f"{ours.split('/')[1]}:{branch}")


def open_or_find(git: Git, where: Target, title: str, body: str) -> str:
    """The URL of the branch's open pull request, which is created if there is none."""
    place = ["--repo", where.repository, "--base", where.base, "--head", where.head]
    try:
        done = subprocess.run(
            ["gh", "pr", "create", *place, "--title", title, "--body-file", "-"],
            cwd=git.folder,
            env=git.env | {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"},
            input=body.encode(errors="replace"),
            capture_output=True,
            timeout=_GH_SECONDS,
            check=False,
        )
    except OSError as error:
        raise SetupError(f"gh could not be started: {error.strerror}.", "Install the GitHub CLI.") from error
    except subprocess.TimeoutExpired as error:
        raise SetupError(f"gh did not end in {_GH_SECONDS} s.", "Check the network.") from error
    # gh prints the URL of the new pull request, or fails with that of the one that exists.
    said = (done.stdout + done.stderr).decode(errors="replace")
    if found := re.search(r"^https?://\S+/pull/\d+$", said, re.MULTILINE):
        return found[0]
    raise SetupError(f"gh said: {mask(said).strip()[:500]}", "Check `gh auth status`.")


def _repository(git: Git, remote: str) -> str | None:
    """`HOST/OWNER/NAME`, from the URL as it is written or as `insteadOf` rewrites it."""
    hosts = ("github.com", git.env.get("GH_HOST", "").lower())
    for url in (git.maybe("config", f"remote.{remote}.url"), git.maybe("remote", "get-url", "--", remote)):
        found = _REMOTE_URL.fullmatch(url or "")
        if found and found[1].lower() in hosts:
            return f"{found[1].lower()}/{found[2]}"
    return None
