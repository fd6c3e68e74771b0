"""Pull requests on the loopback GitHub, and the events that they raise. Payloads are edits of real ones."""

import copy
import re
import time
from dataclasses import dataclass
from difflib import SequenceMatcher

from markdown_it import MarkdownIt

from tests.support.fake_github.contract import example_event, shaped
from tests.support.fake_github.routes import account, edit

FORK = "contributor/shop"
WORKFLOW = ".github/workflows/antemortem.yml"


def _created():
    return dict.fromkeys(("created_at", "updated_at"), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))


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
    status: str = "completed"
    conclusion: str | None = "skipped"
    expired: bool = False
    indexed: bool = True  # whether filtered listings have it yet
    workflow: str = WORKFLOW

    @property
    def actor(self):
        return self.payload["sender"]["login"]

    def describe(self):
        head = self.payload.get("pull_request", {}).get("head", {"ref": "main", "repo": self.payload["repository"]})
        # A review's run names the base repository, also for a fork.
        home = self.payload["repository"] if self.name == "pull_request_review" else head["repo"]
        origin = shaped("minimal-repository", full_name=home["full_name"])
        place = {"head_sha": self.head, "head_branch": head["ref"], "head_repository": origin, "path": self.workflow}
        state = {"status": self.status, "conclusion": self.conclusion, "run_attempt": self.attempt}
        return shaped("workflow-run", id=self.run_id, event=self.name, **place, **state)


def raise_event(hub, name, payload, head, ref, read_only=False):
    payload["repository"].update(id=hub.repository_id, full_name=hub.repository, default_branch="main")
    hub.events.append(Event(name, payload, head, ref, hub.next_id(), read_only))
    return hub.events[-1]


