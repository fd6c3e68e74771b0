"""The check run, the stored answers and the comment. The exit code is the gate, so failing here changes no verdict."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from antemortem_action.action.job import Job
from antemortem_action.action.results import links
from antemortem_action.errors import Failure
from antemortem_action.gate.report import Report
from antemortem_action.github import checks
from antemortem_action.github.answer_store import Part
from antemortem_action.github.client import Client
from antemortem_action.github.commands import has_command
from antemortem_action.github.conversation import BODY_BYTES, CommentState, Conversation
from antemortem_action.github.event import Pull, Target
from antemortem_action.github.failures import Denied, Forbidden, Missing
from antemortem_action.github.runner import Level
from antemortem_action.github.suggestions import offer
from antemortem_action.render import markdown
from antemortem_action.render.annotations import Annotation, annotations

_MOST_ANNOTATIONS = 1000
_LOGGED_A_LEVEL = 9  # The runner shows ten, and the headline is one.
_LOG_LEVELS: dict[str, Level] = {"failure": "error", "warning": "warning", "notice": "notice"}
_PERMISSIONS = ("contents: read", "checks: write", "pull-requests: write")


class Publisher:
    def __init__(self, job: Job, client: Client, target: Target, report: Report) -> None:
        self._job = job
        self._client = client
        self._target = target
        self._report = report
        self._lacking: dict[str, None] = {}
        self._stored = False
        self._may_store = True

    def publish(self) -> None:
        mode = self._job.inputs.mode
        if mode == "shard":
            # Here the answers are the whole result, so this failure is not forgiven.
            self._write_answers(self._parts(with_main=False)[1:])
        elif mode != "discover":
            if not self._is_repeat():
                self._check()
            if self._target.pull and self._job.inputs.comment:
                with self._attempt("The comment was not written."):
                    self._comment(self._target.pull)
                    self._answer_review(self._target.pull)
            self._ask_for_permissions()

    def _is_repeat(self) -> bool:
        """Whether there is nothing to say that the head's check run does not say, or no right to say it."""
        store, report, pull = self._job.store, self._report, self._target.pull
        if (
            not (store and pull)
            or report.documents
            or report.review
            or report.blocking
            or report.notices
            or store.has_records
        ):
            return False
        return store.conclusion_at(pull.head) == report.conclusion or pull.repository != self._client.repository

    def _parts(self, *, with_main: bool) -> list[Part]:
        if not (store := self._job.store):
            return [Part(f"antemortem/{os.urandom(8).hex()}", {})]
        if with_main and self._report.blocking and not self._job.cancelled and self._job.inputs.mode != "verify":
            with suppress(Failure):
                store.load()  # Even a run that analysed nothing hands the open blockers on.
        parts = store.parts(with_main=with_main)
        self._report.notices += store.notices
        return parts

    def _check(self) -> None:
        main, *further = self._parts(with_main=True)
        report, notes, shown = self._report, annotations(self._report), False
        if len(notes) > _MOST_ANNOTATIONS:
            report.notices.append(f"Only the gravest {_MOST_ANNOTATIONS} of {len(notes)} annotations are shown.")
        batch = [_for_check(note) for note in notes[:_MOST_ANNOTATIONS]]
        summary = markdown.comment(report, links(self._job, report), limit=checks.OUTPUT_BYTES)
        output = {"title": markdown.headline(report), "summary": summary, **main.fields}
        with self._attempt("The check run was not written in full, so a re-run may have to ask the model again."):
            name, head = self._job.check_name, self._target.head
            create = partial(checks.create_check, self._client, head, name, main.external_id, report.conclusion, output)
            create = partial(create, holds_answers=bool(main.fields))
            try:
                run, shown = create(batch), True
            except Forbidden:
                self._may_store = False
                raise
            except Missing as refusal:
                run = create()  # One annotation that GitHub refuses must not cost the answers.
                report.notices.append(f"The annotations are in the job's log. {refusal.cause}")
            self._job.apps.add((run.get("app") or {}).get("slug", self._job.inputs.app_slug))
            self._write_answers(further)
            self._stored = bool(self._job.store and self._job.store.has_records)
            if shown:
                checks.annotate(self._client, run, output, batch)
        if not shown:
            self._log_annotations(notes)

    def _write_answers(self, parts: Sequence[Part]) -> None:
        """These, and what this run has learnt about the entries ahead of it in a merge queue."""
        ahead = [part for store in self._job.stores_ahead for part in store.parts(with_main=False)[1:]]
        if self._job.store:
            self._job.store.write([*parts, *ahead])

    def _comment(self, pull: Pull) -> None:
        conversation, report = self._job.conversation(self._client, pull.number), self._report
        if not (report.blocking or report.documents or report.review) and not conversation.summary():
            return
        now = Pull.read(self._client, pull.number)
        if now.closed:
            return
        if why := pull.superseded_by(now):
            self._job.log.text(f"The comment is left to a newer run. {why.cause}")
            return
        text = markdown.comment(report, links(self._job, report), limit=BODY_BYTES)
        conversation.write_summary(text, self._revised)
        with self._attempt("The suggested changes were not brought up to date."):
            self._suggest(conversation)

    def _answer_review(self, pull: Pull) -> None:
        review = self._job.payload.get("review", {})
        if has_command(review.get("body")):
            reply = "A command in a review does not count. Write it in a comment on the pull request."
            self._job.conversation(self._client, pull.number).reply(reply, f" review={review['id']}")

    def _revised(self, state: CommentState) -> CommentState:
        """Records that failed to be written are remembered too, so that the next run sees their loss."""
        store, fresh = self._job.store, self._job.inputs.fresh
        if not store or (ids := store.blockers()) is None:
            return state
        if not self._may_store:
            return (
                CommentState() if fresh and not store.missing else state
            )  # No run with this token could ever find them.
        return CommentState(self._target.head if self._stored and not store.missing else state.commit, ids)

    def _suggest(self, conversation: Conversation) -> None:
        """A run that did not finish leaves the suggestions as they are. An open thread can block a merge."""
        context, report = self._job.context, self._report
        blocks = report.conclusion == "failure"
        if not context or self._job.cancelled or (blocks and not report.evaluated):
            return
        from antemortem_action.action.suggest import suggestions

        offer(
            conversation,
            context.head.commit,
            suggestions(report, context.head, context.comparison.patches) if blocks else [],
        )

    def _log_annotations(self, notes: Sequence[Annotation]) -> None:
        for level, name in _LOG_LEVELS.items():
            for note in [note for note in notes if note.level == level][:_LOGGED_A_LEVEL]:
                place = {"file": note.path, "line": note.start_line, "endLine": note.end_line}
                self._job.log.annotate(name, note.message, **place, title=note.title)

    @contextmanager
    def _attempt(self, loss: str) -> Iterator[None]:
        try:
            yield
        except Denied as denied:
            self._lacking[denied.permission] = None
        except Failure as failure:
            self._report.notices.append(f"{loss} {failure}")
            self._job.log.annotate("warning", f"{loss} {failure}")

    def _ask_for_permissions(self) -> None:
        if not self._lacking:
            return
        if self._target.restricted and self._target.pull and self._target.pull.repository != self._client.repository:
            self._job.log.text("A fork's token is read-only, so the result is in this log and the job's summary.")
            return
        lacking = " and ".join(f"`{permission}`" for permission in self._lacking)
        notice = f"Not everything was published: the job lacks {lacking} under `permissions`. The result is the same."
        self._report.notices.append(notice)
        self._job.log.annotate("warning", notice)
        self._job.log.text("\n  ".join(["permissions:", *_PERMISSIONS]))


def _for_check(note: Annotation) -> checks.Json:
    return {
        "path": note.path.encode(errors="replace").decode(),
        "start_line": note.start_line,
        "end_line": note.end_line,
        "annotation_level": note.level,
        "title": note.title,
        "message": note.message,
    }
