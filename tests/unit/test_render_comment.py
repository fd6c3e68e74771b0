import re
from typing import get_args

import pytest
from markdown_it import MarkdownIt

from antemortem_action.gate.report import Blocker, Reason, Report, ReviewReport, RunMetadata
from antemortem_action.github.conversation import BODY_BYTES
from antemortem_action.policy.model import Policy
from antemortem_action.ports import Usage
from antemortem_action.render.annotations import annotations
from antemortem_action.render.html import html
from antemortem_action.render.markdown import comment, headline, summary
from antemortem_action.render.terminal import terminal
from antemortem_action.risks.model import Ruling
from tests.support import reports
from tests.support.reports import LINKS, REVISION

LEFT_OUT = "Left out"


def pasted(text):
    """The guards in the code blocks of "To pass"."""
    fences = [token.content for token in MarkdownIt().parse(text.split("#### Blockers")[0]) if token.type == "fence"]
    return [line for fence in fences for line in fence.splitlines() if line.startswith("- ")]


def unfolded(text):
    return re.sub(r"(?s)<details>.*?</details>", "", text)


def test_headline_with_every_reason_stays_short_and_quotes_nobody():
    blocking = [
        Blocker(reason=each, message="@a", fix="@a", document=f"@{n}") for each in get_args(Reason) for n in "ab"
    ]
    for report in (Report(blocking=blocking * 500), *(Report(blocking=[each]) for each in blocking)):
        assert "failed" in headline(report)
        assert len(headline(report)) < 200
        assert "@" not in headline(report)


def test_failed_discovery_does_not_claim_that_there_are_no_plans():
    report = Report(blocking=[Blocker(reason="not_evaluated", message="The file list is cut.", fix="Split it.")])
    assert "The file list is cut." in comment(report, None)
    assert "no plan" not in comment(report, None)


@pytest.mark.parametrize("name", reports.TYPICAL)
def test_each_risk_is_stated_once_and_a_blocking_one_before_any_fold(name):
    report = reports.TYPICAL[name]()
    text = re.sub(r"(?s)```text.*?```", "", comment(report, LINKS))
    blocking = {each.item for each in report.blocking}
    for risk in (risk for plan in report.documents for risk in plan.risks):
        assert text.count(risk.statement) == 1
        assert risk.id not in blocking or risk.statement in unfolded(text)


@pytest.mark.parametrize("name", reports.TYPICAL)
def test_no_screen_of_the_gate_has_the_terms_of_the_analysis(name):
    report = reports.TYPICAL[name]()
    screens = [comment(report, LINKS), html(report), terminal(report, color=False, width=100)]
    screens += [f"{each.title} {each.message}" for each in annotations(report)]
    assert re.findall(r"REAL|GHOST|NEW|UNRESOLVED|PROCEED|(?i:\bghosts?\b|\btraps?\b)", " ".join(screens)) == []


def test_a_waiver_is_first_a_command_on_a_pull_request_and_a_line_to_paste_elsewhere():
    report = reports.reviewed()
    on_pull = unfolded(comment(report, LINKS))
    assert "/antemortem waive c2210 REASON" in on_pull and "Accepted risks" not in on_pull
    assert "/antemortem dispute c2210" in on_pull
    for local in (comment(report, None), terminal(report, color=False, width=100)):
        assert "\n- c2210: <why" in local and "--dispute c2210" in local and "/antemortem" not in local


def test_a_command_names_the_plan_where_two_have_the_id():
    report = reports.gated(reports.document(), reports.document(path="antemortem/other.md"))
    assert "/antemortem waive antemortem/other.md:t1 REASON" in comment(report, LINKS)


@pytest.mark.parametrize("words", [3, 12, 18, 24, 30, 45, 90, 150])
def test_a_blocker_has_under_80_words_and_the_rest_is_folded(words):
    report = reports.crowded(plans=1, traps=1, words=words)
    text = comment(report, LINKS).split("#### Blockers (1)")[1].split("</blockquote>")[0]
    assert len(re.sub(r"<[^>]*>", "", MarkdownIt().render(unfolded(text))).split()) < 80
    assert text.count(report.risks[0].statement) == 3  # As the risk, the reason and the fix.


