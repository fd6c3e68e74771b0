"""Secrets planted in source, plans and answers reach no request, stored file or output."""

import random

import pytest

from tests.support.answers import SOURCE, SPEC, TRAPS, classification, ghost, real, risk, risks
from tests.support.project import PLAN
from tests.support.secrets import made_up

STORE = "internal/secrets/store.go"


def everything_written(repo):
    """All requests, all that the commands print, and every file that they leave."""
    repo.commit()
    own = set(repo.root.rglob("*"))
    outcomes = [repo.run("check", *flags) for flags in ([PLAN, "--base", "main", "--verbose"], [PLAN, "--json"])]
    outcomes += [repo.run(command, PLAN) for command in ("doctor", "run", "premortem", "lint")]
    outcomes += [repo.run("report", "antemortem/summary.json", "--format", form) for form in ("html", "sarif")]
    assert [outcome.code for outcome in outcomes[2:5] + outcomes[6:]] == [0] * 5, [each.err for each in outcomes]
    files = [
        file.read_text() for file in set(repo.root.rglob("*")) - own if file.is_file() and ".git" not in file.parts
    ]
    sent = [prompt.text for prompt in repo.server.prompts]
    return "\n".join([*sent, *files, *(outcome.out + outcome.err for outcome in outcomes)])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("place", ["source", "diff", "plan", "answers"])
def test_a_planted_secret_is_found_nowhere(repo, place, seed):
    chance = random.Random(f"{place} {seed}")
    planted = dict(made_up(chance) for _ in range(8))
    texts = list(planted)
    some = " and ".join(texts[:4])
    rest = " and ".join(texts[4:])
    repo.answers(classification=classification(real("t1"), ghost("t2")))
    if place == "source":
        repo.write("app.py", SOURCE.replace("count\n", f"count\n    # {some}\n"))
        repo.write(STORE, "package secrets\n" + "".join(f"// {text}\n" for text in texts[4:]))
        repo.plan(files=["app.py", STORE])
    elif place == "diff":
        repo.write("old.py", f"# {some}\n")
        repo.commit()
        repo.git("switch", "-qc", "work")
        repo.git("rm", "-q", "old.py")
        repo.write("new.py", f"# {rest}\n")
        repo.plan(spec=f"{SPEC} Move the settings too.")
        repo.commit(f"Use {some}")
    elif place == "plan":
        repo.plan(spec=f"{SPEC} Use {some} here.", traps=[f"{TRAPS[0]} See {rest} too.", TRAPS[1]])
    else:
        repo.answers(
            classification=classification(real("t1", note=f"It has {some} here."), ghost("t2")),
            risks=risks(risk(f"The job prints {rest} at night.")),
        )
    written = everything_written(repo)
    assert "[masked" in written and "return total / count" in written
    assert place != "diff" or "review" in [prompt.kind for prompt in repo.server.prompts]
    assert [text for text, secret in planted.items() if secret in written] == []


@pytest.mark.parametrize("mask", ["[masked]", "[masked 2]"])
def test_a_line_with_a_secret_can_be_quoted_as_it_was_sent(repo, mask):
    repo.write("app.py", SOURCE + 'DATABASE = "postgres://app:hunter2@db/app"\n')
    quote = {"path": "app.py", "quote": f'DATABASE = "postgres://app:{mask}@db/app"', "line": 1}
    repo.answers(classification=classification(ghost("t1", [quote]), ghost("t2")))
    assert repo.check().item("t1")["evidence"][0]["start"] == 13
