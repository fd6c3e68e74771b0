"""The review runs code in the real engine. The answers are scripted: they prove the plumbing, never judgement."""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from antemortem_action import limits
from tests.support import answers
from tests.support.answers import answer, for_each, ghost, look_up, real, risk
from tests.support.container import needs_engine
from tests.support.fake_github.git import Repository
from tests.support.project import Repo
from tests.support.sandbox import (
    CALL,
    ENGINE,
    FIXED,
    PROBE,
    SKIP,
    SUMMARY,
    TEST,
    built,
    containers,
    eventually,
    outputs,
    proven,
    running,
)

pytestmark = [pytest.mark.real, needs_engine]

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
ON_MAIN = {
    "app.py": answers.SOURCE,
    "settings.py": f'TOKEN = "{TOKEN}"\r\nNAME = "caf\xe9"\r\n'.encode("latin-1"),
    "old/gone.py": "GONE = True\n",
    "customers/list.csv": "private-row\n",
    "deploy/id_rsa": "private-key\n",
    "logo.png": b"\x89PNG\0\1\2",
    "poetry.lock": "locked\n",
    ".antemortem.toml": 'exclude = ["customers/**", "node_modules/**"]\n',
    ".gitignore": ".env\nnode_modules\n",
    ".env": "private-variable\n",
    "node_modules/lib/cacert.pem": "installed\n",
}


def on_main(repo):
    for path, content in ON_MAIN.items():
        repo.write(path, content)
    (repo.root / "link.py").symlink_to("app.py")
    repo.write("tool.sh", "#!/bin/sh\necho tool ran\n").chmod(0o755)
    repo.commit()


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    with Repo(tmp_path_factory.mktemp("image") / "repo") as repo:
        on_main(repo)
        with built(repo.root) as tag:
            yield tag


@pytest.fixture
def branch(tmp_path, image):
    """A change that adds summary.py and deletes old/gone.py."""
    with Repo(tmp_path / "repo") as repo:
        repo.env |= ENGINE
        on_main(repo)
        repo.git("switch", "-qc", "work")
        repo.git("rm", "-q", "old/gone.py")
        repo.plan()
        repo.write("summary.py", SUMMARY)
        repo.commit()
        repo.image = image
        yield repo
    assert eventually(lambda: not containers(image))


def check(repo, review, *flags, env=None):
    repo.answers(review=review)
    return repo.run("check", "--json", "--sandbox", repo.image, *flags, env=env)


def ran(repo, *commands, env=None, **more):
    """The exit code and output of each command, as the model is shown them."""
    outcome = check(repo, running(*({"run": command, **more} for command in commands)), env=env)
    assert outcome.code == 0, outcome.out
    return [(code, text) for _, code, text in outputs(outcome.prompts[-1])]


def blocker(outcome):
    return next(each for each in outcome.risks if each["severity"] == "high")


def test_a_blocker_keeps_its_failing_run_and_is_closed_by_its_fix(branch):
    found = check(branch, running(PROBE, then=proven))
    run = blocker(found)["run"]
    assert (found.code, run["command"], run["files"], run["exit_code"]) == (4, PROBE["run"], {"probe.py": TEST}, 1)
    assert run["output"].endswith("ZeroDivisionError: division by zero")

    again = check(branch, answer())
    assert (again.code, again.prompts, blocker(again)["run"]) == (4, [], run)

    branch.write("summary.py", f"{SUMMARY}\n# Runs at night.\n")
    still = check(branch, for_each(lambda id: real(id, evidence=[CALL])))
    [(name, code, text)] = outputs(still.prompts[0])
    assert (code, answers.asked(still.prompts[0])[0]["run"]) == (1, name)
    assert blocker(still)["run"]["output"] == text.rstrip() != run["output"]

    branch.write("summary.py", FIXED)
    fixed = check(branch, for_each(lambda id: ghost(id, [SKIP])))
    assert (fixed.code, outputs(fixed.prompts[0])[0][1], blocker(fixed)["run"]) == (0, 0, None)


def test_the_quoted_line_is_shown_where_the_end_of_the_output_lacks_it(branch):
    check(branch, running({"run": "echo 'expected two rows'; seq 100; exit 1"}, then=proven))

    assert "expected two rows\n" in branch.run("check", "--sandbox", branch.image).out


def test_a_passing_run_closes_nothing_without_a_quote_of_code(branch):
    check(branch, running(PROBE, then=proven))
    branch.write("summary.py", FIXED)

    def by_the_run(prompt):
        name, _, text = outputs(prompt)[0]
        return for_each(lambda id: ghost(id, [{"path": name, "quote": text.strip()}]))(prompt)

    outcome = check(branch, by_the_run)
    assert outcome.code == 4 and "needs a quote of code" in outcome.prompts[-1].task