@pytest.mark.parametrize(("origin", "in_diff"), [("trap", True), ("review", True), ("review", False)])
def test_a_lesser_risk_that_the_review_saw_fixed_is_shown_as_fixed(origin, in_diff):
    fixed = Ruling(label="GHOST", note="The previous id is accepted.", evidence=[reports.CART], in_diff=in_diff)
    risk = reports.risks()[2].model_copy(update={"origin": origin, "review": fixed})
    text = comment(reports.gated(reports.document(risks=[risk]), review=ReviewReport()), LINKS)
    assert "1 risk fixed" in text and fixed.note in text
    assert risk.note not in text and risk.fix not in text


def test_the_checklist_is_folded_unless_a_task_is_missing():
    report = reports.ticked()
    shown = unfolded(comment(report, LINKS))
    assert "1 of 4 ticked tasks are in the code" in shown
    assert f"/{REVISION}/shop/session.py#L43)** Delete the old id" in shown
    report.tasks = [each for each in report.tasks if each.state != "missing"]
    assert "Delete the old id" in comment(report, LINKS)
    assert "Delete the old id" not in unfolded(comment(report, LINKS))
    assert "no ticked tasks to check" in unfolded(comment(reports.reviewed(), LINKS))


def test_two_hundred_ticks_fit_beside_the_blockers():
    report = reports.ticked()
    cited = reports.citation("services/shop/src/sessions/rotation/store.py", 1200, "a\nb", revision="head")
    report.tasks += [reports.task("done", f"T{n}: " + "do one more thing " * 20, evidence=[cited]) for n in range(200)]
    text = comment(report, LINKS, limit=BODY_BYTES)
    assert text.count("rotation/store.py#L1200-L1201)") == 200 and LEFT_OUT not in text
    assert unfolded(text).count("\n- ") < 20


def test_a_dispute_is_offered_once_and_one_that_closed_a_risk_is_never_folded():
    shown = unfolded(comment(reports.ticked(), LINKS))
    assert "dispute task8" in shown and "dispute c2210" not in shown
    assert "It is always on." in shown and "The store takes a lock." in shown
    assert "fixed" not in shown


def test_a_link_goes_to_the_revision_that_was_quoted():
    text = comment(reports.reviewed(), LINKS)
    assert f"/{REVISION}/shop/audit.py#L9)" in text
    assert f"/{reports.BASE}/shop/csrf.py#L12)" in text
    assert f"/{REVISION}/{reports.PLAN}?plain=1#L8)" in text
    assert "csrf.py#L12" not in comment(reports.reviewed(base_revision=None), LINKS)


@pytest.mark.parametrize(
    ("report", "icon", "said"),
    [
        (reports.reviewed(advisory=True), "⚠️", ["would fail", "advisory"]),
        (reports.overridden(), "✅", ["overridden", "`ada`", "The shop is down"]),
        (reports.guarded(), "✅", ["`ada`", "Carts move to the database"]),
        (reports.gated(review=ReviewReport(skipped="Policy turns it off.")), "✅", ["not reviewed", "turns it off"]),
    ],
    ids=["advisory", "override", "waiver", "no review"],
)
def test_what_lets_a_change_through_is_never_folded(report, icon, said):
    shown = unfolded(comment(report, LINKS))
    assert shown.startswith(f"### {icon}")
    assert [each for each in said if each not in shown] == []


def test_a_risk_that_policy_lets_through_is_in_the_headline():
    plan = reports.reviewed().documents[0]
    report = reports.gated(reports.document(risks=plan.risks[:-1]), policy=Policy(missing_guards="inform"))
    assert report.passed and "1 high risk remains" in headline(report)
    assert "Nothing renames" in unfolded(comment(report, LINKS))


