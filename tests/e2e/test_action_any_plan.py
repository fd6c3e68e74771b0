"""The description as a plan, and what finding plans costs in requests."""

from tests.support.answers import REMEDY, SOURCE, SPEC, classification, new_trap

CODE = {"app.py": SOURCE + "\nLIMIT = 10\n"}
BODY = f"{SPEC} It lives in `app.py`, beside the totals that it reads.\r\n"
GUARDED = f"# Summary\n\n{SPEC} See `app.py`.\n\n## Guards\n\n- r1234: {REMEDY}\n"


def test_the_description_is_the_plan_and_an_edit_to_it_is_seen(rig):
    rig.hub.commit({".antemortem.toml": "description = true\n"})
    rig.script(classification=classification(new_traps=[new_trap()]))
    pull = rig.hub.open_pull(CODE, body=BODY)
    (blocker,) = rig.run(pull.event()).report["blocking"]
    comment = pull.comments[0]["body"]
    assert f"/antemortem waive {blocker['item']}" in comment and "pull request's description" in comment

    pull.body = f"{BODY}\r\n## Accepted risks\r\n\r\n- {blocker['item']}: it runs at night\r\n"
    assert rig.run(pull.event("edited")).report["blocking"]
    pull.body = f"{BODY}\r\n## Guards\r\n\r\n- {blocker['item']}: {REMEDY}\r\n"
    assert rig.run(pull.event("edited")).report["blocking"] == []
    pull.body = f"Also on Sundays. {pull.body}"
    assert "revision" in [call.kind for call in rig.run(pull.event("edited")).calls]


def test_finding_plans_asks_for_no_more_than_the_listing_and_history_only_for_guards(rig):
    def requests():
        pull, before = rig.hub.open_pull(CODE), len(rig.hub.requests)
        result = rig.run(pull.event())
        return len(rig.hub.requests) - before, [call.kind for call in result.calls]

    bare = requests()
    many = {f"packages/{number % 50}/specs/{number}/cases.md": "" for number in range(2000)}
    rig.hub.commit(many | {"openspec/changes/archive/2027-01-02-summary/proposal.md": GUARDED})
    assert requests() == bare
    rig.hub.commit({"docs/plans/other.md": "Edit `app.py`."})
    assert (requests(), rig.hub.count("graphql")) == ((bare[0] + 1, []), 0)
    rig.hub.commit({"docs/plans/summary.md": GUARDED})
    assert (requests()[1], rig.hub.count("graphql")) == (["review"], 2)
