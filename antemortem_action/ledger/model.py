"""The ledger: the calls that were made about one change, each with what it was shown and what it claimed.

Nothing in it is ever edited, and no status is stored in it.
"""

from collections.abc import Iterable, Mapping
from typing import Literal

from pydantic import Field

from antemortem_action.data import Data
from antemortem_action.digest import digest
from antemortem_action.evidence.citation import Citation, UnverifiedQuote
from antemortem_action.evidence.lookups import Lookup
from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.gate.report import CriticResult, Decision, Premortem
from antemortem_action.risks.match import key_of
from antemortem_action.risks.model import Dispute, FixKind, Level, Origin, RecordedRun

About = Literal["plan", "guard", "code", "dispute"]


class Claim(Data):
    """What one call said of one risk. A risk is known by its `statement`; `name` is the id that people see."""

    id: str = ""
    name: str
    statement: str
    origin: Origin
    by: str
    label: Literal["REAL", "GHOST", "UNRESOLVED", "NOT_YET"]
    sub_label: str = ""
    severity: Level = "medium"
    likelihood: Level = "medium"
    note: str = ""
    evidence: list[Citation] = []
    lost: list[str] = Field(default=[], description="Quoted words of a step that the plan no longer has.")
    unverified: list[UnverifiedQuote] = []
    fix_kind: FixKind = "none"
    fix: str = ""
    run: RecordedRun | None = None
    recalled: str = ""
    answers: list[str] = Field(default=[], description="The claims that it was shown. REAL and GHOST replace them.")
    amended: bool = Field(default=False, description="A GHOST that rests on an edit of the step or lines at fault.")
    lines: list[str] = Field(default=[], description="Marks of the changed lines it quotes, or the guards it judges.")
    added: bool = Field(default=False, description="It quotes code that the base did not have.")
    dispute: Dispute | None = None
    plan: str = Field(default="", description="For a review's claim on a plan's risk or task, the plan's path.")
    missed: bool = Field(default=False, description="A guard was due, and was not found.")
    progress: int = Field(default=0, description="If nothing could wait since the plan was done, its `progress` then.")

    @property
    def risk(self) -> str:
        """The risk's key."""
        return key_of(self.statement)

    @property
    def happens(self) -> bool:
        return self.label == "REAL"

    @property
    def decides(self) -> bool:
        return self.label in ("REAL", "GHOST")

    @property
    def lasts(self) -> bool:
        """A high risk counts even when its claim has lapsed, unless it rests on invented quotes alone."""
        return self.happens and self.severity == "high" and bool(self.evidence or not self.unverified)


class Respondent(Data):
    """The model that answered. `settings` is whatever else shapes an answer."""

    provider: str = ""
    model: str = ""
    settings: str = ""


class Read(Data):
    """A lookup whose result a call was shown, whether the model asked for it or we did."""

    lookup: Lookup
    before: bool = False
    digest: str
    opening: str = Field(default="", description="A digest of a range's first line, by which it is found once moved.")


class Shown(Data):
    """What a call was shown. Its claims hold while all of this stands."""

    method: str = Field(default="", description="A digest of the prompts and options. Empty for what was taken over.")
    words: list[str] = Field(default=[], description="A digest of each plan's words, or of the intent.")
    code: str = Field(default="", description="A digest of the diff, or of the files that were sent with a plan.")
    reads: list[Read] = []


class DiffOutline(Data):
    """Enough of a reviewed diff to tell later what has changed since."""

    base: str = Field(pattern="^[0-9a-f]*$", description="The commit of the merge base.")
    size: int = Field(description="How many lines it changes.")
    paths: list[str] = []
    sites: list[str] = Field(default=[], description="Marks of the lines that it deletes, and those beside a change.")


class PanelResult(Data):
    """What a report tells of an analysis beside its risks."""

    premortem: Premortem | None = None
    critic_results: list[CriticResult] = []
    decision_before_critic: Decision | None = None
    decision_before_debate: Decision | None = None
    needed_files: list[str] = []