def test_two_plans_get_a_paste_block_each():
    report = reports.gated(reports.document(), reports.document(path="antemortem/other.md"))
    assert comment(report, LINKS).count("Paste under") == 2
    assert pasted(comment(report, LINKS)) == [each.paste for each in report.blocking]


@pytest.mark.parametrize(
    ("place", "tail"),
    [
        (("a b/é(1)#.py", 3, 5), "a%20b/%C3%A9%281%29%23.py#L3-L5"),
        (("plan.md", 7, 7), "plan.md?plain=1#L7"),
        (("plan.md",), "plan.md"),
    ],
)
def test_link_is_quoted_and_pinned_to_the_revision(place, tail):
    assert LINKS.to(*place) == f"https://github.example/acme/shop/blob/{REVISION}/{tail}"


def test_path_that_climbs_out_of_the_repository_gets_no_link():
    assert LINKS.to("../../../../other/repo") is None


@pytest.mark.parametrize(
    ("run", "shown", "hidden"),
    [
        (RunMetadata(calls=2, usage=Usage(10)), "price not known", "USD"),
        (RunMetadata(calls=0, usage=Usage(10)), "price not known", "USD"),
        (RunMetadata(calls=1, cost=0.001), "under 0.01 USD", "0.00"),
        (RunMetadata(reused=5), "5 stored answers", "price"),
        (RunMetadata(self_reported=True), "self-reported", "USD"),
    ],
)
def test_footer_says_what_is_known_about_the_run(run, shown, hidden):
    text = comment(reports.gated(reports.document(run_metadata=run)), None)
    assert shown in text
    assert hidden not in text


@pytest.mark.parametrize("limit", [20, 900, *range(1500, 6000, 450)])
def test_any_limit_is_kept_with_whole_markup(limit):
    text = comment(reports.stopped(), LINKS, limit=limit)
    assert len(text.encode()) <= limit
    assert text.count("<details>") == text.count("</details>")
    assert text.count("```") % 2 == 0


@pytest.mark.parametrize("limit", range(1500, 9000, 750))
def test_limit_is_kept_when_escaping_makes_text_longer(limit):
    report = reports.saying('<&"会' * 9)
    report.blocking += [report.blocking[0].model_copy(update={"paste": f"- t{n}: <!-- &&&&&&&&"}) for n in range(90)]
    assert len(comment(report, LINKS, limit=limit).encode()) <= limit


def test_tight_limit_drops_folds_before_findings_and_says_so():
    report = reports.needs_guards()
    whole = comment(report, LINKS)
    text = comment(report, LINKS, limit=len(whole.encode()) - 100)
    assert text.startswith(whole[: whole.index("<details>")])
    assert "shop/csrf.py`**" in whole and "shop/csrf.py`**" not in text
    assert LEFT_OUT in text
    assert LEFT_OUT not in whole


def test_sixty_plans_all_keep_their_blockers():
    report = reports.crowded(plans=60, traps=1, words=3)
    text = comment(report, LINKS)
    assert len(text.encode()) <= 60_000
    assert sorted(pasted(text)) == sorted(each.paste for each in report.blocking)


@pytest.mark.parametrize(("render", "limit"), [(comment, 60_000), (summary, 1_000_000)])
def test_more_blockers_than_fit_leave_every_plan_some_whole_lines(render, limit):
    report = reports.crowded(plans=20, traps=200, words=24)
    text = render(report, LINKS)
    assert 0.9 * limit < len(text.encode()) <= limit
    assert text.count("Paste under") == 20
    assert set(pasted(text)) <= {each.paste for each in report.blocking}
    assert LEFT_OUT in text


def test_huge_strings_are_shortened_and_crowd_nothing_out():
    plan = reports.document()
    plan.risks[0].note = plan.risks[0].fix = "会话 `x` " * 100_000
    report = reports.gated(plan)
    text = comment(report, LINKS)
    assert len(text.encode()) <= 60_000
    assert pasted(text) == [report.blocking[1].paste]
    assert "Files sent" in text
    assert LEFT_OUT in text
