"""Reading, writing and fetching attestations as git notes. The hook imports this, so it stays light."""

from collections.abc import Sequence

from antemortem_action.committed.attestation import NOTES_REF, Checked, check, note_paths
from antemortem_action.errors import SetupError
from antemortem_action.local.git import Git

_THEIRS = f"{NOTES_REF}-fetched"


def verify(git: Git, names: Sequence[str]) -> list[tuple[str, Checked]]:
    """The commit that each name stands for, and what its note is worth."""
    commits = []
    for name, found in zip(names, git.objects([f"{name}^{{commit}}" for name in names]), strict=True):
        if found is None:
            raise SetupError(f"`{name}` is not a commit here.", "Check the name, or fetch it.")
        commits.append((found[0], found[1].split(None, 2)[1].decode()))
    places = [f"{NOTES_REF}:{path}" for commit, _ in commits for path in note_paths(commit)]
    held = {
        place.rpartition(":")[2].replace("/", ""): found[1]
        for place, found in zip(places, git.objects(places), strict=True)
        if found
    }
    return [(commit, check(held.get(commit), commit, tree)) for commit, tree in commits]


def write(git: Git, commit: str, note: bytes) -> None:
    if git.maybe("notes", "--ref", NOTES_REF, "show", commit) != note.decode().rstrip("\n"):
        git.raw("notes", "--ref", NOTES_REF, "add", "--force", "--file", "-", commit, stdin=note)


def remove(git: Git, commit: str) -> None:
    """Take back a commit's note, unless the remote has one: the next push would remove that too."""
    if not is_on_remote(git, commit):
        git.raw("notes", "--ref", NOTES_REF, "remove", "--ignore-missing", commit)


def sync(git: Git, remote: str, *refs: str) -> dict[str, str]:
    """Take in the remote's notes, and give its tips of them and of `refs`. Where both attest a commit, ours stands."""
    listed = git.text("ls-remote", "--", remote, NOTES_REF, *refs)
    tips = {ref: commit for commit, ref in (line.split("\t") for line in listed.split("\n") if line)}
    if NOTES_REF in tips:
        git.raw("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", remote, f"+{NOTES_REF}:{_THEIRS}")
        git.raw("notes", "--ref", NOTES_REF, "merge", "--quiet", "--strategy", "ours", _THEIRS)
    return tips


def is_on_remote(git: Git, commit: str) -> bool:
    """Whether the remote had a note for this commit at the last `sync`."""
    return git.maybe("notes", "--ref", _THEIRS, "list", commit) is not None
