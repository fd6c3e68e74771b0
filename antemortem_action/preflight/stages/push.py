"""The gate and the push: the attestation is written, and travels with its branch or not at all."""

import re
import shlex

from antemortem_action.committed import attestation
from antemortem_action.committed.attestation import NOTES_REF
from antemortem_action.digest import digest
from antemortem_action.errors import Exit, Failure, SetupError
from antemortem_action.local.git import GitError
from antemortem_action.masking import mask
from antemortem_action.preflight import notes, pull_request
from antemortem_action.preflight.session import Session
from antemortem_action.preflight.state import PushOffer
from antemortem_action.render.text import one_line

_COMMITS_SHOWN = 100
_ATTEMPTS = 3


class Unconfirmed(Failure):
    exit_code = Exit.CONFIRM


def note(session: Session) -> bytes:
    run = session.run
    facts = {"base": {"name": run.base, "commit": run.fork}, "intent": run.intent, "risk": run.risk}
    return attestation.compose(session.head, session.tree, run.stages, **facts)


def gate(session: Session) -> None:
    """Write the attestation, and offer the push. One that would replace commits is always for a person."""
    git, settings, ref = session.git, session.policy.preflight, f"refs/heads/{session.branch}"
    notes.write(git, session.head, note(session))
    url = _url(session)
    tip = _sync_notes(session, url).get(ref)
    replaces = tip if tip and git.maybe("merge-base", "--is-ancestor", tip, session.head) is None else None
    since = [f"^{tip}"] if tip and not replaces else ["--not", f"--remotes={settings.remote}"]
    log = git.text("rev-list", "--oneline", session.head, *since, "--").splitlines()
    if len(log) > _COMMITS_SHOWN:
        log[_COMMITS_SHOWN:] = [f"and {len(log) - _COMMITS_SHOWN:,} more"]
    target = _target(session)
    offer = PushOffer(
        remote=settings.remote,
        url=re.sub(r"(?<=://)[^/]*@", "", url),
        branch=session.branch,
        commits=log,
        replaces=replaces,
        compare_url=target.compare_url if target else None,
        opens_pull_request=_wants_pull_request(session),
    )
    if replaces or settings.push == "manual":
        options = [f"--force-with-lease={ref}:{tip}"] if replaces else []
        offer.by_hand = shlex.join(["git", *_push(session, *options)])
    else:
        offer.token = _token(session, url)
    session.run.offer = offer
    session.save()


def push(session: Session, token: str | None) -> None:
    """Push the branch and the notes together, if the token is the one that `gate` offered."""
    offer, url = session.run.offer, _url(session)
    if offer and offer.by_hand:
        raise Unconfirmed("Only a person may make this push.", f"Ask the user to run: {offer.by_hand}")
    if not offer or not token == offer.token == _token(session, url):
        raise Unconfirmed("The token is not the one for this commit and remote.", "Ask for the push summary again.")
    notes.write(session.git, session.head, note(session))
    theirs = _sync_notes(session, url).get(NOTES_REF)
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            session.git.raw(*_push(session))
            break
        except GitError:
            # Only a teammate's notes, pushed a moment before ours, are a reason to try again.
            before, theirs = theirs, _sync_notes(session, url).get(NOTES_REF)
            if theirs == before or attempt == _ATTEMPTS:
                raise
    if session.git.maybe("config", f"branch.{session.branch}.remote") is None:
        session.git.maybe("branch", f"--set-upstream-to={session.policy.preflight.remote}/{session.branch}")
    offer.pushed = True
    session.save()


def detect_push(session: Session) -> None:
    """Record a push that a person made, or that we made just before a kill."""
    git, offer, head = session.git, session.run.offer, session.head
    if offer and not offer.pushed and git.commit(f"refs/remotes/{offer.remote}/{offer.branch}") == head:
        refs = _sync_notes(session, _url(session))
        if refs.get(f"refs/heads/{offer.branch}") == head and NOTES_REF in refs and notes.is_on_remote(git, head):
            offer.pushed = True
            session.save()


def open_pull_request(session: Session) -> None:
    """Open the pull request of a pushed branch, if one is wanted. If that fails, a notice says why."""
    run, offer = session.run, session.run.offer
    if not offer or not offer.pushed or offer.pull_request or not _wants_pull_request(session):
        return
    target = _target(session)
    if target is None:
        session.notices.append(
            "No pull request was opened: that takes a remote on github.com or GH_HOST, and another branch as the base."
        )
        return
    subjects = session.git.text("log", "--no-show-signature", "--format=%s", f"{run.fork}..{session.head}", "--")
    gaps = attestation.check(note(session), session.head, session.tree).gaps
    body = [run.intent, "", f"Preflight attested {session.head}. What that does not show:", "", "```text"]
    body += [*(f"- {one_line(gap)}" for gap in gaps), "```"]
    try:
        title = mask(subjects.split("\n")[-1]) or session.branch
        offer.pull_request = pull_request.open_or_find(session.git, target, title, "\n".join(body))
    except SetupError as failure:
        session.notices.append(f"No pull request was opened. {failure}")
    session.save()


def _wants_pull_request(session: Session) -> bool:
    return session.run.pull_request or session.policy.preflight.pull_request


def _target(session: Session) -> pull_request.Target | None:
    return pull_request.target(session.git, session.policy.preflight.remote, session.branch, session.run.base)


def _url(session: Session) -> str:
    remote = session.policy.preflight.remote
    url = session.git.maybe("remote", "get-url", "--push", "--", remote)
    if url is None:
        raise SetupError(
            f"There is no remote `{remote}`.", "Add it with `git remote add`, or set `remote` under [preflight]."
        )
    return url


def _sync_notes(session: Session, url: str) -> dict[str, str]:
    """The remote's tips of the branch and the notes. Its notes are merged into ours, so that ours can be pushed."""
    return notes.sync(session.git, url, f"refs/heads/{session.branch}")


def _token(session: Session, url: str) -> str:
    return digest(url, session.branch, session.head)[:16]


def _push(session: Session, *options: str) -> list[str]:
    refs = [f"{session.head}:refs/heads/{session.branch}", f"{NOTES_REF}:{NOTES_REF}"]
    return ["push", "--atomic", "--no-follow-tags", *options, "--", session.policy.preflight.remote, *refs]
