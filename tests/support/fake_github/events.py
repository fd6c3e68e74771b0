"""Pull requests on the loopback GitHub, and the events that they raise. Payloads are edits of real ones."""

import copy
from dataclasses import dataclass

from tests.support.fake_github.contract import example_event, shaped
from tests.support.fake_github.routes import account

FORK = "contributor/shop"


@dataclass
class Event:
    """One workflow run. Running the Action twice on the same event is a re-run; `attempt` is what the job is told."""

    name: str
    payload: dict
    head: str
    ref: str
    run_id: int
    read_only: bool = False
    attempt: int = 1


def raise_event(hub, name, payload, head, ref, read_only=False):
    payload["repository"].update(id=hub.repository_id, full_name=hub.repository, default_branch="main")
    hub.events.append(Event(name, payload, head, ref, hub.next_id(), read_only))
    return hub.events[-1]


class Pull:
    def __init__(self, hub, files, *, fork=False, author="author", base="main"):
        self.hub, self.fork, self.author, self.base = hub, fork, author, base
        self.number = len(hub.pulls) + 1
        self.comments, self.reviews, self.files = [], [], {}
        self.auto_merge, self.state = False, "open"
        self.head = self.base_sha = hub.tip(base)
        self.push(files)
        self.before = None

    def push(self, files, *, onto=None):
        """Adds a commit. Returns self, so that `pull.push(...).event()` is the `synchronize` event."""
        self.files.update(files)
        self.before = self.head
        self.head = self.hub.git.commit(f"refs/pull/{self.number}/head", onto or self.head, files)
        return self

    def rebase(self, files=None):
        """Force-pushes one commit with all of the changes, on the base's tip."""
        self.base_sha = self.hub.tip(self.base)
        return self.push({**self.files, **(files or {})}, onto=self.base_sha)

    def comment(self, login, body):
        self.comments.append(shaped("issue-comment", id=self.hub.next_id(), user=account(login), body=body))
        return self.comments[-1]

    def review(self, login, state="APPROVED", body="", *, commit=None):
        fields = {"user": account(login), "state": state, "body": body, "commit_id": commit or self.head}
        self.reviews.append(shaped("pull-request-review", id=self.hub.next_id(), **fields))
        return self.reviews[-1]

    def describe(self, template):
        pull, git = copy.deepcopy(template), self.hub.git
        auto_merge = shaped("simple-user"), "merge", "", ""
        pull.update(number=self.number, state=self.state, user=account(self.author), auto_merge=None)
        if self.auto_merge:
            pull["auto_merge"] = dict(
                zip(("enabled_by", "merge_method", "commit_title", "commit_message"), auto_merge, strict=True)
            )
        if "changed_files" in pull:
            pull["changed_files"] = len(git.changes(git.merge_base(self.base_sha, self.head), self.head))
        home = {"id": self.hub.repository_id, "full_name": self.hub.repository}
        origin = {"id": self.hub.repository_id + 1, "full_name": FORK} if self.fork else home
        pull["base"].update(ref=self.base, sha=self.base_sha, repo={**pull["base"]["repo"], **home})
        pull["head"].update(ref=f"topic-{self.number}", sha=self.head, repo={**pull["head"]["repo"], **origin})
        return pull

    def event(self):
        """`opened`, or after a push `synchronize`."""
        payload = example_event("pull_request", "synchronize" if self.before else "opened")
        payload["number"] = self.number
        if self.before:
            payload.update(before=self.before, after=self.head)
        return self._raise("pull_request", payload)

    def review_event(self):
        return self._raise("pull_request_review", example_event("pull_request_review", "submitted"))

    def _raise(self, name, payload):
        payload["pull_request"] = self.describe(payload["pull_request"])
        payload["sender"] = account(self.author)
        read_only = self.fork or self.author == "dependabot[bot]"
        return raise_event(self.hub, name, payload, self.head, f"refs/pull/{self.number}/merge", read_only)

    def enqueue(self, *, behind=None):
        """The `merge_group` event of this pull request, on the base's tip or behind another entry's event."""
        parent = behind.head if behind else self.hub.tip(self.base)
        ref = f"refs/heads/gh-readonly-queue/{self.base}/pr-{self.number}-{parent}"
        head = self.hub.git.commit(ref, parent, self.files)
        payload = example_event("merge_group", "checks_requested")
        payload["merge_group"].update(head_sha=head, head_ref=ref, base_sha=parent, base_ref=f"refs/heads/{self.base}")
        return raise_event(self.hub, "merge_group", payload, head, ref)
