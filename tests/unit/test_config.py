import pytest
from hypothesis import given
from hypothesis import strategies as st

from antemortem_action.errors import SetupError
from antemortem_action.policy.load import parse_fail_on, parse_policy, policy_for_change, tightened
from antemortem_action.policy.model import Analyst, Policy, PremortemOverrides, PremortemPolicy
from antemortem_action.ports import Change

EDIT = Change(".antemortem.toml", "modified")


def test_a_file_saved_on_windows_reads_like_a_clean_one():
    text = 'guards = "proposed"\n[premortem]\njudges = [{name = "A", perspective = "B"}]\n'
    policy = parse_policy(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert policy == Policy(guards="proposed", premortem=PremortemPolicy(judges=(Analyst("A", "B"),)))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('fail-on = ["DO_NOT_PROCEED"]', "`fail_on`"),
        ("[approval]\nselfwaiver = true", "`approval.self_waiver`"),
        ("self_waiver = true", "`approval.self_waiver`"),
        ('[risk]\nexclude = ["a"]', "`exclude`"),
        ('[premortem]\njudges = [{nam = "A"}]', "name`"),
        ('base_url = "http://127.0.0.1:1"', "`base_url` is not a setting"),
        ('provider = "agent"', "config.toml"),
        ('guards = "maybe"', "'adopted' or 'proposed'"),
        ('exclude = "vendor/"', "`exclude`"),
        ('critic = "no"', "`critic`"),
        ("documents = []", "`documents`"),
        ("[premortem]\nrounds = 99", "`rounds`"),
        ("[premortem]\nverdict_threshold = 0", "`verdict_threshold`"),
        ("\nguards = proposed", "line 2"),
    ],
)
def test_a_wrong_setting_is_named_with_its_fix(text, named):
    with pytest.raises(SetupError) as raised:
        parse_policy(text.encode())
    assert named in str(raised.value)


@given(st.binary(max_size=60) | st.text('[]=".\nriskexclud1,{}!\\', max_size=40).map(str.encode))
def test_no_file_crashes_the_reader(data):
    try:
        assert isinstance(parse_policy(data), Policy)
    except SetupError as error:
        assert ".antemortem.toml" in error.cause


def test_a_change_cannot_loosen_its_own_policy_nor_merge_a_broken_one():
    policy, notices = policy_for_change(b"", b"fail_on = []", [EDIT])
    assert (policy, len(notices)) == (Policy(), 1)
    with pytest.raises(SetupError, match="in this change"):
        policy_for_change(b"", b"nonsense", [EDIT])


def test_only_a_change_that_just_repairs_a_broken_policy_passes():
    assert policy_for_change(b"nonsense", b"", [EDIT])[0] == Policy()
    with pytest.raises(SetupError, match="base branch"):
        policy_for_change(b"nonsense", b"", [EDIT, Change("a.py", "added")])


def test_fail_on_takes_names_as_people_type_them():
    assert parse_fail_on("do_not_proceed,\n NEEDS_MORE_EVIDENCE") == ("DO_NOT_PROCEED", "NEEDS_MORE_EVIDENCE")
    assert parse_fail_on("none") == ()
    with pytest.raises(SetupError):
        parse_fail_on("SAFE")


def test_frontmatter_adds_to_the_panel_and_takes_nothing_away():
    lax = PremortemOverrides(judges=(Analyst("Fan", "praise"),), rounds=0, verdict_threshold=1, context_budget_kb=0)
    settings = tightened(PremortemPolicy(rounds=2), lax)
    assert (len(settings.judges), settings.threshold, settings.rounds, settings.context_budget_kb) == (5, 5, 2, 100)
