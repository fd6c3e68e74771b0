"""Every role may search and read the repository."""

import json

import pytest

from tests.support import answers as a
from tests.support.project import PLAN

CALLER = {"path": "jobs.py", "quote": "if count > MINIMUM_COUNT:", "line": 1}
SETTLED = a.classification(a.ghost("t1", [CALLER]), a.ghost("t2"))
WANTED = [{"search": "ratio(total"}, {"path": ".env"}, {"path": "../outside.py"}, {"path": "nowhere.py"}]


def looking(prompt):
    if "MINIMUM_COUNT" in prompt.text:
        return SETTLED
    return a.classification(a.unresolved("t1"), a.ghost("t2"), lookups=WANTED)


@pytest.fixture(autouse=True)
def jobs(repo):
    repo.write("jobs.py", "if count > MINIMUM_COUNT:\n    ratio(total, count)\n")
    repo.write(".env", "TOKEN=hunter2\n")
    repo.git("add", "jobs.py")
    repo.answers(classification=looking)


def test_a_search_settles_a_trap_on_the_same_prefix(repo):
    outcome = repo.check()
    first, second = (prompt for prompt in outcome.prompts if prompt.kind == "classification")
    assert (outcome.document["decision"], outcome.item("t1")["evidence"][0]["path"]) == ("SAFE_TO_PROCEED", "jobs.py")
    assert "\njobs.py\n" in first.text and ".env" not in first.text and "hunter2" not in second.text
    assert second.usage.cache_read
    followed = {line["path"]: line["status"] for line in outcome.document["receipt"] if line["origin"] == "followed"}
    assert followed == {"jobs.py": "sent", ".env": "skipped", "../outside.py": "skipped", "nowhere.py": "skipped"}


def test_the_answers_depend_on_what_lookups_find_but_not_on_the_list_of_paths(repo):
    repo.check()
    repo.write("unrelated.py", "value = 1\n")
    repo.git("add", "unrelated.py")
    assert not repo.check().prompts
    repo.write("jobs.py", "ratio(total, count)\n")
    assert repo.check("--offline").reasons == {"not_evaluated"}


def test_what_an_analyst_has_read_the_debate_sees(repo):
    def analyst(prompt):
        if "Devil" not in prompt.task:
            return a.risks()
        return a.risks(a.risk(severity="high")) if "MINIMUM_COUNT" in prompt.text else a.look_up({"path": "jobs.py"})

    repo.plan(frontmatter="rounds: 1")
    repo.answers(risks=analyst, debate=a.for_each(lambda id: a.ghost(id, [CALLER])))
    outcome = repo.check()
    assert (outcome.code, outcome.kinds.count("debate")) == (0, 1)


@pytest.mark.parametrize(
    "lookup", [{"path": "app.py"}, {"path": "app.py", "start": 6, "end": 11}, {"path": "app.py:6-11"}]
)
def test_the_rest_of_a_file_that_is_listed_by_a_range_can_be_read(repo, lookup):
    def classifier(prompt):
        return a.NEEDS_GUARD if "total / count" in prompt.text else a.look_up(lookup)

    repo.plan(files=["app.py:1-1"])
    repo.answers(classification=classifier)
    assert repo.check("--no-premortem").reasons == {"guard_not_adopted"}


def test_a_lookup_that_is_too_large_is_refused_and_the_run_goes_on(repo):
    repo.write("data.py", "value = compute_something()\n" * 30_000)
    repo.git("add", "data.py")
    wishes = a.look_up({"path": "data.py"}, {"path": "jobs.py"})
    repo.answers(classification=lambda prompt: SETTLED if "MINIMUM_COUNT" in prompt.text else wishes)
    outcome = repo.check("--no-premortem")
    assert outcome.code == 0 and "compute_something" not in outcome.prompts[1].text


def test_an_analyst_who_only_ever_looks_up_has_not_found_nothing(repo):
    repo.answers(risks=a.look_up({"path": "jobs.py"}))
    outcome = repo.check()
    assert (outcome.reasons, outcome.kinds.count("risks")) == ({"not_evaluated"}, 4 * 5)


def test_run_follows_on_request_and_policy_can_turn_it_off(repo):
    plain = repo.run("run", PLAN, "--json")
    assert len(plain.prompts) == 1 and "nowhere.py" in plain.document["notices"][0]
    assert repo.run("run", PLAN, "--json", "--follow").item("t1")["label"] == "GHOST"
    repo.write(".antemortem.toml", "follow = false")
    assert repo.check().item("t1")["label"] == "UNRESOLVED"


def reading(wishes):
    """Each of the five asks for the next of these lookups, one a turn."""

    def answer(prompt):
        who = next((name for name in wishes if name in prompt.task), "")
        turn = prompt.text.count("# Your lookups")
        if prompt.kind in ("classification", "risks") and turn < len(wishes.get(who, ())):
            return a.look_up(wishes[who][turn])
        return a.script()(prompt)

    return answer


def test_what_several_look_up_is_shown_to_all_of_them_and_paid_for_once(repo):
    repo.write("long.py", "".join(f"value_{number} = compute_something()\n" for number in range(1, 1001)))
    repo.git("add", "long.py")
    early, late = {"path": "long.py", "start": 1, "end": 600}, {"path": "long.py", "start": 400, "end": 1000}
    repo.answer = reading({"Devil": [early], "classification": [late], "Your role": [{"path": "jobs.py"}]})
    outcome = repo.check()
    second = [prompt for prompt in outcome.prompts if "# Your lookups" in prompt.text]
    assert (outcome.code, len(second)) == (0, 5)
    assert all(prompt.text.count("value_500 =") == 1 and "MINIMUM_COUNT" in prompt.text for prompt in second)
    assert sorted(prompt.usage.input + prompt.usage.cache_write > 2000 for prompt in second) == [False] * 4 + [True]
    assert not repo.check().prompts


def test_three_turns_of_lookups_take_no_more_cache_marks_than_providers_allow(repo):
    repo.answer = reading({"classification": [{"path": "jobs.py"}, {"search": "LOCK"}, {"path": "."}]})
    last = [prompt for prompt in repo.check().prompts if prompt.kind == "classification"][-1]
    assert (last.text.count("# Your lookups"), json.dumps(last.body).count("cache_control")) == (3, 4)


def test_in_a_window_that_all_lookups_would_crowd_each_has_room_for_its_own(repo):
    for name in "xyz":
        repo.write(f"{name}.py", f"{name}_value = compute_something()\n" * 3000)
    repo.git("add", "x.py", "y.py", "z.py")
    wishes = {"Devil": "x.py", "classification": "y.py", "Your role": "z.py"}
    repo.answer = reading({who: [{"path": path}] for who, path in wishes.items()})
    outcome = repo.check("--model", "a-model-with-the-usual-window")
    second = [prompt.text for prompt in outcome.prompts if "# Your lookups" in prompt.text]
    assert [text.count("_value = ") for text in second] == [3000] * 5


def test_the_gate_neither_debates_nor_merges_where_nothing_asks_for_it(repo):
    repo.answers()
    assert sorted(repo.check().kinds) == ["classification", *["risks"] * 4]
    repo.answers(risks=lambda prompt: a.risks(a.risk(severity="high")) if "Devil" in prompt.task else a.risks())
    outcome = repo.check("--fresh")
    assert (outcome.code, sorted(outcome.kinds)) == (4, ["classification", "merge", *["risks"] * 4])
