"""What a run is about: the change, the commits on both sides of it, and the policy that it answers to."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from antemortem_action.action.job import Job
from antemortem_action.digest import digest
from antemortem_action.github.answer_store import CheckStore, Owner, Trail
from antemortem_action.github.changes import Comparison, compare, of_pull, tip_of
from antemortem_action.github.client import Client
from antemortem_action.github.event import Pull, Target
from antemortem_action.github.failures import Denied
from antemortem_action.github.queue import AheadIsGone, queued_pulls
from antemortem_action.github.snapshot import CommitSnapshot
from antemortem_action.github.trees import Trees
from antemortem_action.plan.discover import touched
from antemortem_action.policy.load import parse_policy, policy_for_change
from antemortem_action.policy.model import POLICY_FILE, Policy
from antemortem_action.ports import Change


@dataclass(frozen=True)
class Scene:
    """A change and its surroundings. `pulls` has several in a merge group, and none on a branch.

    `base` is the base branch's tip. `trunk`, which has the policy, is the same, except for an upper layer of a stack.
    """

    client: Client
    target: Target
    trees: Trees
    comparison: Comparison
    head: CommitSnapshot
    base: CommitSnapshot
    trunk: CommitSnapshot
    pulls: Sequence[Pull]
    store: CheckStore
    policy: Policy
    notices: Sequence[str]

    @property
    def changes(self) -> Sequence[Change]:
        """Recon on a branch proposes no merge, so the rules about changed paths have nothing to look at."""
        return self.comparison.changes if self.pulls else ()


def set_scene(job: Job) -> Scene:
    client, target = job.connect()
    trees = Trees(client)
    try:
        comparison, pulls = _change(client, trees, target)
    except AheadIsGone:
        comparison, pulls = _change(client, trees, target)  # It may have merged between two of our requests.
    owner = Owner(target.repository_id, job.apps, job.check_name, matrix=job.inputs.mode in ("shard", "merge"))
    job.store = store = CheckStore(client, owner, _trails(job, client, target, comparison, pulls))
    head, base = (CommitSnapshot(client, trees, commit, job.workspace) for commit in (target.head, comparison.tip))
    trunk = base
    if target.pull and target.pull.trunk != target.base_branch:
        trunk = CommitSnapshot(client, trees, tip_of(client, target.pull.trunk), job.workspace)
    if pulls:
        edited = head.file(POLICY_FILE) if POLICY_FILE in touched(comparison.changes) else None
        policy, notices = policy_for_change(trunk.file(POLICY_FILE), edited, comparison.changes)
    else:
        policy, notices = parse_policy(base.file(POLICY_FILE), f"{POLICY_FILE} on {target.base_branch}"), []
    policy = job.inputs.over(policy)
    job.scene = Scene(client, target, trees, comparison, head, base, trunk, pulls, store, policy, notices)
    return job.scene


def _change(client: Client, trees: Trees, target: Target) -> tuple[Comparison, list[Pull]]:
    if target.pull:
        return of_pull(client, trees, target.pull), [target.pull]
    comparison = compare(client, trees, f"refs/heads/{target.base_branch}", target.head)
    return comparison, queued_pulls(client, target, comparison) if target.kind == "group" else []


def _trails(job: Job, client: Client, target: Target, comparison: Comparison, pulls: Sequence[Pull]) -> list[Trail]:
    def pointer(pull: Pull) -> str | None:
        with suppress(Denied):
            if posted := job.conversation(client, pull.number).summary():
                return posted.answers
        return None

    if target.kind == "branch":
        return [Trail(f"ref-{digest(target.ref)[:16]}", [target.head], recent=comparison.commits)]
    if target.kind == "group":
        return [Trail(f"pr-{pull.number}", [target.head, pull.head], partial(pointer, pull)) for pull in pulls]
    heads = [*filter(None, [target.head, target.before])]
    return [Trail(f"pr-{pulls[0].number}", heads, partial(pointer, pulls[0]), comparison.commits)]
