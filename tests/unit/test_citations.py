import random

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from antemortem_action.digest import squeeze
from antemortem_action.evidence.citation import Citation, UnverifiedQuote
from antemortem_action.evidence.quotes import Locator
from antemortem_action.evidence.source import SourceFile

CODE = (
    "import os\n\ndef first(x):\n    return 1 / x\n}\n\ndef second(x):\n    if x:\n        return 1 / x\n    return\n"
)


def locator(code=CODE, path="src/a.py", ranges=(), **others):
    files = [SourceFile.of(path, code.encode(), ranges)]
    return Locator(files + [SourceFile.of(f"{name}.py", text.encode()) for name, text in others.items()])


@pytest.mark.parametrize(
    ("quote", "line", "place", "placed"),
    [
        ("return 1 / x", 4, "4", "exact"),
        ("return 1 / x", 9, "9", "exact"),
        ("return 1 / x", 8, "9", "relocated"),
        ("return 1/x", -5, "4", "relocated"),
        ("return 1 / x", 10**12, "9", "relocated"),
        ("def first(x):\n\treturn 1 / x", 40, "3-4", "relocated"),
        ("7|def second(x):\n8|    if x:", 7, "7-8", "exact"),
        ("  7: def second(x):\n  8:     if x:", 7, "7-8", "exact"),
        ("}\n6|\n7|def second(x):", 5, "5-7", "exact"),
        ("if x:", 8, "8", "exact"),
    ],
)
def test_a_true_quote_gets_its_lines_from_the_file(quote, line, place, placed):
    found = locator().locate("src/a.py", quote, line)
    assert (str(found), found.placed) == (f"src/a.py:{place}", placed)


@pytest.mark.parametrize(
    "quote", ["", "  \n", "}", "return", "x", "4|", "(x)", "return 2 / x", "def first(x): ... if x:"]
)
def test_a_slight_or_absent_quote_is_unverified(quote):
    assert isinstance(locator().locate("src/a.py", quote, 4), UnverifiedQuote)


@pytest.mark.parametrize("path", ["./src/a.py", "src\\a.py", "a.py", "src/a.py:4", "/src/a.py"])
def test_another_spelling_of_a_sent_path_is_resolved(path):
    assert str(locator().locate(path, "def first(x)", 3)) == "src/a.py:3"


def test_a_file_that_was_never_sent_is_no_evidence_even_for_a_true_quote():
    assert isinstance(locator().locate("src/b.py", "def first(x)", 3), UnverifiedQuote)


def test_a_quote_given_under_the_wrong_sent_file_moves_only_if_one_file_has_it():
    assert str(locator(b="pass\n").locate("b.py", "def first(x)", 3)) == "src/a.py:3"
    assert isinstance(locator(b="pass\n", c=CODE).locate("b.py", "def first(x)", 3), UnverifiedQuote)


def test_lines_outside_a_range_can_be_neither_quoted_nor_shown_nor_bridged():
    ranged = locator(ranges=[(3, 3), (7, 7)])
    assert isinstance(ranged.locate("src/a.py", "return 1 / x", 4), UnverifiedQuote)
    assert isinstance(ranged.locate("src/a.py", "def first(x): def second(x):", 3), UnverifiedQuote)
    found = ranged.locate("src/a.py", "def second(x):", 7)
    assert (found.start, found.before, found.after) == (7, [], [])


def test_a_right_citation_of_49_lines_is_verified():
    code = "".join(f"value_{n} = compute({n})\n" for n in range(1, 61))
    assert str(locator(code).locate("src/a.py", "".join(code.splitlines(True)[5:54]), 6)) == "src/a.py:6-54"


def test_a_path_with_a_space_is_verified():
    assert str(locator(path="my src/é b.py").locate("my src/é b.py", "import os", 1)) == "my src/é b.py:1"


