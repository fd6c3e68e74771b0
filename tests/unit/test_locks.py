"""The lock files in requirements/. When one of these fails, run `make lock`."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = [line for extra in PROJECT["optional-dependencies"].values() for line in extra]
DECLARED = {"runtime": PROJECT["dependencies"], "dev": PROJECT["dependencies"] + EXTRAS}


def entries(lock):
    return (ROOT / "requirements" / f"{lock}.txt").read_text().replace("\\\n", "").splitlines()


def pins(lock):
    """(name, version) of each entry. A package has several where Python versions need different releases."""
    requirements = [Requirement(entry.partition("--hash")[0]) for entry in entries(lock)]
    return {(canonicalize_name(each.name), str(each.specifier).removeprefix("==")) for each in requirements}


@pytest.mark.parametrize("lock", DECLARED)
def test_lock_satisfies_pyproject(lock):
    locked = pins(lock)
    for wanted in map(Requirement, DECLARED[lock]):
        versions = [version for name, version in locked if name == canonicalize_name(wanted.name)]
        assert versions and all(version in wanted.specifier for version in versions), f"{wanted}: run `make lock`"


@pytest.mark.parametrize("lock", DECLARED)
def test_lock_hashes_every_entry_and_names_no_index(lock):
    assert [entry for entry in entries(lock) if "--hash=sha256:" not in entry or "://" in entry] == []


def test_tests_run_on_the_versions_in_the_image():
    assert pins("runtime") <= pins("dev")
