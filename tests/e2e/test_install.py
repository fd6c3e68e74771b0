"""The package as a user gets it: outside the checkout, with the newest dependencies that pyproject.toml allows."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import answers
from tests.support.project import Repo

pytestmark = pytest.mark.real

ROOT = Path(__file__).parents[2]
CASE = ROOT / "benchmarks/cases/cachetools-evict-callback"
PLAN = "antemortem/evict.md"


def run(*command, code=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def pip(*arguments):
    run(sys.executable, "-m", "pip", "--quiet", *arguments)


def environment_with(requirement, folder):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip("--python", folder / "bin/python", "install", "--no-compile", requirement)
    return folder / "bin"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository with the working tree as its one commit, so that uncommitted work is tested too."""
    with Repo(tmp_path_factory.mktemp("source") / "antemortem-action") as repo:
        repo.git("--work-tree", ROOT, "add", "--all")
        repo.git("commit", "--quiet", "--message", "Snapshot")
        repo.git("checkout", "--", ".")
        return repo.root


@pytest.fixture(scope="module", params=["wheel", "git URL"])
def installed(request, source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    if request.param == "git URL":
        return environment_with(f"git+{source.as_uri()}", folder / "venv")
    pip("wheel", "--no-deps", "--wheel-dir", folder, source)
    return environment_with(next(folder.glob("*.whl")), folder / "venv")


@pytest.fixture
def repo(tmp_path):
    with Repo(tmp_path / "project") as repo:
        yield repo


def test_installed_command_checks_a_plan_on_its_real_library(installed, repo):
    library = json.loads((CASE / "expected.json").read_text())["source"]
    pip("install", "--no-deps", "--no-compile", "--target", repo.root, f"{library['name']}=={library['version']}")
    repo.write(PLAN, (CASE / "plan.md").read_bytes())

    def antemortem(*arguments):
        return run(installed / "antemortem", *arguments, cwd=repo.root, env=repo.env)

    (document,) = json.loads(antemortem("check", PLAN, "--json"))["data"]["documents"]
    assert document["decision"] == "SAFE_TO_PROCEED"
    assert len(document["classifications"]) == len(document["traps"]) == 6
    assert all(label["citation"].startswith("cachetools/") for label in document["classifications"])
    assert all("class TTLCache(" in prompt.text for prompt in repo.server.prompts)


def test_installed_command_finds_its_templates(installed, repo):
    repo.write("app.py", answers.SOURCE)
    plan = repo.plan()
    for arguments in (["init", "basic"], ["init", "enhanced", "--enhanced"], ["run", plan]):
        run(installed / "antemortem", *arguments, cwd=repo.root, env=repo.env)
    report = ["report", plan.with_suffix(".json"), "--format", "html"]
    page = run(installed / "antemortem", *report, cwd=repo.root, env=repo.env)

    assert all(name in (plan.parent / f"{name}.md").read_text() for name in ("basic", "enhanced"))
    assert "<html" in page and answers.TRAPS[0] in page


def test_installed_github_client_can_be_constructed(installed, repo):
    """It cannot with the newest releases of ghapi's own dependencies."""
    client = f"GhApi('acme', 'shop', token='t', gh_host={repo.server.url!r}, sync=True)"
    run(installed / "python", "-I", "-c", f"from ghapi.core import GhApi; {client}", env=repo.env)


def test_pre_commit_hook_lints_plans_and_nothing_else(source, repo, tmp_path):
    pre_commit = environment_with("pre-commit", tmp_path / "venv") / "pre-commit"
    revision = run("git", "rev-parse", "HEAD", cwd=source).strip()
    hooks = {"repo": str(source), "rev": revision, "hooks": [{"id": "antemortem-lint"}]}
    repo.write(".pre-commit-config.yaml", json.dumps({"repos": [hooks]}))

    def lint(code):
        repo.git("add", "--all")
        env = os.environ | {"PRE_COMMIT_HOME": str(tmp_path / "cache")}
        return run(pre_commit, "run", cwd=repo.root, env=env, code=code)

    repo.write("app.py", answers.SOURCE)
    repo.plan()
    for other in ("antemortem/README.md", "docs/notes.md"):
        repo.write(other, "No plan.\n")
    assert "Passed" in lint(code=0)

    repo.write("src/cache.antemortem.md", answers.plan(files=["missing.py"]))
    assert "missing.py" in lint(code=1)