class Pull:
    """With `trunk`, it is a layer of one of GitHub's stacks."""

    def __init__(self, hub, files, *, fork=False, author="author", base="main", trunk=None, body=None, draft=False):
        self.hub, self.fork, self.author, self.base = hub, fork, author, base
        self.number = len(hub.pulls) + 1
        self.trunk, self.body, self.draft, self.branch = trunk, body, draft, f"topic-{self.number}"
        self.comments, self.reviews, self.review_comments, self.files = [], [], [], {}
        self.auto_merge, self.state, self.merged = False, "open", False
        self.assignees, self.timeline = [], []
        self.head = self.base_sha = hub.tip(base)
        self.push(files)
        self.before = None

    def push(self, files, *, onto=None, message="Change"):
        """Adds a commit. Returns self, so that `pull.push(...).event()` is the `synchronize` event."""
        self.files.update(files)
        self.before = self.head
        self.head = self.hub.git.commit(f"refs/pull/{self.number}/head", onto or self.head, files, message)
        for comment in self.review_comments:
            self._follow(comment)
        return self

    def rebase(self, files=None):
        """Force-pushes one commit with all of the changes, on the base's tip."""
        self.base_sha = self.hub.tip(self.base)
        return self.push({**self.files, **(files or {})}, onto=self.base_sha)

    def comment(self, login, body):
        number = self.hub.next_id()
        fields = {"id": number, "node_id": f"IC_{number}", "user": account(login), "body": body}
        self.comments.append(shaped("issue-comment", **fields, **_created()))
        return self.comments[-1]

    def comment_event(self, login, body):
        """Somebody writes a comment. Its workflow runs on the default branch."""
        return self._comment_event("created", self.comment(login, body))

    def edit_event(self, comment, body):
        changes = {"body": {"from": comment["body"]}}
        return self._comment_event("edited", edit(self.hub, comment, body), changes=changes)

    def delete_event(self, comment):
        self.comments.remove(comment)
        return self._comment_event("deleted", comment)

    def _comment_event(self, action, comment, **more):
        payload = example_event("issue_comment", "created")
        payload["issue"].update(number=self.number, state=self.state, pull_request={"url": ""})
        payload.update(action=action, comment=dict(comment), sender=comment["user"], **more)
        return raise_event(self.hub, "issue_comment", payload, self.hub.tip(), "refs/heads/main")

    def set_copilot_to_work(self, login):
        event = shaped("state-change-issue-event", event="copilot_work_started", actor=account(login))
        self.timeline.append(event)

    def required_check(self):
        """Its colour, if both accounts of GitHub agree on one: that the newest run counts, and that every run does."""
        runs = [each for each in self.hub.events if each.head == self.head and each.name.startswith("pull_request")]
        ended = [run.conclusion for run in runs if run.workflow == WORKFLOW and run.conclusion != "action_required"]
        return "green" if set(ended) == {"success"} else "red" if ended[-1] == "failure" else "in doubt"

    def hunks(self, commit, path):
        """The ranges of the file's lines that the diff shows."""
        git = self.hub.git
        base = git.merge_base(self.hub.tip(self.base), commit)
        patch = "".join(git.patch(base, commit, file) for file in git.changes(base, commit) if file["filename"] == path)
        heads = re.findall(r"^@@ \S+ \+(\d+),?(\d*) @@", patch, re.MULTILINE)
        return [range(int(start), int(start) + int(length or 1)) for start, length in heads]

    def review_comment(self, login, body, **place):
        fields = {"id": self.hub.next_id(), "user": account(login), "body": body, **place}
        self.review_comments.append(shaped("pull-request-review-comment", **fields))
        return self.review_comments[-1]

    def apply(self, comment):
        """Presses "Commit suggestion". Returns self, like `push`."""
        assert "line" in comment, "An outdated suggestion cannot be applied."
        (block,) = [each for each in MarkdownIt().parse(comment["body"]) if each.info == "suggestion"]
        lines = self.hub.git.read(self.head, comment["path"]).splitlines(keepends=True)
        lines[(comment["start_line"] or comment["line"]) - 1 : comment["line"]] = [block.content]
        return self.push({comment["path"]: "".join(lines)})

    def _follow(self, comment):
        """A comment moves with its lines, and is outdated once they change."""
        if "line" not in comment:
            return
        start, end = comment["start_line"] or comment["line"], comment.pop("line")
        if self.files.get(comment["path"]) is not None:
            old, new = (self.hub.git.read(each, comment["path"]).splitlines() for each in (self.before, self.head))
            for was, now, size in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
                if was < start and end <= was + size:
                    comment.update(line=end + now - was, start_line=comment["start_line"] and start + now - was)

    def review(self, login, state="APPROVED", body="", *, commit=None):
        fields = {"user": account(login), "state": state, "body": body, "commit_id": commit or self.head}
        self.reviews.append(shaped("pull-request-review", id=self.hub.next_id(), **fields))
        return self.reviews[-1]

    def describe(self, template):
        pull, git = copy.deepcopy(template), self.hub.git
        auto_merge = shaped("simple-user"), "merge", "", ""
        pull.update(number=self.number, state=self.state, user=account(self.author), auto_merge=None)
        pull.update(title="Change", body=self.body, draft=self.draft, assignees=list(map(account, self.assignees)))
        if self.trunk:
            pull["stack"] = {"base": {"ref": self.trunk, "sha": self.hub.tip(self.trunk)}}
        if self.auto_merge:
            pull["auto_merge"] = dict(
                zip(("enabled_by", "merge_method", "commit_title", "commit_message"), auto_merge, strict=True)
            )
        if "changed_files" in pull:
            pull["merged"] = self.merged
            pull["changed_files"] = len(git.changes(git.merge_base(self.base_sha, self.head), self.head))
        home = {"id": self.hub.repository_id, "full_name": self.hub.repository}
        origin = {"id": self.hub.repository_id + 1, "full_name": FORK} if self.fork else home
        pull["base"].update(ref=self.base, sha=self.base_sha, repo={**pull["base"]["repo"], **home})
        pull["head"].update(ref=self.branch, sha=self.head, repo={**pull["head"]["repo"], **origin})
        return pull

    def event(self, action=None, *, actor=None):
        """By default `opened`, or after a push `synchronize`."""
        action = action or ("synchronize" if self.before else "opened")
        payload = example_event("pull_request", "synchronize" if action == "synchronize" else "opened")
        payload.update(number=self.number, action=action)
        if action == "synchronize":
            payload.update(before=self.before, after=self.head)
        return self._raise("pull_request", payload, actor)

    def review_event(self, login=None, body=None):
        """GitHub holds the run of a bot's review until a maintainer approves it."""
        payload = example_event("pull_request_review", "submitted")
        payload["review"].update(id=self.hub.next_id(), body=body)
        event = self._raise("pull_request_review", payload, login)
        if event.payload["sender"]["type"] == "Bot":
            event.conclusion = "action_required"
        return event

    def _raise(self, name, payload, actor=None):
        payload["pull_request"] = self.describe(payload["pull_request"])
        payload["sender"] = account(actor or self.author)
        return raise_event(self.hub, name, payload, self.head, f"refs/pull/{self.number}/merge", self.fork)

    def enqueue(self, *, behind=None):
        """The `merge_group` event of this pull request, on the base's tip or behind another entry's event."""
        trunk = self.trunk or self.base
        parent = behind.head if behind else self.hub.tip(trunk)
        ref = f"refs/heads/gh-readonly-queue/{trunk}/pr-{self.number}-{parent}"
        head = self.hub.git.commit(ref, parent, self.files)
        payload = example_event("merge_group", "checks_requested")
        payload["merge_group"].update(head_sha=head, head_ref=ref, base_sha=parent, base_ref=f"refs/heads/{trunk}")
        return raise_event(self.hub, "merge_group", payload, head, ref)
