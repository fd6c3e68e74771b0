"""Where a run stands, and the one command that moves it on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from antemortem_action.cli.preflight.replies import PREFLIGHT, RUN, STATUS, listed, reply, step
from antemortem_action.cli.reply import Next, Reply
from antemortem_action.committed import attestation
from antemortem_action.masking import mask
from antemortem_action.preflight.session import Session
from antemortem_action.preflight.stages import commands
from antemortem_action.preflight.stages.push import note
from antemortem_action.preflight.state import Offer
from antemortem_action.render.text import count

CONTEXT = f"{PREFLIGHT} context"
GATE = f"{PREFLIGHT} gate"

_SIMPLE = {
    "RECON": (CONTEXT, "Check the changed plans."),
    "REVIEW": (CONTEXT, "Fetch the change to review."),
    "DOCS": (CONTEXT, "Fetch the change, to check the documentation against it."),
    "GATE": (GATE, "Write the attestation, and see what would be pushed. Nothing is pushed yet."),
    "PUSHED": (f"{PREFLIGHT} verify", "The push is done. This shows its attestation."),
}


def following(session: Session) -> Next:
    """The next command. A run that `preflight run` drives goes on with that, and any other step by step."""
    state, offer, again = session.run.state, session.run.offer, session.run.command
    if session.dirty:
        return step(again or STATUS, f"Commit, stash or ignore what is not committed: {session.dirty}.")
    if session.stage in commands.undecided(session):
        return _skip(session.stage, again or STATUS)
    if again and not offer:
        return step(again, "Go on with the run.")
    if state in _SIMPLE:
        return step(*_SIMPLE[state])
    if offer and offer.by_hand:
        return step(again or STATUS, f"Only a person may make this push. Give the user this, and wait: {offer.by_hand}")
    if offer:
        return step(
            f"{PREFLIGHT} push --confirm {offer.token}",
            "Show the user the remote, branch, commits and gaps. Push only if they agree, or have asked for this push.",
        )
    if command := commands.configured(session, session.stage):
        return step(f"{PREFLIGHT} stage run {session.stage}", f"Run the {session.stage} command: {mask(command)}")
    return _skip(session.stage, STATUS)


def _skip(stage: str, otherwise: str) -> Next:
    return step(
        f'{PREFLIGHT} stage skip {stage} --reason "<why there is none>"',
        f"No {stage} command is set. If the repository has one, set `{stage}` under [preflight] in .antemortem.toml, "
        f"commit, and run `{otherwise}`. If not, skip the stage, which the attestation will show.",
    )


def position(
    session: Session,
    lines: Sequence[str] = (),
    data: Mapping[str, Any] | None = None,
    blocking: Sequence[Mapping[str, Any]] = (),
    then: Next | None = None,
) -> Reply:
    """The reply that says where the run stands, with these lines and data added."""
    run, behind, notices = session.run, session.behind(), list(session.notices)
    if behind:
        notices.append(
            f"The branch is {count(behind, 'commit')} behind {run.base}. "
            f"To catch up: git rebase {run.base}, or `{RUN} --rebase`."
        )
    worktree = session.worktree and str(session.worktree.folder)
    unresolved = run.unresolved("review", "docs")
    stages = {name: run.stages.get(name, {}).get("status", "pending") for name in attestation.STAGES}
    gaps = attestation.check(note(session), session.head, session.tree).gaps
    skips = {name: stage["reason"] for name, stage in run.stages.items() if "reason" in stage}
    shown = [
        f"{session.branch} at {session.head[:12]}: {run.state}",
        "  " + ", ".join(f"{name} {status}" for name, status in stages.items()),
        *listed("Worktree", [worktree] if worktree else []),
        *listed("Notes", notices),
        *(listed("Gaps", gaps) or listed("Skipped", [f"{name}: {why}" for name, why in skips.items()])),
        *listed("Open findings", [f"{f.id} at {f.place}: {f.message}" for f in unresolved if not blocking]),
        *(_summary(run.offer, pushed=run.state == "PUSHED") if run.offer else ()),
        *lines,
    ]
    facts = {
        "branch": session.branch,
        "commit": session.head,
        "base": run.base,
        "behind": behind,
        "intent": run.intent,
        "stages": stages,
        "skips": skips,
        "open_findings": [each.model_dump(include={"id", "place", "message"}) for each in unresolved],
        "gaps": gaps,
        "notices": notices,
        "worktree": worktree,
        "push": run.offer and run.offer.model_dump(),
    }
    return reply(run.state, shown, then or following(session), {**facts, **(data or {})}, blocking)


def _summary(offer: Offer, *, pushed: bool) -> Iterator[str]:
    heading = f"{'Pushed' if pushed else 'To push'} to {offer.branch} on {offer.remote} ({offer.url})"
    yield from listed(heading, offer.commits or ["no new commit, only the attestation"])
    if offer.pull_request:
        yield f"Pull request: {offer.pull_request}"
    elif pushed and offer.compare_url:
        yield f"To open a pull request: {offer.compare_url}"
    elif offer.opens_pull_request and not pushed:
        yield "A pull request is opened after the push."
    if offer.replaces and not pushed:
        yield (
            f"This replaces {offer.replaces[:12]} on the remote, which is not in this branch's history. "
            f"If that is somebody's work, take it in first: git pull --no-rebase {offer.remote} {offer.branch}"
        )
