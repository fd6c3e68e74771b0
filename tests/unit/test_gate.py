from dataclasses import dataclass, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from antemortem_action.evidence.citation import Citation, UnverifiedQuote
from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.gate.conclusion import conclude, unapproved
from antemortem_action.gate.decision import decide
from antemortem_action.gate.report import DocumentReport, Gap, Report
from antemortem_action.plan.model import Trap
from antemortem_action.policy.model import ApprovalPolicy, Policy, RiskPolicy
from antemortem_action.ports import Change
from antemortem_action.risks.guards import is_placeholder
from antemortem_action.risks.model import Closure, Guard, Risk, Ruling

CITED = Citation(path="a.py", start=1, end=1, quote="x = compute()", snippet="x = compute()", hash="sha256:0")
INVENTED = UnverifiedQuote(path="a.py", quote="y = 2", reason="not there")
GUARD = Guard(text="check the count first", line=9, written_id="t1")
WAIVER = GUARD.model_copy(update={"waiver": True})


def trap(label="REAL", severity="high", fix_kind="guard", id="t1", review=None, **more):
    fields = {"origin": "trap", "evidence": [] if label == "UNRESOLVED" else [CITED], **more}
    ruling = review and Ruling(label=review, in_diff=True)
    fix = {"fix_kind": fix_kind, "fix": "" if fix_kind == "none" else "Check the count."}
    return Risk(id=id, statement="It divides by zero.", label=label, severity=severity, review=ruling, **fix, **fields)


def row(severity="high", **more):
    return trap("NEW", severity, id="r1000", origin="analyst", raised_by={"A": severity}, **more)


def ghosts(count):
    return [trap("GHOST", id=f"t{n + 10}") for n in range(count)]


def document(*risks, **more):
    traps = [Trap(risk.id, risk.statement, 1) for risk in risks if risk.origin == "trap"]
    report = DocumentReport(path="p.md", traps=traps, risks=list(risks), **more)
    if not report.gaps:
        report.decision, report.decision_rationale = decide(report)
    return report


@dataclass
class People:
    peer: bool = False
    auto: bool = False
    environment: str = ""

    def peer_approved(self):
        return self.peer

    def auto_merge(self):
        return self.auto

    def environment_approved(self, name):
        return name == self.environment

    def how_to_approve(self):
        return "Approve it."


def reasons(*documents, policy=None, changes=(), approvals=None):
    policy = policy or Policy()
    blocking = conclude(documents, policy, changes=changes, code=changes).blocking
    blocking += unapproved(Report(documents=documents), policy, changes, approvals) if approvals else []
    return {blocker.reason for blocker in blocking}


SAFE, GUARDS, MORE, STOP = "SAFE_TO_PROCEED", "PROCEED_WITH_GUARDS", "NEEDS_MORE_EVIDENCE", "DO_NOT_PROCEED"
UNANSWERED = "guard_not_adopted"


