"""The pre-mortem: independent first passes, then rounds of debate over one register."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from antemortem_action.analysis import prompts
from antemortem_action.analysis.answers import Debate, Quote, Risk, Risks, RowChange
from antemortem_action.analysis.classify import mended, trap_listing
from antemortem_action.analysis.session import Session, Task
from antemortem_action.digest import squeeze
from antemortem_action.errors import AnswerAwaited, Exhausted, Failure, NoKey
from antemortem_action.evidence.quotes import Locator
from antemortem_action.gate.report import Gap, Turn, gap
from antemortem_action.policy.model import Analyst, PremortemPolicy
from antemortem_action.risks.match import likeness, new_id
from antemortem_action.risks.model import Row
from antemortem_action.risks.record import History
from antemortem_action.risks.register import Amendment, Register
from antemortem_action.threads import together


@dataclass
class PanelResult:
    """`failures` holds the analysts who dropped out. `gaps` is missing work that no threshold excuses."""

    rows: list[Row] = field(default_factory=list)
    first_pass: list[Row] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    rounds_run: int = 0
    failures: dict[str, Gap] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)


@dataclass(frozen=True)
class _Said:
    rows: Sequence[Row] = ()
    amendments: Sequence[Amendment] = ()
    failure: Failure | None = None


class Panel:
    def __init__(self, session: Session, settings: PremortemPolicy, earlier: History) -> None:
        self._session = session
        self._settings = settings
        self._locator = Locator(session.evidence.files)
        self._plan = squeeze(session.document.text)
        self._traps = {trap.id.casefold(): trap.id for trap in session.document.traps}
        self._register = Register()
        self._result = PanelResult()
        self.first_tasks = {judge: self._first_task(judge, earlier) for judge in settings.judges}

    def run(self, new_traps: Callable[[], Mapping[str, str] | None]) -> PanelResult:
        """`new_traps` waits for the classifier's first answer, and gives None while somebody has yet to write it."""
        result, register = self._result, self._register
        judges = list(self._settings.judges)
        self._hear(0, judges, together(partial(self._first_pass, judge) for judge in judges))
        result.first_pass = register.rows()
        for number in range(1, self._settings.rounds + 1):
            judges = [judge for judge in judges if judge.name not in result.failures]
            before = register.rows()
            if result.gaps or not judges or not before or (found := new_traps()) is None:
                break
            register.findings = {*found, *self._traps.values()}
            tasks = {judge: self._debate_task(judge, number, before, found) for judge in judges}
            self._session.expect(tasks.values())
            self._hear(number, judges, together(partial(self._debate, judge, tasks[judge]) for judge in judges))
            result.rounds_run = number
            if register.rows() == before:
                break
        result.rows = register.rows()
        return result

    def _hear(self, number: int, judges: Sequence[Analyst], said: Sequence[_Said]) -> None:
        outcomes = iter(self._register.amend([amendment for each in said for amendment in each.amendments]))
        for judge, each in zip(judges, said, strict=True):
            turn = Turn(round=number, analyst=judge.name, statements=[next(outcomes) for _ in each.amendments])
            for row in each.rows:
                rating = f"{row.severity} severity, {row.likelihood} likelihood"
                turn.statements.append(f"{self._register.add(row)}: {row.failure_mode} ({rating})")
            if each.failure:
                turn.error = each.failure.cause
                missing = self._result.failures[judge.name] = gap(self._name(judge), each.failure)
                if isinstance(each.failure, AnswerAwaited | Exhausted):
                    self._result.gaps.append(missing)
            self._result.turns.append(turn)

    def _name(self, judge: Analyst) -> str:
        return f"analyst-{self._settings.judges.index(judge) + 1}"

    def _first_task(self, judge: Analyst, earlier: History) -> Task[Risks]:
        traps = self._session.document.traps
        known = prompts.listing({"failure": item.statement} for item in earlier.blockers)
        text = prompts.fill(
            "analyst",
            judge=_role(judge),
            traps=f"\nThe author's traps:\n{trap_listing(traps)}\n" if traps else "",
            earlier=f"\nThese are being reviewed elsewhere, so leave them out:\n{known}\n" * bool(earlier.raised_on),
        )
        return Task(self._name(judge), Risks, text)

    def _debate_task(self, judge: Analyst, number: int, rows: Sequence[Row], found: Mapping[str, str]) -> Task[Debate]:
        """Its identity leaves the register out, so that an analyst who answers late does not cost the others' turns."""
        text = partial(prompts.fill, "debate", judge=_role(judge), round=number)
        shown = prompts.listing(_anonymous(row, judge) for row in rows)
        panel = " ".join(map(_role, self._settings.judges))
        listed = prompts.listing({"finding": key, "failure": failure} for key, failure in found.items())
        elsewhere = f"\nThese findings are reported outside the register:\n{listed}\n" if found else ""
        name = f"{self._name(judge)}-round-{number}"
        return Task(name, Debate, text(rows=shown, found=elsewhere), identity=text(rows=panel, found=""))

    def _first_pass(self, judge: Analyst) -> _Said:
        task = self.first_tasks[judge]
        try:
            return self._verified(judge, task.name, self._session.ask(task).risks, ())
        except Failure as failure:
            return _Said(failure=failure)

    def _debate(self, judge: Analyst, task: Task[Debate]) -> _Said:
        try:
            answer = self._session.ask(task)
        except Failure as failure:
            return _Said(failure=failure)
        return self._verified(judge, task.name, answer.risks, [self._amendment(judge, each) for each in answer.changes])

    def _amendment(self, judge: Analyst, change: RowChange) -> Amendment:
        return Amendment(
            analyst=judge.name,
            row=change.row.strip(),
            action=change.action,
            reason=change.reason,
            rating=(change.severity, change.likelihood) if change.severity and change.likelihood else None,
            mitigation=change.mitigation.strip(),
            duplicate_of=change.duplicate_of.strip(),
            evidence=self._locator.verify(change.evidence)[0],
        )

    def _verified(self, judge: Analyst, name: str, risks: Sequence[Risk], amendments: Sequence[Amendment]) -> _Said:
        """The risks as rows, after one repair request for those with unverified quotes."""
        rows = [self._row(judge, risk) for risk in risks]
        doubtful = [row for row in rows if row.unverified]
        if not doubtful:
            return _Said(rows, amendments)
        faults = prompts.listing(
            row.model_dump(include={"failure_mode", "severity", "likelihood", "mitigation", "unverified"})
            | {"verified": [{"path": each.path, "quote": each.quote} for each in row.evidence]}
            for row in doubtful
        )

        def repaired(answer: Risks) -> list[Row]:
            fixes = iter(_paired(doubtful, [self._row(judge, risk) for risk in answer.risks]))
            return [next(fixes) if row.unverified else row for row in rows]

        task = Task(f"{name}-repair", Risks, prompts.fill("repair_risks", faults=faults))
        try:
            answer = self._session.ask(task, keep=lambda new: not any(row.unverified for row in repaired(new)))
        except Failure as failure:
            return _Said(rows, amendments, None if isinstance(failure, NoKey) else failure)
        return _Said(repaired(answer), amendments)

    def _row(self, judge: Analyst, risk: Risk) -> Row:
        evidence, unverified = self._locator.verify(quote for quote in risk.evidence if not self._quotes_plan(quote))
        return Row(
            id=new_id("r", risk.failure_mode),
            failure_mode=risk.failure_mode,
            analysts=[judge.name],
            severity=risk.severity,
            likelihood=risk.likelihood,
            mitigation=risk.mitigation.strip() or None,
            trap=self._traps.get(risk.trap.strip().casefold()),
            evidence=evidence,
            unverified=unverified,
        )

    def _quotes_plan(self, quote: Quote) -> bool:
        """A row may rest on the plan, so words of the plan are neither evidence nor an invention."""
        words = squeeze(quote.quote)
        return bool(words) and words in self._plan and not self._locator.verify([quote])[0]


def _role(judge: Analyst) -> str:
    return prompts.listing([{"name": judge.name, "field": judge.perspective}])


def _anonymous(row: Row, judge: Analyst) -> dict[str, object]:
    return {
        "row": row.id,
        "yours": judge.name in row.analysts,
        "failure": row.failure_mode,
        "repeats": row.trap,
        "severity": row.severity,
        "likelihood": row.likelihood,
        "code": " ".join(map(str, row.evidence[:3])),
        "mitigation": row.proposal or "(none)",
        "struck_because": None if row.proposal else row.challenge,
    }


def _paired(doubtful: Sequence[Row], fixes: Sequence[Row]) -> list[Row]:
    """Each row's repair: by its words, or else by its place. A row that the repair passes over stays as it was."""
    paired = []
    for place, row in enumerate(doubtful):
        same = (fix for fix in fixes if likeness(fix.failure_mode, row.failure_mode) >= 0.8)
        fix = next(same, fixes[place] if len(fixes) == len(doubtful) else None)
        kept = {"id": row.id, "failure_mode": row.failure_mode, "trap": row.trap}
        paired.append(mended(row, fix).model_copy(update=kept) if fix else row)
    return paired