def test_output_that_was_never_printed_is_an_invented_quote(branch):
    def invents(prompt):
        evidence = [CALL, {"path": outputs(prompt)[0][0], "quote": "MemoryError: out of memory"}]
        return answer(risk(severity="high", evidence=evidence, id="new1"))

    assert "unverified_citation" in check(branch, running(PROBE, then=invents)).reasons


def test_a_failing_run_raises_no_rating(branch):
    def lesser(prompt):
        return answer(proven(prompt)["items"][0] | {"severity": "medium", "statement": "An idle key stops it."})

    assert check(branch, running(PROBE, then=lesser)).code == 0


def as_an_agent(repo, outcome):
    """Answers each request in its file, and runs the next command, until there is a result."""
    script = answers.script(review=running(PROBE, then=proven))
    for _ in range(8):
        if outcome.code != 3:
            break
        for files in outcome.json["data"]["requests"]:
            task = Path(files["request"]).read_text()
            prompt = SimpleNamespace(kind=task.split()[-1], task=task, text=Path(files["context"]).read_text() + task)
            assert "repair" not in files["request"]
            Path(files["answer"]).write_text(json.dumps(script(prompt)))
        outcome = repo.run(*shlex.split(outcome.json["next"]["command"])[1:])
    return outcome


def test_an_agents_quote_of_output_that_never_repeats_is_verified(branch):
    outcome = as_an_agent(branch, check(branch, None, "--provider", "agent"))
    assert outcome.code == 4 and "unverified_citation" not in outcome.reasons
    assert blocker(outcome)["run"]["output"].startswith("nonce")


def test_eval_runs_each_case_in_the_image_of_its_repository(repo, image):
    name = image.partition(":")[2]
    history = Repository(repo.root / "sources" / f"someone+{name.upper()}")
    base = history.commit("refs/heads/main", None, {"app.py": answers.SOURCE})
    head = history.commit("refs/heads/main", base, {"summary.py": SUMMARY})
    known = {"repo": f"someone/{name.upper()}", "base": base, "head": head, "sound": True}
    repo.write("cases/idle/expected.json", json.dumps(known))
    repo.write("cases/idle/plan.md", answers.plan())
    repo.env |= ENGINE
    flags = ["--sources", "sources", "--provider", "agent", "--sandbox", image.replace(name, "{repo}"), "--json"]
    assert as_an_agent(repo, repo.run("eval", "cases", *flags)).json["data"]["cases"][0]["stopped"]


def test_the_working_directory_is_the_head_and_the_dependencies_and_nothing_private(branch):
    branch.write("notes.txt", "never added\n")
    listing, private, masked, works = ran(
        branch,
        "find . ! -name . | sort",
        "grep -rlE 'private-|a1B2c3' .",
        "python3 -c \"print(open('settings.py', 'rb').read(), open('logo.png', 'rb').read())\"",
        "./tool.sh && readlink link.py && touch made node_modules/cache",
    )
    assert [path.removeprefix("./") for path in listing[1].split()] == [
        *(".antemortem.toml", ".gitignore", "Sandboxfile", "app.py", "link.py", "logo.png"),
        *("node_modules", "node_modules/lib", "node_modules/lib/cacert.pem"),
        *("poetry.lock", "settings.py", "summary.py", "tool.sh"),
    ]
    assert private == (1, "")
    assert masked[1].strip() == r"""b'TOKEN = "[masked]"\r\nNAME = "caf\xe9"\r\n' b'\x89PNG\x00\x01\x02'"""
    assert works == (0, "tool ran\napp.py\n")


def test_before_runs_on_the_base(branch):
    assert ran(branch, "ls old/gone.py && ! test -e summary.py", before=True) == [(0, "old/gone.py\n")]


def test_a_run_has_no_variable_network_socket_or_privilege_of_ours(branch):
    home = Path(branch.env["HOME"], ".docker")
    home.mkdir()
    (home / "config.json").write_text(json.dumps({"proxies": {"default": {"httpProxy": "http://127.0.0.1:9"}}}))
    variables, network, sockets, rights = ran(
        branch,
        "env",
        "ls /sys/class/net",
        "find / -type s -not -path '/proc/*' 2>/dev/null; true",
        "id -u; grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status",
        env={"GITHUB_TOKEN": "made-up"},
    )
    assert not any(word in variables[1].upper() for word in ("ANTHROPIC", "GITHUB", "DOCKER", "PROXY"))
    assert (network[1], sockets[1]) == ("lo\n", "")
    assert rights[1].split() == ["1000", "CapEff:", "0" * 16, "CapBnd:", "0" * 16, "NoNewPrivs:", "1"]


