"""The reply that says where a run stands, and which command moves it on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from antemortem_action.cli.preflight.replies import PREFLIGHT, RUN, listed, reply, step
from antemortem_action.cli.reply import Next, Reply
from antemortem_action.committed import attestation
from antemortem_action.preflight.session import Session
from antemortem_action.preflight.stages import commands
from antemortem_action.preflight.stages.push import note
from antemortem_action.preflight.state import PushOffer
from antemortem_action.render.text import count


def next_step(session: Session) -> Next:
    """`preflight run` takes every step but two: to say why a stage has no command, and to push."""
    run, offer, stage = session.run, session.run.offer, session.stage
    if session.dirty:
        return step(run.command, f"Commit, stash or ignore what is not committed: {session.dirty}.")
    if stage in ("lint", "test") and not commands.configured(session, stage):
        return step(
            f'{PREFLIGHT} stage skip {stage} --reason "<why there is none>"',
            f"No {stage} command is set. If the repository has one, set `{stage}` under [preflight] in "
            f".antemortem.toml, commit, and run `{run.command}`. If not, skip the stage, which the attestation shows.",
        )
    if offer is None:
        return step(run.command, "Go on with the run.")
    if offer.pushed:
        return step(f"{PREFLIGHT} verify", "The push is done. This shows its attestation.")
    if offer.by_hand:
        return step(run.command, f"Only a person may make this push. Give the user this, and wait: {offer.by_hand}")
    return step(
        f"{PREFLIGHT} push --confirm {offer.token}",
        "Show the user the remote, branch, commits and gaps. Push only if they agree, or have asked for this push.",
    )


def command_failed(session: Session, failed: commands.Failed) -> Reply:
    blocker = {"reason": f"{session.stage}_failed", "message": failed.cause, "fix": failed.fix}
    then = step(session.run.command, failed.fix)
    return status_reply(session, [failed.output], {"output": failed.output}, [blocker], then)


def status_reply(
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
    stages = {name: run.stages.get(name, {}).get("status", "pending") for name in attestation.STAGES}
    gaps = attestation.check(note(session), session.head, session.tree).gaps
    skips = {name: stage["reason"] for name, stage in run.stages.items() if "reason" in stage}
    findings = ["{id} at {place}: {message}".format_map(each) for each in run.open_findings]
    shown = [
        f"{session.branch} at {session.head[:12]}: {run.state}",
        "  " + ", ".join(_outcome(name, run.stages.get(name, {})) for name in stages),
        *listed("Worktree", [worktree] if worktree else []),
        *listed("Notes", notices),
        *(listed("Gaps", gaps) or listed("Skipped", [f"{name}: {why}" for name, why in skips.items()])),
        *listed("Open risks", [] if blocking else findings),
        *(_summary(run.offer) if run.offer else ()),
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
        "open_findings": run.open_findings,
        "gaps": gaps,
        "notices": notices,
        "worktree": worktree,
        "push": run.offer and run.offer.model_dump(),
    }
    return reply(run.state, shown, then or next_step(session), {**facts, **(data or {})}, blocking)


def _outcome(name: str, stage: Mapping[str, Any]) -> str:
    if findings := stage.get("findings"):
        return f"{name} passed with {count(len(findings), 'risk')}"
    return f"{name} {stage.get('status', 'pending')}"


def _summary(offer: PushOffer) -> Iterator[str]:
    heading = f"{'Pushed' if offer.pushed else 'To push'} to {offer.branch} on {offer.remote} ({offer.url})"
    yield from listed(heading, offer.commits or ["no new commit, only the attestation"])
    if offer.pull_request:
        yield f"Pull request: {offer.pull_request}"
    elif offer.pushed and offer.compare_url:
        yield f"To open a pull request: {offer.compare_url}"
    elif offer.opens_pull_request and not offer.pushed:
        yield "A pull request is opened after the push."
    if offer.replaces and not offer.pushed:
        yield (
            f"This replaces {offer.replaces[:12]} on the remote, which is not in this branch's history. "
            f"If that is somebody's work, take it in first: git pull --no-rebase {offer.remote} {offer.branch}"
        )
