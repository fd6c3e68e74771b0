"""One plan's analysis: the classifier and the analysts side by side, then earlier blockers, guards and the decision."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from antemortem_action import __version__
from antemortem_action.analysis.guards import check_kept, match_guards
from antemortem_action.analysis.options import Options
from antemortem_action.analysis.premortem import Panel, PanelResult
from antemortem_action.analysis.recon import Recon, ReconResult
from antemortem_action.analysis.session import Session
from antemortem_action.errors import AnswerAwaited, Exhausted, Failure
from antemortem_action.evidence.prepared import PreparedPlan
from antemortem_action.evidence.quotes import Locator
from antemortem_action.gate.decision import decide
from antemortem_action.gate.report import AnalystResult, Decision, DocumentReport, Premortem, RunMetadata, gap
from antemortem_action.risks import guards, history
from antemortem_action.risks.model import Finding, Row
from antemortem_action.risks.record import History
from antemortem_action.risks.register import linked, ranked, verdict
from antemortem_action.threads import start


class Analysis:
    """`changed` are the paths that the change touches. With `guards_bind`, a guard that cannot be checked is a gap."""

    def __init__(
        self,
        reading: PreparedPlan,
        session: Session,
        options: Options,
        paths: Callable[[], Sequence[str]],
        changed: frozenset[str],
        guards_bind: bool,
    ) -> None:
        self._reading = reading
        self._session = session
        self._options = options
        self._paths = paths
        self._changed = changed
        self._guards_bind = guards_bind
        self._earlier = history.rekeyed(session.record.inherited or History(), reading.document)
        self._with_panel = options.premortem

    def run(self) -> DocumentReport:
        recon, panel = self._ask()
        locator = Locator((self._reading.evidence + recon.further).files)
        report = self._assemble(recon, recon.findings, panel, panel.rows, locator)
        targets = self._attach_guards(report, recon)
        if not report.gaps:
            report.decision, report.decision_rationale = decide(report)

            def without(findings: Sequence[Finding], rows: Sequence[Row]) -> Decision | None:
                other = self._assemble(recon, findings, panel, rows, locator)
                guards.attach(other.items, targets)
                decision, _ = decide(other)
                return None if decision == report.decision else decision

            report.decision_before_critic = without(recon.first_pass, panel.rows) if recon.critic_results else None
            report.decision_before_debate = without(recon.findings, panel.first_pass) if panel.rounds_run else None
        # A record without answers would hide a good one. It is kept only while somebody writes its answers.
        if any(missing.kind == "awaited" for missing in report.gaps):
            self._session.finish(self._session.record.outcome, report.cited)
        elif self._session.record.answers:
            self._session.finish(self._outcome(report), report.cited)
        report.notices += self._session.notices
        report.run_metadata = self._metadata()
        return report

    def _ask(self) -> tuple[ReconResult, PanelResult]:
        session, options, reading = self._session, self._options, self._reading
        recon = Recon(session, reading.gatherer, self._earlier, self._paths if options.follow else None)
        panel = Panel(session, reading.settings, self._earlier) if self._with_panel else None
        classify = (bool(reading.document.traps) and not options.register_only) or bool(self._earlier.raised_on)
        session.expect([recon.first_task] * classify, more=options.critic)
        if panel is None:
            return recon.run(critic=options.critic), PanelResult()
        session.expect([*[recon.first_task] * classify, *panel.first_tasks.values()])
        labelled = start(lambda: recon.run(critic=options.critic) if classify else ReconResult())
        debated = panel.run(dict if not classify else recon.new_traps)
        return labelled.result(), debated

    def _assemble(
        self, recon: ReconResult, findings: Sequence[Finding], panel: PanelResult, rows: Sequence[Row], locator: Locator
    ) -> DocumentReport:
        findings, moved = history.carry(self._earlier.findings, _copies(findings), recon.reviews, locator)
        places = {trap.id: place for place, trap in enumerate(self._reading.document.traps)}
        report = DocumentReport(
            **self._reading.outline(),
            classifications=sorted((each for each in findings if each.id in places), key=lambda each: places[each.id]),
            new_traps=[finding for finding in findings if finding.id not in places],
            spec_mutations=recon.spec_mutations,
            critic_results=recon.critic_results,
            gaps=recon.gaps + panel.gaps,
            needed_files=recon.needed_files,
        )
        if recon.needed_files:
            report.notices.append(f"The model asked for files that the plan lacks: {', '.join(recon.needed_files)}.")
        report.receipt += recon.further.receipt
        if self._with_panel:
            rows, moved_rows = history.carry(self._earlier.rows, rows, recon.reviews, locator)
            moved += moved_rows
            report.risk_register = ranked(linked(rows, findings))
            self._add_verdict(report, panel)
        if self._session.record.inherited and not report.gaps:
            report.movements = moved
        return report

    def _add_verdict(self, report: DocumentReport, panel: PanelResult) -> None:
        settings, rows = self._reading.settings, report.risk_register
        analysts = []
        for judge in settings.judges:
            failure = panel.failures.get(judge.name)
            own = None if failure else verdict(row for row in rows if judge.name in row.analysts)
            error = failure.cause if failure else None
            analysts.append(AnalystResult(name=judge.name, perspective=judge.perspective, verdict=own, error=error))
        report.premortem = Premortem(
            verdict=verdict(rows, everyone_answered=not panel.failures),
            threshold=settings.threshold,
            rounds_allowed=settings.rounds,
            rounds_run=panel.rounds_run,
            analysts=analysts,
            turns=panel.turns,
        )
        if self._options.register_only:
            enough = any(turn.round == 0 and not turn.error for turn in panel.turns)
        else:
            enough = len(analysts) - len(panel.failures) >= settings.threshold
        if not enough:
            report.gaps += [failure for failure in panel.failures.values() if failure not in report.gaps]

    def _attach_guards(self, report: DocumentReport, recon: ReconResult) -> list[guards.Target]:
        items = report.items
        targets, strays = guards.addressed(report.guard_lines, items, self._earlier.bindings)
        guards.attach(items, targets)
        if report.gaps:
            return targets
        implemented = bool(report.guard_lines) and report.is_implemented_by(self._changed)
        needed = any(item.blocks and not item.guard for item in items)
        if strays and (needed or implemented):
            with _attempt(report, "match-guards", "Guard lines were not matched.", binding=needed or self._guards_bind):
                targets += match_guards(self._session, strays, items)
            guards.attach(items, targets)
        report.notices += guards.unused(report.guard_lines, targets) + guards.redirected(targets)
        if implemented and not report.gaps:
            with _attempt(report, "guards-kept", "Guards were not looked for in the code.", binding=self._guards_bind):
                check_kept(self._session, items, recon.further)
        return targets

    def _outcome(self, report: DocumentReport) -> History:
        """A run that did less than the whole job also hands on what a fuller one found on the same plan."""
        document, items = self._reading.document, report.items
        targets, _ = guards.addressed(document.guards, items, self._earlier.bindings)
        bindings = guards.bind(document.guards, targets, items, self._earlier.bindings)
        settled = {movement.id for movement in report.movements if movement.change == "closed"}
        settled |= {finding.id for finding in report.findings if finding.label == "GHOST"}
        known = history.rekeyed(self._session.record.outcome, document)
        if self._options.follow and not report.gaps:
            known.findings = []
        known.findings = [finding for finding in known.findings if finding.id not in settled]
        known.rows = [] if self._with_panel and not report.gaps else known.rows
        found = history.remember(self._earlier, document, report.findings, report.risk_register, bindings)
        return history.joined(found, known)

    def _metadata(self) -> RunMetadata:
        session, record = self._session, self._session.record
        return RunMetadata(
            tool_version=__version__,
            created=datetime.fromtimestamp(record.answered, UTC).isoformat(timespec="seconds"),
            provider=record.provider,
            model=record.model,
            plan_digest=self._reading.document.digest,
            calls=session.budget.calls,
            reused=session.reused,
            usage=session.budget.usage,
            cost=session.budget.cost,
            critic=self._options.critic,
        )


@contextmanager
def _attempt(report: DocumentReport, task: str, loss: str, *, binding: bool) -> Iterator[None]:
    """A failure is a gap if the result depends on the work, and a notice if the work only informs."""
    try:
        yield
    except Failure as failure:
        if binding or isinstance(failure, AnswerAwaited | Exhausted):
            report.gaps.append(gap(task, failure))
        else:
            report.notices.append(f"{loss} {failure.cause}")


def _copies(findings: Sequence[Finding]) -> list[Finding]:
    """Guards are set in place, and two reports must not share them."""
    return [finding.model_copy() for finding in findings]
