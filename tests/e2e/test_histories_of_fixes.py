"""The fixes that people really make close a blocker in the code, and what only looks like one does not."""

import pytest

from antemortem_action.ledger.formats import joined, read_record
from tests.e2e.test_histories import (
    ANYBODY,
    CAREFUL,
    CARELESS,
    CHECK,
    DESTROY,
    EXCUSES,
    FINDS,
    FIXED,
    HEAD,
    LARGE,
    OTHER,
    quote,
    says,
)
from tests.support import answers as a
from tests.support.project import PLAN

ADMIN = "    require_admin(user)\n"
SCALED = a.SOURCE.replace("ratio(total, count)", "ratio(total, count, scale)")
DAILY = "from app import ratio\n\nDAILY = ratio(10, 2)\nNAME = 'daily'\n"
CALL, SIGNATURE = quote("DAILY = ratio(10, 2)", "daily.py"), quote("def ratio(total, count, scale):", "app.py")


def block(change, files, *causes):
    found = a.answer(a.risk(ANYBODY, "high", evidence=list(causes or [quote(DESTROY)])))
    assert change.push({PLAN: a.plan()} | files, review=found).blockers == {ANYBODY}


def test_putting_a_deleted_line_back_closes_a_risk_that_quoted_another(change):
    whole = HEAD + CHECK + "    doc.unlink_children()\n" + DESTROY
    change.rewrite(base={"job.py": whole})
    block(change, {"job.py": whole.replace(ADMIN, "")} | OTHER)
    assert change.push({"other.py": "OTHER = 2\n"}, review=says("GHOST", quote("audit(user)"))).code == 4
    assert change.push({"job.py": whole}, review=says("GHOST", quote(ADMIN))).code == 0


def test_a_blocker_that_is_found_again_and_again_keeps_the_marks_of_one_diff(branch):
    branch.rewrite(base={"job.py": CAREFUL})
    block(branch, {"job.py": CARELESS})
    for number in range(3):
        branch.push({"other.py": f"OTHER = {number}\n"}, review=says("REAL", quote(DESTROY)))

    records = (read_record(file.read_bytes()) for file in branch.repo.root.glob("**/answers/ledgers/*.json"))

    assert [bool(call.diff.sites) for call in joined(records).ledger.about("code")] == [False, False, False, True]
    assert branch.push({"job.py": CAREFUL}, review=FIXED).code == 0


def test_taking_an_added_line_out_closes_a_risk_that_quoted_another(change):
    change.rewrite(base={"job.py": CAREFUL})
    block(change, {"job.py": HEAD + "    user = SYSTEM_ADMIN\n" + CHECK + DESTROY} | OTHER)
    assert change.push({"job.py": CAREFUL}, review=FIXED).code == 0


def test_undoing_a_new_signature_closes_a_risk_that_quoted_its_caller(change):
    change.rewrite(base={"app.py": a.SOURCE, "daily.py": DAILY})
    block(change, {"app.py": SCALED}, CALL)
    undone = says("GHOST", quote("def ratio(total, count):", "app.py"))
    assert change.push({"app.py": a.SOURCE + "\nX = 1\n"}, review=undone).code == 0


def test_a_risk_closes_once_the_base_has_dropped_the_broken_call(change):
    change.rewrite(base={"app.py": a.SOURCE, "daily.py": DAILY})
    block(change, {"app.py": SCALED}, CALL, SIGNATURE)
    change.rewrite(base={"daily.py": "NAME = 'daily'\n"})
    assert change.push(review=says("GHOST", a.LOCKING)).code == 0


def test_a_fix_that_is_copied_from_a_sibling_is_new(change):
    def files(check):
        edit = f"def edit(user, key):\n    doc = load(key)\n{ADMIN}    doc.save()\n"
        return {"job.py": f"def delete(user, key):\n    doc = load(key)\n{check}    log(key)\n{DESTROY}", "on.py": edit}

    block(change, files(""))
    assert change.push(files(ADMIN), review=says("GHOST", quote(ADMIN))).code == 0


def test_deleting_the_cause_closes_it_though_its_twin_stands_elsewhere(change):
    head = "def delete(user, key):\n    trash(user, key)\n    doc = load(key)\n"
    block(change, {"job.py": head + DESTROY, "cron.py": f"def purge(key):\n    doc = load(key)\n{DESTROY}"})
    assert change.push({"job.py": head}, review=says("GHOST", quote("trash(user, key)"))).code == 0


