from dataclasses import dataclass, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from antemortem_action.evidence.citation import Citation, UnverifiedQuote
from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.gate.blockers import conclude
from antemortem_action.gate.decision import decide
from antemortem_action.gate.report import DocumentReport, Gap
from antemortem_action.policy.model import ApprovalPolicy, Policy, RiskPolicy
from antemortem_action.ports import Change
from antemortem_action.risks.model import Finding, Guard, Row, is_placeholder

CITED = Citation(path="a.py", start=1, end=1, quote="x = compute()", snippet="x = compute()", hash="sha256:0")
INVENTED = UnverifiedQuote(path="a.py", quote="y = 2", reason="not there")
GUARD = Guard(text="check the count first", line=9, written_id="t1")
WAIVER = GUARD.model_copy(update={"waiver": True})


def finding(label="REAL", severity="high", remediation="Check the count.", id="t1", **more):
    evidence = [] if label == "UNRESOLVED" else [CITED]
    return Finding(id=id, label=label, severity=severity, remediation=remediation, **{"evidence": evidence, **more})


def row(severity="high", likelihood="high", mitigation="Check the count.", evidence=(CITED,), **more):
    fields = {"severity": severity, "likelihood": likelihood, "mitigation": mitigation, "evidence": list(evidence)}
    return Row(id="r1000", failure_mode="It divides by zero.", analysts=["A"], **fields, **more)


def ghosts(count):
    return [finding("GHOST", id=f"t{n + 10}") for n in range(count)]


def document(*items, **more):
    findings = [item for item in items if isinstance(item, Finding)]
    rows = [item for item in items if isinstance(item, Row)]
    report = DocumentReport(path="p.md", classifications=findings, risk_register=rows, **more)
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


def reasons(*documents, policy=None, **more):
    return {blocker.reason for blocker in conclude(documents, policy or Policy(), **more).blocking}


SAFE, GUARDS, MORE, STOP = "SAFE_TO_PROCEED", "PROCEED_WITH_GUARDS", "NEEDS_MORE_EVIDENCE", "DO_NOT_PROCEED"
UNANSWERED = "guard_not_adopted"


