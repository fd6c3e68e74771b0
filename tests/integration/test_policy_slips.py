"""A policy as newcomers type it does what they meant, or says what is wrong."""

import pytest

from tests.support.project import PLAN


@pytest.mark.parametrize("pattern", ["./app.py", "./*.py", "./"])
def test_a_path_that_is_excluded_from_the_root_is_not_sent(repo, pattern):
    repo.write(".antemortem.toml", f'exclude = ["{pattern}"]')
    outcome = repo.check()
    assert outcome.code == (1 if pattern == "./" else 4) and "under the policy's `exclude`" in outcome.out
    assert not outcome.prompts


def test_plans_are_found_under_a_path_from_the_root(repo):
    repo.write("antemortem/draft.md", "Not yet.\n")
    repo.write(".antemortem.toml", 'documents = ["./antemortem/", "!./antemortem/draft.md"]')
    assert [plan["path"] for plan in repo.run("check", "--json").json["data"]["documents"]] == [PLAN]


@pytest.mark.parametrize(
    ("setting", "told"),
    [
        (r"exclude = ['data\customers']", "Write `/` between folders."),
        (r"require_document = ['migrations\*']", "Write `/` between folders."),
        ("advisory = true", "Give `advisory` as an input of the Action"),
        ("max_cost = 3", "Give `max-cost` as an input of the Action"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(repo, setting, told):
    repo.write(".antemortem.toml", setting)
    outcome = repo.run("check")
    assert outcome.code == 2 and told in outcome.err


def test_a_context_file_that_is_not_sent_is_named_unless_it_is_a_default(repo):
    repo.write(".antemortem.toml", 'context = ["AGENTS.md", "docs/incidnets.md"]')
    outcome = repo.run("check", "--json")
    assert [notice for notice in outcome.json["data"]["notices"] if "`context`" in notice] == [
        "`docs/incidnets.md` is not sent as `context`: on the base branch, it does not exist."
    ]


def test_an_analyst_in_the_frontmatter_joins_the_policys_and_the_warning_says_so(repo):
    repo.plan(frontmatter="judges:\n  - name: Security\n    perspective: What a stranger can reach.")
    outcome = repo.check()
    assert outcome.kinds.count("risks") == 5 and "frontmatter only adds to the policy" in outcome.out
