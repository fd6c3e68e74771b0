"""What a run is about: the change, the commits on both sides of it, and the policy that it answers to."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from antemortem_action.action.grants import override_of
from antemortem_action.action.job import Job
from antemortem_action.digest import digest
from antemortem_action.github.answer_store import CheckStore, Owner, Trail
from antemortem_action.github.changes import Comparison, compare, file_at, of_pull, tip_of
from antemortem_action.github.client import Client
from antemortem_action.github.conversation import Memo
from antemortem_action.github.event import Pull, Target
from antemortem_action.github.failures import Denied
from antemortem_action.github.queue import AheadIsGone, queued_pulls
from antemortem_action.github.snapshot import CommitSnapshot
from antemortem_action.github.trees import Trees
from antemortem_action.plan.discover import touched
from antemortem_action.policy.load import parse_policy, policy_for_change
from antemortem_action.policy.model import POLICY_FILE, Policy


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


def set_scene(job: Job) -> Scene:
    client, target = job.connect()
    trees = Trees(client)
    try:
        comparison, pulls = _change(client, trees, target)
    except AheadIsGone:
        comparison, pulls = _change(client, trees, target)  # It may have merged between two of our requests.
    store = _open_store(job, client, target, comparison, pulls)
    head, base = (CommitSnapshot(client, trees, commit, job.workspace) for commit in (target.head, comparison.tip))
    trunk = base
    if target.pull and target.pull.trunk != target.base_branch:
        trunk = CommitSnapshot(client, trees, tip_of(client, target.pull.trunk), job.workspace)
    if pulls:
        edited = head.file(POLICY_FILE) if POLICY_FILE in touched(comparison.changes) else None
        # The merge base's tree is read in any case. Another tree would be a request that most runs can do without.
        same = trunk.commit == comparison.merge_base
        rules = trunk.file(POLICY_FILE) if same else file_at(client, trunk.commit, POLICY_FILE)
        policy, notices = policy_for_change(rules, edited, comparison.changes)
    else:
        policy, notices = parse_policy(base.file(POLICY_FILE), f"{POLICY_FILE} on {target.base_branch}"), []
    policy = job.inputs.over(policy)
    job.scene = Scene(client, target, trees, comparison, head, base, trunk, pulls, store, policy, notices)
    if len(pulls) > 1:
        job.scene = _without_overridden(job, job.scene)
    return job.scene


def _without_overridden(job: Job, scene: Scene) -> Scene:
    """A merge group less the pull requests that have an override, so that it covers them and no other."""
    others = [pull for pull in scene.pulls if not override_of(job, pull, scene.policy)]
    if len(others) in (0, len(scene.pulls)):
        return scene
    paths = {pull: set(touched(of_pull(scene.client, scene.trees, pull).changes)) for pull in scene.pulls}
    excused = set().union(*paths.values()).difference(*(paths[pull] for pull in others))
    changes = [change for change in scene.comparison.changes if not excused.issuperset(touched([change]))]
    comparison = replace(scene.comparison, changes=changes)
    notices = [f"Pull request {pull.number} has an override, and is left out." for pull in paths if pull not in others]
    store = _open_store(job, scene.client, scene.target, comparison, others)
    return replace(scene, comparison=comparison, pulls=others, store=store, notices=[*scene.notices, *notices])


def _open_store(job: Job, client: Client, target: Target, comparison: Comparison, pulls: Sequence[Pull]) -> CheckStore:
    owner = Owner(target.repository_id, job.apps, job.check_name, matrix=job.inputs.mode in ("shard", "merge"))
    job.store = CheckStore(client, owner, _trails(job, client, target, comparison, pulls))
    return job.store


def _change(client: Client, trees: Trees, target: Target) -> tuple[Comparison, list[Pull]]:
    if target.pull:
        return of_pull(client, trees, target.pull), [target.pull]
    comparison = compare(client, trees, f"refs/heads/{target.base_branch}", target.head)
    return comparison, queued_pulls(client, target, comparison) if target.kind == "group" else []


def _trails(job: Job, client: Client, target: Target, comparison: Comparison, pulls: Sequence[Pull]) -> list[Trail]:
    def memo(pull: Pull) -> Memo:
        with suppress(Denied):
            if posted := job.conversation(client, pull.number).summary():
                return posted.memo
        return Memo()

    if target.kind == "branch":
        return [Trail(f"ref-{digest(target.ref)[:16]}", [target.head], recent=comparison.commits)]
    if target.kind == "group":
        return [Trail(f"pr-{pull.number}", [target.head, pull.head], partial(memo, pull)) for pull in pulls]
    heads = [*filter(None, [target.head, target.before])]
    return [Trail(f"pr-{pulls[0].number}", heads, partial(memo, pulls[0]), comparison.commits)]
