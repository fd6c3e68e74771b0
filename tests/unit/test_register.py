from antemortem_action.risks.register import Amendment, Register, verdict
from hypothesis import given
from hypothesis import strategies as st

from antemortem_action.evidence.citation import Citation
from antemortem_action.risks.match import new_id
from antemortem_action.risks.model import Row

CITED = Citation(path="a.py", start=7, end=7, quote="return total / count", snippet="", hash="sha256:0")
ZERO = "An idle key makes the summary divide by zero and crash."
LOCK = "Writers wait on the lock for the whole nightly run."
WHY = "The caller filters those out."


def risk(analyst, text=ZERO, severity="high", likelihood="high", mitigation="Skip idle keys.", **more):
    fields = {"severity": severity, "likelihood": likelihood, "mitigation": mitigation, **more}
    return Row(id=new_id("r", text), failure_mode=text, analysts=[analyst], **fields)


def register(*risks):
    made = Register()
    return made, [made.add(each) for each in risks]


def ratings(made):
    return [(row.severity, row.likelihood) for row in made.rows()]


def test_four_analysts_naming_one_failure_make_one_row_at_the_highest_rating():
    made, ids = register(
        risk("A", severity="medium", evidence=[CITED]),
        risk("B", "The summary crashes dividing by zero on an idle key.", likelihood="low", evidence=[CITED]),
        risk("C", ZERO.upper(), severity="low"),
        risk("D", "Idle keys: division by zero crashes the summary job.", severity="low", evidence=[CITED]),
    )
    [row] = made.rows()
    assert (row.analysts, ratings(made), set(ids)) == (list("ABCD"), [("high", "low")], {new_id("r", ZERO)})


def test_different_failures_on_the_same_line_stay_apart_and_are_ranked():
    made, _ = register(risk("A", severity="medium", evidence=[CITED]), risk("B", LOCK, evidence=[CITED]))
    assert [row.failure_mode for row in made.rows()] == [LOCK, ZERO]


def test_a_severity_falls_only_on_evidence_or_its_own_authors_reason():
    for analyst, reason, evidence, expected in [
        ("B", WHY, [], "high"),
        ("A", "", [], "high"),
        ("A", WHY, [], "low"),
        ("B", WHY, [CITED], "low"),
    ]:
        made, [key] = register(risk("A"))
        made.amend([Amendment(analyst, key, "rate", reason, ("low", "low"), evidence=evidence)])
        assert made.rows()[0].severity == expected


def test_one_author_cannot_lower_what_another_also_holds():
    made, [key, _] = register(risk("A"), risk("B"))
    made.amend([Amendment("A", key, "rate", WHY, ("low", "low"))])
    assert ratings(made) == [("high", "high")]


def test_a_challenge_leaves_a_row_unmitigated_until_somebody_offers_something_else():
    made, [key] = register(risk("A"))
    made.amend([Amendment("B", key, "challenge", "Idle keys cannot be told apart.")])
    assert (made.rows()[0].status, verdict(made.rows())) == ("UNMITIGATED", "FAIL")
    made.amend([Amendment("A", key, "mitigate", mitigation="Skip idle keys.")])
    assert made.rows()[0].status == "UNMITIGATED"
    made.amend([Amendment("A", key, "mitigate", mitigation="Return zero for an empty count.")])
    assert (made.rows()[0].mitigation, verdict(made.rows())) == ("Return zero for an empty count.", "WARN")


def test_a_duplicate_merges_into_the_graver_row_and_keeps_its_words():
    made, [zero, lock] = register(risk("A", severity="low"), risk("B", LOCK))
    made.amend(
        [
            Amendment("C", lock, "duplicate", WHY, duplicate_of=zero),
            Amendment("D", zero, "duplicate", WHY, duplicate_of=lock),
        ]
    )
    [row] = made.rows()
    assert (row.id, row.severity, row.also, sorted(row.analysts)) == (lock, "high", [ZERO], ["A", "B"])


def test_a_pass_needs_no_high_row_and_every_analyst():
    rows = register(risk("A", severity="medium", mitigation=None))[0].rows()
    assert (verdict(rows), verdict(rows, everyone_answered=False)) == ("PASS", "WARN")


levels = st.sampled_from(["low", "medium", "high"])
keys = st.sampled_from([new_id("r", ZERO), new_id("r", LOCK), "r0"])
amendments = st.builds(
    Amendment,
    analyst=st.sampled_from("CD"),
    row=keys,
    action=st.sampled_from(["duplicate", "rate", "challenge", "mitigate"]),
    reason=st.sampled_from(["", WHY]),
    rating=st.tuples(levels, levels),
    mitigation=st.sampled_from(["", "Return zero."]),
    duplicate_of=keys,
)


@given(st.lists(st.lists(amendments, max_size=6), max_size=3))
def test_without_evidence_peers_can_neither_lose_a_risk_nor_lower_it(rounds):
    made, _ = register(risk("A"), risk("B", LOCK))
    for each in rounds:
        assert len(made.amend(each)) == len(each)
    assert {text for row in made.rows() for text in (row.failure_mode, *row.also)} == {ZERO, LOCK}
    assert set(ratings(made)) == {("high", "high")}


def test_a_lesser_rows_mitigation_does_not_mitigate_the_high_row_that_it_joins():
    for order in (1, -1):
        made, _ = register(*[risk("A", mitigation=None), risk("B", severity="low", mitigation="Document it.")][::order])
        assert verdict(made.rows()) == "FAIL"
