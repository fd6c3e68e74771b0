import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import answers
from tests.support.project import Repo

settings.register_profile(
    "seeded", derandomize=True, max_examples=100, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def repo(tmp_path):
    """A repository with `app.py` on main, and a plan about it that is not committed yet."""
    with Repo(tmp_path / "repo") as made:
        made.write("app.py", answers.SOURCE)
        made.commit()
        made.plan()
        yield made


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where the real components are supposed to run, a test that skips for want of one has failed."""
    report = yield
    if report.skipped and item.get_closest_marker("real") and os.environ.get("ANTEMORTEM_REQUIRE_REAL") == "1":
        report.outcome = "failed"
        report.longrepr = f"A real component is missing: {report.longrepr[2]}"
    return report