@pytest.mark.parametrize("odd", ["\f", "\v", "\x1c", "\x85", "\u2028", "\r"])
def test_only_a_line_feed_ends_a_line(odd):
    assert (
        locator(f"\ufeffa = 1{odd}b = 2\r\nresult = compute(a)\r\n").locate("src/a.py", "result = compute(a)").start
        == 2
    )


lines = st.lists(st.text("abcdefgh12 \t(){}=|:", max_size=30), min_size=1, max_size=30)


@given(lines, st.data(), st.integers(-3, 40), st.sampled_from(["", " ", "\n", "\t "]), st.booleans())
def test_a_real_quote_always_verifies(code, data, claimed, spacing, numbered):
    first = data.draw(st.integers(0, len(code) - 1))
    chosen = code[first : first + data.draw(st.integers(1, 5))]
    assume(sum(map(str.isalnum, "".join(chosen))) >= 8)
    quote = spacing.join(squeeze("".join(chosen)))
    if numbered:
        quote = "\n".join(f"{first + n}|{line}" for n, line in enumerate(chosen, 1))
    found = locator("\n".join(code)).locate("src/a.py", quote, claimed)
    assert isinstance(found, Citation)
    assert squeeze("".join(chosen)) in squeeze("".join(code[found.start - 1 : found.end]))


@given(lines, st.text(max_size=20), st.text(max_size=20), st.integers())
def test_an_absent_quote_never_verifies(code, before, after, claimed):
    assert isinstance(locator("\n".join(code)).locate("src/a.py", f"{before}Z{after}", claimed), UnverifiedQuote)


@given(st.binary(max_size=200), st.text(), st.text(), st.integers())
def test_no_text_crashes_the_locator(data, path, quote, claimed):
    file = SourceFile.of("a", data)
    for found in (Locator([file]).locate(name, quote, claimed) for name in ("a", path)):
        assert isinstance(found, UnverifiedQuote) or 1 <= found.start <= found.end <= len(file.lines)


@pytest.mark.parametrize("line", ["return []", 'return ""', "x = []"])
def test_a_short_whole_line_that_is_more_than_a_keyword_is_verified(line):
    assert locator(f"def f():\n    {line}\n").locate("src/a.py", line, 2).start == 2


@pytest.mark.parametrize(
    ("line", "quote"),
    [
        ("MAX_RETRIES = 100", "MAX_RETRIES = 1"),
        ("MAX_RETRIES = 1.5", "MAX_RETRIES = 1"),
        ("SOFT_MAX_RETRIES = 1", "MAX_RETRIES = 1"),
        ("if not user.is_admin:", "user.is_admin:"),
        ("if (!user.isAdmin) {", "user.isAdmin) {"),
        ("if not (owner and user.is_admin):", "user.is_admin"),
        ("if user.is_admin is not True:", "if user.is_admin"),
        ("if (user.isAdmin === false) {", "if (user.isAdmin"),
        ("check_access(user) unless trusted", "check_access(user)"),
        ("if attempts <= limit:", "if attempts <"),
        ("balance = -amount_due", "amount_due"),
        ("    # check_access(user)", "check_access(user)"),
        ("run(); // check_access(user)", "check_access(user)"),
        ("/* check_access(user) */", "check_access(user)"),
        (" * check_access(user)", "check_access(user)"),
        ("-- DROP TABLE ledger;", "DROP TABLE ledger;"),
    ],
)
def test_a_fragment_that_changes_the_meaning_is_unverified(line, quote):
    assert "whole line" in locator(line).locate("src/a.py", quote, 1).reason
    assert locator(line).locate("src/a.py", line, 1).start == 1


@pytest.mark.parametrize(
    ("line", "quote"),
    [
        ("if not user.is_admin:", "not user.is_admin"),
        ("    check_access(user)  # not for guests", "check_access(user)"),
        ("    # check_access(user)", "# check_access"),
        ('get("https://host/#not", timeout=seconds)', "timeout=seconds"),
        ("assert!(total_amount > 0);", "total_amount > 0"),
        ("left = total - amount_due", "amount_due"),
        ("return this.#balance / partCount;", "/ partCount"),
    ],
)
def test_a_fair_fragment_is_verified(line, quote):
    assert locator(line).locate("src/a.py", quote, 1).start == 1


