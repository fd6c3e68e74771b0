"""What a branch has changed since a file was last touched."""

from collections.abc import Callable

from antemortem_action.github.changes import compare
from antemortem_action.github.client import Client
from antemortem_action.github.trees import Trees


def of(client: Client, trees: Trees, base: str) -> Callable[[str], set[str]]:
    """For a file, the paths that were changed in its last commit up to `base`, or since. That takes two requests."""

    def since(path: str) -> set[str]:
        commits = client.call("repos.list_commits", sha=base, path=path, per_page=1)
        if not commits:
            return set()
        if not (parents := commits[0]["parents"]):
            return set(trees.listing(base))
        return {change.path for change in compare(client, trees, parents[0]["sha"], base).changes}

    return since
