import pytest

from tests.support.fake_github.action import rig  # noqa: F401
from tests.support.histories import Branch, PullRequest
from tests.support.project import Repo


@pytest.fixture
def branch(tmp_path):
    with Repo(tmp_path / "repo") as repo:
        yield Branch(repo)


@pytest.fixture
def pull(rig):  # noqa: F811
    return PullRequest(rig)


@pytest.fixture(params=["branch", "pull"])
def change(request):
    """One change, first in the CLI and then in the Action."""
    return request.getfixturevalue(request.param)
