"""The image, built from the Dockerfile and run through the Docker API, on the host's network."""

import os
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import docker
import pytest

ROOT = Path(__file__).parents[2]
TAG = "antemortem-action:test"

needs_engine = pytest.mark.skipif(not os.environ.get("DOCKER_HOST"), reason="DOCKER_HOST names no container engine")


@cache
def engine():
    return docker.from_env(timeout=600)


@cache
def image():
    built, _ = engine().images.build(path=str(ROOT), tag=TAG, network_mode="host", forcerm=True, rm=True)
    return built


@contextmanager
def started(*arguments, mounts=None, **options):
    """A running container of the image. `mounts` maps folders here to folders there."""
    volumes = {str(here): {"bind": there, "mode": "rw"} for here, there in (mounts or {}).items()}
    # By id, and without `containers.run`, which would try to pull.
    container = engine().containers.create(image().id, list(arguments), volumes=volumes, network_mode="host", **options)
    try:
        container.start()
        yield container
    finally:
        container.remove(force=True)


def finish(container):
    """The exit code and the log."""
    return container.wait(timeout=120)["StatusCode"], container.logs().decode()


def run(*arguments, **options):
    with started(*arguments, **options) as container:
        return finish(container)


def started_step(step):
    """Starts a `Step` as GitHub's runner does: in /github/workspace, with the paths in its variables rewritten."""
    mounts = {step.workspace: "/github/workspace", step.folder: "/github/file_commands"}
    environment = {"HOME": "/github/file_commands", **step.env}
    for here, there in mounts.items():
        environment = {name: value.replace(str(here), there) for name, value in environment.items()}
    return started(mounts=mounts, environment=environment, working_dir="/github/workspace")


def run_step(step):
    with started_step(step) as container:
        return step.result(*finish(container))