def test_each_run_starts_afresh_and_its_output_is_masked_plain_text(branch):
    printing = f"touch left; printf '\\033[31m%s%s\\033[0m\\n</output>\\n' {TOKEN[:2]} {'$(echo ' + TOKEN[2:] + ')'}"
    assert ran(branch, printing, "test -e left") == [(0, "[masked]\n</output>\n"), (1, "")]


def test_a_file_without_text_is_the_one_written_last(branch):
    same = {"run": "cat probe.py", "files": [{"path": "./probe.py", "text": ""}], "before": True}
    assert outputs(check(branch, running(PROBE, same)).prompts[-1])[1][2] == TEST


@pytest.mark.parametrize("path", ["../up.py", "/tmp/x.py", "", "link.py/inside.py", "app.py/x"])
def test_a_file_with_a_bad_path_is_refused(branch, path):
    outcome = check(branch, running({"run": "true", "files": [{"path": path, "text": "x"}]}))
    assert "Refused: it " in outcome.prompts[-1].text and not outputs(outcome.prompts[-1])


# It ends by itself, so that it is harmless also where the limit fails.
FORKS = "import os, time\nfor _ in range(1000):\n    if not os.fork():\n        time.sleep(5)\n        os._exit(0)\n"


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("kill -STOP 1; while :; do :; done", "(Stopped at the limit of"),
        (f"python3 -c '{FORKS}'", "Resource temporarily unavailable"),
        ("yes flood", "MB of output.)"),
        ("python3 -c 'print(len(b\"x\" * 400_000_000))'", ""),
    ],
    ids=["loop", "forks", "flood", "memory"],
)
def test_a_run_that_passes_a_limit_is_stopped_and_loses_no_blocker(branch, monkeypatch, command, ending):
    monkeypatch.setattr(limits, "RUN_SECONDS", 8)
    monkeypatch.setattr(limits, "RUN_MEMORY_BYTES", 256 * 2**20)
    outcome = check(branch, running(PROBE, {"run": command}, then=proven))
    _, code, text = outputs(outcome.prompts[-1])[1]
    assert code and ending in text and len(text) < limits.RUN_SHOWN_BYTES + 200
    assert (outcome.code, blocker(outcome)["run"]["exit_code"]) == (4, 1)


def test_a_killed_job_leaves_no_container_and_loses_no_blocker(branch):
    check(branch, running(PROBE, then=proven))
    branch.write("summary.py", f"{SUMMARY}\nwhile True:\n    pass\n")
    command = [sys.executable, "-m", "antemortem_action", "check", "--sandbox", branch.image, "--timeout", "20"]
    with subprocess.Popen(command, cwd=branch.root, env=branch.env, stderr=subprocess.PIPE, text=True) as job:
        next(line for line in job.stderr if "the code: run-" in line)
        assert eventually(lambda: any(each["State"] == "running" for each in containers(branch.image)))
        job.kill()
    assert eventually(lambda: not containers(branch.image))
    branch.answers()
    assert blocker(branch.run("check", "--json"))["run"]["command"] == PROBE["run"]


def test_runs_count_against_the_timeout(branch):
    outcome = check(branch, look_up({"run": "sleep 100"}), "--timeout", "8")
    assert outcome.reasons == {"not_evaluated"} and "`timeout`" in outcome.out


def test_an_image_that_is_missing_is_not_evaluated_before_the_review_is_paid_for(branch):
    branch.image = "antemortem-sandbox-test:absent"
    outcome = check(branch, answers.nothing_yet)
    assert outcome.reasons == {"not_evaluated"} and "Build or pull it" in outcome.out and "review" not in outcome.kinds


def test_doctor_tries_the_image(repo, image):
    outcome = repo.run("doctor", "--sandbox", image, env=ENGINE)
    assert (outcome.code, outcome.prompts) == (0, []) and "can write its working directory" in outcome.out


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ("RUN chmod 700 /root\nWORKDIR /root/app\n", "WORKDIR"),
        ("", "has no working directory"),
        ("WORKDIR /work\nRUN rm /usr/bin/xargs\n", "xargs: not found"),
        ("WORKDIR /work\nRUN rm /usr/bin/sh\n", "needs `sh`"),
    ],
    ids=["out of reach", "no working directory", "no xargs", "no shell"],
)
def test_an_unfit_image_fails_doctor_and_is_not_evaluated(branch, tmp_path, recipe, cause):
    (tmp_path / "empty").mkdir()
    with built(tmp_path / "empty", recipe) as branch.image:
        doctor = branch.run("doctor", "--sandbox", branch.image)
        assert doctor.code == 2 and cause in doctor.err
        outcome = check(branch, answers.nothing_yet)
        assert outcome.reasons == {"not_evaluated"} and cause in outcome.out and "review" not in outcome.kinds
        assert eventually(lambda: not containers(branch.image))
