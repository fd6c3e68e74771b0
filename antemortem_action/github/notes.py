"""The attestation of a pull request's head: a git note in the repository that the head was pushed to."""

from antemortem_action.committed import attestation
from antemortem_action.committed.attestation import Checked
from antemortem_action.evidence.tree import SUBMODULE
from antemortem_action.github.archive import fetch_blob
from antemortem_action.github.client import Client
from antemortem_action.github.event import Pull
from antemortem_action.github.failures import Denied, Missing
from antemortem_action.github.trees import Trees


def attested(client: Client, pull: Pull) -> Checked:
    if not pull.repository:
        return Checked("The head's repository was deleted, and its notes with it.")
    origin = client.of(pull.repository)
    try:
        notes = origin.call("git.get_ref", ref=attestation.NOTES_REF.removeprefix("refs/"))["object"]["sha"]
    except (Missing, Denied):
        return Checked(f"`{pull.repository}` has no `{attestation.NOTES_REF}` that this job can read.")
    nodes = Trees(origin).listing(notes)
    found = (nodes[path] for path in attestation.note_paths(pull.head) if path in nodes)
    note = next((node for node in found if node.mode != SUBMODULE and node.size <= attestation.NOTE_BYTES), None)
    tree = client.call("git.get_commit", commit_sha=pull.head)["tree"]["sha"]
    return attestation.check(fetch_blob(origin, note.sha) if note else None, pull.head, tree)
