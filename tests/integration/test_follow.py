from tests.support import answers as a
from tests.support.project import PLAN

CALLER = {"path": "jobs.py", "quote": "if count > MINIMUM_COUNT:", "line": 1}


def following(prompt):
    if "MINIMUM_COUNT" in prompt.task:
        return a.classification(a.ghost("t1", [CALLER]))
    wanted = ["jobs.py", ".env", "../outside.py", "nowhere.py"]
    return a.classification(a.unresolved("t1"), a.ghost("t2"), needed_files=wanted)


def set_up(repo):
    repo.write("jobs.py", "if count > MINIMUM_COUNT:\n    ratio(total, count)\n")
    repo.write(".env", "TOKEN=hunter2\n")
    repo.git("add", "jobs.py")
    repo.answers(classification=following)


def test_an_unlisted_file_settles_an_open_trap_on_the_same_prefix(repo):
    set_up(repo)
    outcome = repo.check()
    first, second = (prompt for prompt in outcome.prompts if prompt.kind == "classification")
    assert (outcome.document["decision"], outcome.item("t1")["citation"]) == ("SAFE_TO_PROCEED", "jobs.py:1")
    assert "\njobs.py\n" in first.task and ".env" not in first.task and "hunter2" not in second.text
    assert [trap["id"] for trap in a.listed(second, "trap")] == ["t1"] and second.usage.cache_read
    followed = {line["path"]: line["status"] for line in outcome.document["receipt"] if line["origin"] == "followed"}
    assert followed == {"jobs.py": "sent", ".env": "skipped", "../outside.py": "skipped", "nowhere.py": "skipped"}


def test_the_answers_depend_on_followed_files_but_not_on_the_list_of_paths(repo):
    set_up(repo)
    repo.check()
    repo.write("unrelated.py", "value = 1\n")
    assert not repo.check().prompts
    repo.write("jobs.py", "ratio(total, count)\n")
    assert repo.check("--offline").reasons == {"not_evaluated"}


def test_following_ends_after_two_hops(repo):
    for number in range(5):
        repo.write(f"hop{number}.py", f"step = {number}\n")
    repo.git("add", "-A")

    def answer(prompt):
        labels = [a.unresolved(trap["id"]) for trap in a.listed(prompt, "trap")]
        return a.classification(*labels, needed_files=[f"hop{prompt.task.count('|step = ')}.py"])

    repo.answers(classification=answer)
    outcome = repo.check("--no-premortem")
    assert (len(outcome.prompts), outcome.document["decision"]) == (3, "NEEDS_MORE_EVIDENCE")


def test_run_follows_on_request_and_policy_can_turn_it_off(repo):
    set_up(repo)
    plain = repo.run("run", PLAN, "--json")
    assert len(plain.prompts) == 1 and "jobs.py" in plain.document["notices"][0]
    assert repo.run("run", PLAN, "--json", "--follow").item("t1")["label"] == "GHOST"
    repo.write(".antemortem.toml", "follow = false")
    assert repo.check().item("t1")["label"] == "UNRESOLVED"
