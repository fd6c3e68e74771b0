"""Check runs. Each is created complete, so no crash or kill can leave one in progress."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from antemortem_action.github.client import Client

OUTPUT_BYTES = 65_535
_ANNOTATIONS_A_REQUEST = 50

Json = Mapping[str, Any]


def check_runs(client: Client, commit: str, name: str) -> Iterator[Json]:
    return client.pages("checks.list_for_ref", "check_runs", ref=commit, check_name=name, filter="all")


def create_check(
    client: Client,
    commit: str,
    name: str,
    external_id: str,
    conclusion: str,
    output: Json,
    annotations: Sequence[Json] = (),
    *,
    holds_answers: bool = False,
) -> Json:
    """Creates a check run with the first batch of annotations; `annotate` adds the others.

    No two check runs share an `external_id`.
    """
    run: Json = client.create(
        "checks.create",
        lambda: next((run for run in check_runs(client, commit, name) if run.get("external_id") == external_id), None),
        insist=holds_answers,
        name=name,
        head_sha=commit,
        external_id=external_id,
        status="completed",
        conclusion=conclusion,
        output={**output, "annotations": list(annotations[:_ANNOTATIONS_A_REQUEST])},
    )
    return run


def annotate(client: Client, run: Json, output: Json, annotations: Sequence[Json]) -> None:
    """GitHub appends annotations, so a batch is sent again only if the count shows that it did not arrive."""
    for start in range(_ANNOTATIONS_A_REQUEST, len(annotations), _ANNOTATIONS_A_REQUEST):

        def landed(before: int = start) -> bool:
            return bool(client.call("checks.get", check_run_id=run["id"])["output"]["annotations_count"] > before)

        batch = list(annotations[start : start + _ANNOTATIONS_A_REQUEST])
        client.create("checks.update", landed, check_run_id=run["id"], output={**output, "annotations": batch})