@pytest.mark.parametrize(
    ("items", "decision", "blocking"),
    [
        (ghosts(2), SAFE, set()),
        ([trap(severity="medium")], GUARDS, set()),
        ([trap()], GUARDS, {UNANSWERED}),
        ([trap(guard=GUARD)], GUARDS, set()),
        ([trap(fix_kind="none")], STOP, {"decision"}),
        ([trap(fix_kind="amend", guard=GUARD)], STOP, {"decision"}),
        ([trap(fix_kind="none", guard=WAIVER)], GUARDS, set()),
        ([trap(fix_kind="none", closed=Closure(how="amended"))], SAFE, set()),
        ([trap(severity="low", fix_kind="none")], MORE, set()),
        ([trap(severity="low", fix_kind="none", guard=GUARD)], GUARDS, set()),
        ([trap("UNRESOLVED", "low")], MORE, set()),
        ([trap("UNRESOLVED", "low"), *ghosts(1)], MORE, set()),
        ([trap("UNRESOLVED", "low"), *ghosts(2)], SAFE, set()),
        ([trap("UNRESOLVED"), *ghosts(5)], MORE, set()),
        ([trap("GHOST", unverified=[INVENTED])], MORE, {"unverified_citation"}),
        ([row()], GUARDS, {UNANSWERED}),
        ([row(likelihood="low")], GUARDS, {UNANSWERED}),
        ([row("medium", fix_kind="none")], SAFE, set()),
        ([trap(review="GHOST")], SAFE, set()),
        ([trap(fix_kind="amend", review="GHOST")], SAFE, set()),
        ([trap(review="NOT_YET")], GUARDS, {UNANSWERED}),
        ([trap(review="NOT_YET", guard=GUARD)], GUARDS, set()),
        ([trap(review="REAL")], GUARDS, {"code_has_risk"}),
        ([trap(review="REAL", closed=Closure(how="amended"))], GUARDS, {"code_has_risk"}),
        ([trap(review="REAL", guard=WAIVER)], GUARDS, set()),
        ([trap(review="REAL", guard=GUARD)], GUARDS, {"guard_not_kept"}),
        ([trap(severity="low", review="REAL", guard=GUARD)], GUARDS, {"guard_not_kept"}),
        ([trap(review="UNRESOLVED", guard=GUARD)], GUARDS, {"guard_not_kept"}),
        ([trap(review="UNRESOLVED")], GUARDS, {UNANSWERED}),
    ],
)
def test_the_decision_and_the_reasons_follow_the_table(items, decision, blocking):
    report = document(*items)
    assert (report.decision, reasons(report)) == (decision, blocking)


@pytest.mark.parametrize(
    "text",
    ["", "None", "none.", "N/A", "n/a - nothing", "TODO", "TODO: think", "TBD", "-", "...", "<reason>", "None needed",
     "No mitigation possible", "None. The plan has to change.", "`TODO`", "[your guard here]", "not applicable"],
)  # fmt: skip
def test_a_placeholder_is_no_remediation(text):
    assert is_placeholder(text)


@pytest.mark.parametrize(
    "text",
    [
        "Add a lock",
        "None-check the count",
        "None of the callers may pass zero",
        "Escape <title> and <script>",
        "先检查计数",
    ],
)
def test_a_short_or_odd_remediation_is_one(text):
    assert not is_placeholder(text)


def test_a_listed_file_that_was_not_read_needs_more_evidence():
    assert document(*ghosts(1), receipt=[ReceiptLine("b.py", "unread", "listed")]).decision == MORE


def test_a_decision_worse_than_one_in_fail_on_fails_too():
    policy = Policy(fail_on=(MORE,))
    assert reasons(document(trap(fix_kind="none", guard=GUARD)), policy=policy) == {"decision"}
    assert reasons(document(trap("UNRESOLVED")), policy=policy) == {"decision"}
    assert not reasons(document(trap(guard=GUARD)), policy=policy)


def test_needs_more_evidence_is_neutral_and_the_worst_document_decides():
    report = conclude([document(*ghosts(1)), document(trap("UNRESOLVED"))], Policy())
    assert (report.decision, report.conclusion) == (MORE, "neutral")


def test_proposed_guards_suffice_only_where_policy_says_so_and_one_exists():
    policy = Policy(guards="proposed", fail_on=())
    assert not reasons(document(trap()), policy=policy)
    assert reasons(document(trap(fix_kind="none")), policy=policy) == {UNANSWERED}


def test_waiving_a_high_item_takes_a_peer_unless_policy_allows_it():
    waived = document(trap(guard=WAIVER))
    [blocker] = unapproved(Report(documents=[waived]), Policy(), (), People())
    assert blocker.reason == "needs_human" and "self_waiver" in blocker.fix
    assert not reasons(waived, approvals=People(peer=True))
    assert not reasons(waived, approvals=People(), policy=Policy(approval=ApprovalPolicy(self_waiver=True)))
    assert not reasons(document(trap(guard=WAIVER.model_copy(update={"by": "peer"}))), approvals=People())
    assert not reasons(document(trap(severity="medium", guard=WAIVER)), approvals=People())


