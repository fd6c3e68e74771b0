"""The guard that is offered to paste."""

import pytest

from antemortem_action.plan.model import GuardLine
from antemortem_action.risks.guards import match_lines, offered_guard, standing_alone
from antemortem_action.risks.match import RiskName
from antemortem_action.risks.model import Risk
from tests.support import reports

RISK = reports.risks()[0]


def test_the_offer_names_the_file_and_not_the_risk_so_that_it_stands_alone():
    [promise] = standing_alone([GuardLine("t1", offered_guard(RISK), 9)], [])
    assert RISK.fix in promise.statement and "shop/session.py" in promise.statement
    assert RISK.statement not in promise.statement


@pytest.mark.parametrize("text", [offered_guard(RISK), RISK.fix, f"{RISK.fix} (risk: {RISK.statement})"])
def test_the_offer_counts_without_a_call_also_as_0_2_0_worded_it(text):
    assert list(match_lines([GuardLine("t1", text, 9)], [RISK], {}).answers) == ["t1"]


def test_the_offer_with_another_ending_has_to_be_judged():
    matching = match_lines([GuardLine("t1", f"{RISK.fix} (see `docs/some-day.md`)", 9)], [RISK], {})
    assert (matching.answers, list(matching.unjudged)) == ({}, ["t1"])


@pytest.mark.parametrize(
    ("written", "meant"),
    [("t1", True), ("T1", True), ("retry:t1", True), ("docs/a:b.md:t1", True), ("other:t1", False), ("t2", False)],
)
def test_a_risk_is_named_by_its_id_and_if_need_be_its_plan(written, meant):
    risk = Risk(id="t1", statement="The retry charges twice.", origin="trap", label="REAL")
    assert RiskName.of(written).means(risk, ("retry", "docs/a:b.md")) is meant