def test_an_unfair_match_does_not_hide_a_fair_one():
    assert (
        locator("# check_access(user)\n" * 5 + "check_access(user)\n").locate("a.py", "check_access(user)", 1).start
        == 6
    )


def test_a_fragment_is_verified_exactly_if_it_cuts_no_token_and_drops_no_mark():
    seeded = random.Random(14)
    for _ in range(1000):
        tokens = [
            f"{name}_{seeded.randrange(10**6):06}" for name in seeded.sample(["alpha", "beta", "gamma", "delta"], 4)
        ]
        first = seeded.randrange(4)
        last = seeded.randrange(first, 4)
        mark, at = seeded.choice(["", "", "not ", "!", "# ", "// "]), seeded.randrange(first + 1)
        line = " + ".join(mark + token if place == at else token for place, token in enumerate(tokens))
        head, tail = seeded.choice([0, 0, 1]), seeded.choice([0, 0, 1])
        quote = line[line.index(tokens[first]) + head : line.index(tokens[last]) + len(tokens[last]) - tail]
        verified = isinstance(locator(line).locate("src/a.py", quote, 1), Citation)
        assert verified == (not mark and not head and not tail), (line, quote)


@pytest.mark.parametrize(
    ("quote", "head", "base"),
    [
        ("+2|    limit = new_limit", "2", None),
        ("-2|    limit = old_limit", None, "2"),
        (" 1|def first(x):\n-2|    limit = old_limit\n+2|    limit = new_limit", "1-2", "1-2"),
        (" 1|def first(x):\n-2|    limit = old_limit", None, "1-2"),
        ("+    limit = new_limit", "2", None),
        ("-    limit = old_limit", None, "2"),
        ("+2|    limit = old_limit", None, None),
    ],
)
def test_a_quote_from_a_diff_stands_in_the_revision_of_its_marker(quote, head, base):
    for revision, name, place in (("head", "new", head), ("base", "old", base)):
        file = SourceFile.of("a.py", f"def first(x):\n    limit = {name}_limit\n".encode())
        found = Locator([file], revision).locate("a.py", quote)
        if place:
            assert (str(found), found.revision) == (f"a.py:{place}", revision)
            assert Locator([file]).locate("a.py", found.quote).hash == found.hash
        else:
            assert isinstance(found, UnverifiedQuote)


def test_a_plans_prose_may_be_quoted_in_part_and_without_emphasis():
    text = "# Steps\n- It is not cached, so **call** `share()` on the user\u2019s\n  total. Do not drop the ledger.\n"
    text += "台帳のテーブルをすぐに削除します。\n"
    plan = Locator([SourceFile.of("plan.md", text.encode())], "plan")
    assert str(plan.locate("plan.md", "call share() on the user's total")) == "plan.md:2-3"
    assert plan.locate("plan.md", "テーブルをすぐに削除").revision == "plan"
    assert isinstance(plan.locate("plan.md", "drop the ledger"), UnverifiedQuote)


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("import os\n", "import os\nimport re\n", 5),
        ("def first(x):\n", "def first(x):\n    a = 1\n    b = 2\n", 6),
        ("    return 1 / x\n}", "    return 1 / x + 1\n}", None),
        ("    return 1 / x\n}", "    # return 1 / x\n}", None),
        ("    return 1 / x\n}", "}", None),
    ],
)
def test_relocating_takes_neither_a_changed_line_nor_a_look_alike(old, new, line):
    code = CODE.replace("        return 1", "    return 1")
    now = locator(code.replace(old, new)).relocate(locator(code).locate("src/a.py", "return 1 / x", 4))
    assert (now and now.start) == line