class Call(Data):
    """One question to the model, with its lookups and repairs. The panel's whole analysis of a plan is one."""

    id: str = ""
    step: int = Field(default=0, description="Greater than that of every call that its run knew.")
    time: float = 0
    about: About
    plan: str = Field(default="", description="The path that the plan had.")
    merged: bool = Field(default=False, description="The base already had the plan in these words.")
    beside: list[str] = Field(default=[], description="The paths of the change's other plans.")
    by: Respondent = Field(default_factory=Respondent)
    shown: Shown = Field(default_factory=Shown)
    searched: bool = Field(default=False, description="It also claims that there are no other risks.")
    complete: bool = Field(default=True, description="False if the next run has work to retry.")
    continues: list[str] = Field(default=[], description="The calls about earlier words that a revision goes on from.")
    claims: list[Claim] = []
    same: list[tuple[str, str]] = Field(default=[], description="Pairs of keys that are one risk.")
    requests: int = 0
    steps: str = Field(default="", description="The plan less its traps.")
    panel_saw: str = Field(default="", description="The plan's words, if this is the panel's analysis.")
    lines: dict[str, int] = Field(default={}, description="The mark of each changed line, and its first review's step.")
    diff: DiffOutline | None = None
    followed: list[ReceiptLine] = []
    panel_result: PanelResult | None = None


class Naming(Data, frozen=True):
    """From `time` on, people saw this risk under this id."""

    time: int
    plan: str
    name: str
    statement: str


class Ledger(Data):
    """Two ledgers merge by union, and any part of one is a ledger too."""

    calls: list[Call] = []
    bindings: dict[str, str] = Field(default={}, description="The risk that each guard or waiver was written for.")
    names: list[Naming] = []
    heads: dict[str, int] = Field(default={}, description="Each commit that was checked, and the last step there.")

    @property
    def step(self) -> int:
        return max((call.step for call in self.calls), default=0)

    @property
    def has_high_risks(self) -> bool:
        return any(claim.lasts for call in self.calls for claim in call.claims)

    @property
    def reviewed_lines(self) -> dict[str, int]:
        """The `lines` of the last review."""
        return next((call.lines for call in reversed(self.calls) if call.lines), {})

    def about(self, about: About) -> list[Call]:
        return [call for call in self.calls if call.about == about]

    def ids(self, risks: Mapping[str, str]) -> list[str]:
        """The ids under which these risks were last shown. `risks` has each one's key and the id of its claim."""
        shown = {key_of(each.statement): each.name for each in self.names}
        return list(dict.fromkeys(shown.get(key, name) for key, name in risks.items()))

    def with_calls(self, calls: Iterable[Call]) -> "Ledger":
        return self.model_copy(update={"calls": list(calls)})


def union(ledgers: Iterable[Ledger]) -> Ledger:
    """One ledger of all these, its calls in order. Of two bindings of a line, the first counts."""
    calls: dict[str, Call] = {}
    whole = Ledger()
    for ledger in ledgers:
        for call in ledger.calls:
            calls[call.id] = max(calls.get(call.id, call), call, key=lambda each: (each.step, len(each.lines)))
        whole.bindings = ledger.bindings | whole.bindings
        whole.names = sorted(dict.fromkeys([*whole.names, *ledger.names]), key=lambda naming: naming.time)
        whole.heads |= {head: max(step, whole.heads.get(head, 0)) for head, step in ledger.heads.items()}
    return whole.with_calls(sorted(calls.values(), key=lambda call: (call.step, call.id)))


def identified(claim: Claim, shown: Shown) -> Claim:
    """The claim with its id. A run that reads the same stored answer again comes to the same one."""
    content = claim.model_dump(mode="json", include={"statement", "by", "label", "severity", "note", "answers"})
    return claim.model_copy(update={"id": digest(content, claim.plan, shown.words, shown.code, claim.lines)[:12]})


class StoredAnswer(Data):
    """A paid answer. It spares a run that was cut short, or another branch with the same plan, the call."""

    task: str
    text: str
    by: Respondent = Field(default_factory=Respondent)


class Record(Data):
    """What is stored: a ledger or a part of one, and answers by their request's key."""

    format_version: Literal[3] = 3
    ledger: Ledger = Field(default_factory=Ledger)
    answers: dict[str, StoredAnswer] = {}
    replaces: list[str] = Field(default=[], description="Files under other names that this one has taken in.")