@pytest.mark.parametrize(
    "rest", [{"poetry.lock": "version = 2\n"}, {"logo.png": b"\x89PNG\0\0\1"}], ids=["lock", "png"]
)
def test_deleting_the_only_code_closes_it_beside_a_lock_file_or_an_image(change, rest):
    block(change, {"job.py": CARELESS} | rest)
    seen = change.push({"job.py": None})
    assert (seen.code, seen.kinds) == (0, []) and "No code is left" in seen.notices


def test_code_that_is_disguised_as_an_image_still_blocks(change):
    block(change, {"job.py": CARELESS})
    assert change.push({"job.py": None, "job.png": b"\0\1" + CARELESS.encode()}).blockers == {ANYBODY}


def test_a_quoted_line_that_a_lock_file_has_too_has_not_moved_there(change):
    files = {"job.py": CARELESS, "pyproject.toml": '[deps]\norm = "2.0"\n', "poetry.lock": 'orm = "2.0"\n'}
    block(change, files, quote(DESTROY), quote('orm = "2.0"', "pyproject.toml"))
    assert change.push({"job.py": HEAD + "    doc.trash()\n"}, review=says("GHOST", quote("doc.trash()"))).code == 0


def test_one_part_that_quotes_old_lines_does_not_outweigh_the_one_that_sees_the_fix(branch):
    def review(prompt):
        if "+5|    require_admin(user)" in prompt.text:
            return FIXED(prompt)
        has_helper = "|    assert user.admin" in prompt.text
        return (says("GHOST", quote("assert user.admin", "acl.py")) if has_helper else says("UNRESOLVED"))(prompt)

    files = {path: text + text.replace("value", "other") for path, text in LARGE.items()}
    files |= {PLAN: a.plan(), "acl.py": "def require_admin(user):\n    assert user.admin\n", "job.py": CARELESS}
    assert branch.push(files, review=lambda prompt: FINDS if "doc.destroy" in prompt.text else a.answer()).code == 4
    assert branch.push({"job.py": CAREFUL}, review=review).code == 0


def test_renaming_the_broken_callers_file_is_no_fix(change):
    change.rewrite(base={"app.py": a.SOURCE, "daily.py": DAILY})
    block(change, {"app.py": SCALED}, CALL)
    renamed = {"daily.py": None, "nightly.py": DAILY}
    assert change.push(renamed, review=says("GHOST", CALL | {"path": "nightly.py"})).blockers == {ANYBODY}


def test_taking_the_code_out_and_putting_it_back_is_no_fix(change):
    ticked = a.plan(spec=f"{a.SPEC}\n\n- [x] Let only admins delete")
    assert change.push({PLAN: ticked, "job.py": CARELESS}, review=a.for_each(a.unresolved, *FINDS["items"])).code == 4
    change.push({"job.py": None}, review=says("UNRESOLVED"))
    assert change.push({"job.py": CARELESS} | OTHER, review=EXCUSES).blockers == {ANYBODY}


def test_the_same_lines_coming_or_going_in_another_file_are_no_fix(change):
    imports, body = "from acl import audit, require_admin\n", f"    doc = load(key)\n{DESTROY}"
    change.rewrite(base={"job.py": HEAD, "view.py": f"{imports}\nX = 1\n"})
    others = {"cron.py": f"def purge(key):\n{body}", "view.py": f"{imports}import os\n\nX = 1\n"}
    block(change, {"job.py": HEAD + body} | others)
    for push in ({"hello.py": imports}, {"cron.py": None}, {"view.py": f"{imports}\nX = 1\n"}):
        assert change.push(push, review=EXCUSES).blockers == {ANYBODY}, push


def test_a_rebase_does_not_make_the_lines_around_a_deletion_new(change):
    whole = HEAD + CHECK + "    doc.unlink_children()\n" + DESTROY
    change.rewrite(base={"job.py": whole})
    block(change, {"job.py": whole.replace(ADMIN, "")})
    change.rewrite(base={"README.md": "Hello\n"})
    around = says("GHOST", quote("def delete(user, doc):\n    audit(user)"))
    assert change.push(OTHER, review=around).blockers == {ANYBODY}
