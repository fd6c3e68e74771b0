"""Reading what a run is about: the change, the commits on both sides of it, and the policy that it answers to."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from antemortem_action.action.job import ChangeContext, Job
from antemortem_action.digest import digest
from antemortem_action.github.answer_store import CheckStore, LedgerLocation, Owner
from antemortem_action.github.changes import Comparison, compare, file_at, of_pull, tip_of
from antemortem_action.github.client import Client
from antemortem_action.github.conversation import CommentState
from antemortem_action.github.event import Pull, Target
from antemortem_action.github.failures import Denied
from antemortem_action.github.queue import Undetermined, entries_of
from antemortem_action.github.snapshot import CommitSnapshot
from antemortem_action.github.trees import Trees
from antemortem_action.plan.discover import touched
from antemortem_action.policy.load import parse_policy, policy_for_change
from antemortem_action.policy.model import POLICY_FILE


@dataclass(frozen=True)
class _Step:
    pull: Pull | None
    head: str
    comparison: Comparison


def read_contexts(job: Job) -> list[ChangeContext]:
    """The last is the target's own. In a merge group, each entry ahead has one before it, as if it merged alone."""
    client, target = job.connect()
    trees = Trees(client)
    try:
        whole, steps = _steps(client, trees, target)
    except Undetermined:
        whole, steps = _steps(client, trees, target)  # The entry ahead may have merged between two of our requests.
    # Before the policy is read, so that a run that fails on it still hands the open blockers on.
    stores = [_store(job, client, target, step) for step in steps]
    *job.stores_ahead, job.store = stores

    @cache
    def snapshot(commit: str) -> CommitSnapshot:
        return CommitSnapshot(trees, commit, job.workspace)

    in_stack = target.pull and target.pull.trunk != target.base_branch
    trunk = snapshot(tip_of(client, target.pull.trunk) if target.pull and in_stack else whole.tip)
    # The merge base's tree is read in any case. Another tree would be a request that most runs can do without.
    rules = trunk.file(POLICY_FILE) if trunk.commit == whole.merge_base else file_at(client, trunk.commit, POLICY_FILE)
    if target.kind == "branch":
        policy, notices = parse_policy(rules, f"{POLICY_FILE} on {target.base_branch}"), list[str]()
    else:
        edited = snapshot(target.head).file(POLICY_FILE) if POLICY_FILE in touched(whole.changes) else None
        policy, notices = policy_for_change(rules, edited, whole.changes)
    policy, contexts, has_fork = job.inputs.over(policy), [], False
    for step, store in zip(steps, stores, strict=True):
        head, base = snapshot(step.head), snapshot(step.comparison.merge_base)
        has_fork |= step.pull is not None and step.pull.repository != client.repository
        contexts.append(
            ChangeContext(
                client, target, step.pull, step.comparison, head, base, trunk, store, policy, notices, has_fork
            )
        )
    job.context = contexts[-1]
    return contexts


def _steps(client: Client, trees: Trees, target: Target) -> tuple[Comparison, list[_Step]]:
    """The target against its base branch, and the pull requests that this consists of."""
    if target.pull:
        whole = of_pull(client, trees, target.pull)
    else:
        whole = compare(client, trees, f"refs/heads/{target.base_branch}", target.head)
    if target.kind != "group":
        return whole, [_Step(target.pull, target.head, whole)]
    entries, steps = entries_of(client, target, whole), []
    for entry in entries:
        own = compare(client, trees, entry.parent, entry.commit) if len(entries) > 1 else whole
        # The queue may have squashed away the commit messages that link a plan.
        steps.append(
            _Step(entry.pull, entry.commit, replace(own, messages=of_pull(client, trees, entry.pull).messages))
        )
    return whole, steps


def _store(job: Job, client: Client, target: Target, step: _Step) -> CheckStore:
    pull, queued = step.pull, target.kind == "group"

    def comment_state() -> CommentState:
        with suppress(Denied):
            if pull and (posted := job.conversation(client, pull.number).summary()):
                return posted.comment_state
        return CommentState()

    scope = f"pr-{pull.number}" if pull else f"ref-{digest(target.ref)[:16]}"
    if pull and queued:
        location = LedgerLocation(scope, [target.head, step.head, pull.head], comment_state)
    else:
        # A fork's run cannot store anything, so it leaves no trace.
        reopened = job.payload.get("action") == "reopened" and pull is not None and pull.repository == client.repository
        location = LedgerLocation(
            scope, [*filter(None, [target.head, target.before])], comment_state, step.comparison.commits, reopened
        )
    return CheckStore(client, Owner(target.repository_id, job.apps, job.check_name, queued), location)