@pytest.mark.parametrize(
    ("mode", "lacking", "enough"),
    [
        ("manual_merge", People(auto=True, peer=True), People()),
        ("peer_review", People(), People(peer=True)),
        ("environment", People(peer=True, environment="other"), People(environment="antemortem-approval")),
    ],
)
def test_a_high_risk_path_needs_its_approval_even_when_renamed_away(mode, lacking, enough):
    policy = Policy(risk=RiskPolicy(human_review_paths=("auth/",)), approval=ApprovalPolicy(mode=mode))
    changes = [Change("lib/token.py", "renamed", "auth/token.py")]
    assert reasons(policy=policy, changes=changes, approvals=lacking) == {"needs_human"}
    assert not reasons(policy=policy, changes=changes, approvals=enough)
    assert not reasons(policy=policy, changes=[Change("lib/other.py", "added")], approvals=lacking)


@pytest.mark.parametrize(
    ("listed", "covered"),
    [("auth/a.py", True), ("auth", True), ("auth/*.py", True), ("auth/b.py", False), ("au", False)],
)
def test_a_required_plan_has_to_cover_the_path(listed, covered):
    policy, changes = Policy(require_document=("auth/**",)), [Change("auth/a.py", "modified")]
    assert reasons(policy=policy, changes=changes) == {"document_required"}
    assert (not reasons(document(*ghosts(1), files=[listed]), policy=policy, changes=changes)) == covered


levels = st.sampled_from(["low", "medium", "high"])
answers = st.sampled_from([None, GUARD, WAIVER])
fix_kinds = st.sampled_from(["guard", "amend", "none"])
later = {"guard": answers, "review": st.sampled_from([None, "REAL", "GHOST", "NOT_YET", "UNRESOLVED"])}
traps = st.builds(trap, st.sampled_from(["REAL", "GHOST", "UNRESOLVED"]), levels, fix_kinds, **later)
rows = st.builds(row, levels, fix_kind=fix_kinds, **later)
items = st.builds(list.__add__, st.lists(traps, min_size=1, max_size=5), st.lists(rows, max_size=3))


@given(items, st.data())
def test_doubt_or_lost_evidence_never_makes_a_plan_safe(before, data):
    at = data.draw(st.integers(0, len(before) - 1))
    updates = [{"evidence": [], "unverified": [INVENTED]}]
    if before[at].in_plan:
        updates.append({"review": Ruling(label="UNRESOLVED")})
    after = [*before[:at], before[at].model_copy(update=data.draw(st.sampled_from(updates))), *before[at + 1 :]]
    assert document(*after).decision != SAFE or document(*before).decision == SAFE


@given(items, st.sampled_from([(), (STOP,), (MORE,)]))
def test_missing_work_never_passes_and_every_blocker_has_a_fix(found, fail_on):
    policy = replace(Policy(), fail_on=fail_on)
    unfinished = document(*found, gaps=[Gap(task="critic", cause="Down.", fix="Retry.", kind="environment")])
    report = conclude([document(*found), unfinished], policy)
    assert "not_evaluated" in {blocker.reason for blocker in report.blocking}
    assert all(blocker.message and blocker.fix for blocker in report.blocking)
    assert document(*found).decision != STOP or not fail_on or reasons(document(*found), policy=policy)


@given(items)
def test_answering_each_blocker_as_it_says_gets_to_green(found):
    found = [item.model_copy(update={"id": f"x{n}"}) for n, item in enumerate(found)]
    for blocker in conclude([document(*found)], Policy()).blocking:
        item = next(item for item in found if item.id == blocker.item)
        assert blocker.paste.startswith(f"- {item.id}: ")
        item.guard = GUARD if blocker.paste_under == "Guards" else WAIVER
    assert not reasons(document(*found), approvals=People(peer=True))