@pytest.mark.parametrize(
    ("items", "decision", "blocking"),
    [
        (ghosts(2), SAFE, set()),
        ([finding(severity="medium")], GUARDS, set()),
        ([finding()], GUARDS, {UNANSWERED}),
        ([finding(guard=GUARD)], GUARDS, set()),
        ([finding(remediation="None")], STOP, {"decision", UNANSWERED}),
        ([finding(remediation=None, guard=GUARD)], STOP, {"decision"}),
        ([finding(remediation=None, guard=WAIVER)], GUARDS, set()),
        ([finding(severity="low", remediation="TODO")], MORE, set()),
        ([finding(severity="low", remediation=None, guard=GUARD)], GUARDS, set()),
        ([finding("UNRESOLVED", "low")], MORE, set()),
        ([finding("UNRESOLVED", "low"), *ghosts(1)], MORE, set()),
        ([finding("UNRESOLVED", "low"), *ghosts(2)], SAFE, set()),
        ([finding("UNRESOLVED"), *ghosts(5)], MORE, set()),
        ([finding("UNRESOLVED", doubted=True), *ghosts(5)], MORE, {UNANSWERED}),
        ([finding("GHOST", unverified=[INVENTED])], MORE, {"unverified_citation"}),
        ([row()], GUARDS, {UNANSWERED}),
        ([row(evidence=())], GUARDS, set()),
        ([row(likelihood="medium")], GUARDS, set()),
        ([row(likelihood="low", mitigation="N/A", evidence=())], STOP, {"decision"}),
        ([row("medium", mitigation=None)], SAFE, set()),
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
    "text", ["Add a lock", "None of the callers may pass zero", "Escape <title> and <script>", "先检查计数"]
)
def test_a_short_or_odd_remediation_is_one(text):
    assert not is_placeholder(text)


def test_a_listed_file_that_was_not_read_needs_more_evidence():
    assert document(*ghosts(1), receipt=[ReceiptLine("b.py", "unread", "listed")]).decision == MORE


def test_a_decision_worse_than_one_in_fail_on_fails_too():
    policy = Policy(fail_on=(MORE,))
    assert reasons(document(finding(remediation=None, guard=GUARD)), policy=policy) == {"decision"}
    assert reasons(document(finding("UNRESOLVED")), policy=policy) == {"decision"}
    assert not reasons(document(finding(guard=GUARD)), policy=policy)


def test_needs_more_evidence_is_neutral_and_the_worst_document_decides():
    report = conclude([document(*ghosts(1)), document(finding("UNRESOLVED"))], Policy())
    assert (report.decision, report.conclusion) == (MORE, "neutral")


def test_proposed_guards_suffice_only_where_policy_says_so_and_one_exists():
    policy = Policy(guards="proposed", fail_on=())
    assert not reasons(document(finding()), policy=policy)
    assert reasons(document(finding(remediation=None)), policy=policy) == {UNANSWERED}


def test_a_row_that_repeats_a_trap_asks_for_no_second_guard():
    blocking = conclude([document(finding(), row(trap="t1"))], Policy()).blocking
    assert [(blocker.item, blocker.paste) for blocker in blocking] == [("t1", "- t1: Check the count.")]


def test_a_row_that_repeats_a_ghost_needs_its_own_guard():
    assert [each.item for each in conclude([document(finding("GHOST"), row(trap="t1"))], Policy()).blocking] == [
        "r1000"
    ]


def test_waiving_a_high_item_takes_a_peer_unless_policy_allows_it():
    waived = document(finding(guard=WAIVER))
    [blocker] = conclude([waived], Policy(), approvals=People()).blocking
    assert blocker.reason == "needs_human" and "self_waiver" in blocker.fix
    assert not reasons(waived, approvals=People(peer=True))
    assert not reasons(waived, approvals=People(), policy=Policy(approval=ApprovalPolicy(self_waiver=True)))
    assert not reasons(document(finding(severity="medium", guard=WAIVER)), approvals=People())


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
remedies = st.sampled_from([None, "None", "Check the count."])
findings = st.builds(finding, st.sampled_from(["REAL", "GHOST", "UNRESOLVED"]), levels, remedies, guard=answers)
rows = st.builds(row, levels, levels, remedies, st.sampled_from([(), (CITED,)]), guard=answers)
items = st.builds(list.__add__, st.lists(findings, min_size=1, max_size=5), st.lists(rows, max_size=3))


@given(items, st.data())
def test_doubt_or_lost_evidence_never_makes_a_plan_safe(before, data):
    at = data.draw(st.integers(0, len(before) - 1))
    updates = [{"evidence": [], "unverified": [INVENTED]}]
    if isinstance(before[at], Finding):
        updates.append({"label": "UNRESOLVED", "evidence": [], "doubted": before[at].is_risk})
    after = [*before[:at], before[at].model_copy(update=data.draw(st.sampled_from(updates))), *before[at + 1 :]]
    assert document(*after).decision != SAFE or document(*before).decision == SAFE


@given(items, st.sampled_from([(), (STOP,), (MORE,)]))
def test_missing_work_never_passes_and_every_blocker_has_a_fix(found, fail_on):
    policy = replace(Policy(), fail_on=fail_on)
    unfinished = document(*found, gaps=[Gap(task="critic", cause="Down.", fix="Retry.", kind="environment")])
    report = conclude([document(*found), unfinished], policy)
    assert "not_evaluated" in {blocker.reason for blocker in report.blocking}
    assert all(blocker.message and blocker.fix for blocker in report.blocking)
    assert document(*found).decision != STOP or not fail_on or "decision" in reasons(document(*found), policy=policy)


@given(items)
def test_answering_each_blocker_as_it_says_gets_to_green(found):
    found = [item.model_copy(update={"id": f"x{n}"}) for n, item in enumerate(found)]
    for blocker in conclude([document(*found)], Policy()).blocking:
        if blocker.paste:
            item = next(item for item in found if item.id == blocker.item)
            item.guard = WAIVER if blocker.paste_under == "Accepted risks" else GUARD
    assert not reasons(document(*found), approvals=People(peer=True))
