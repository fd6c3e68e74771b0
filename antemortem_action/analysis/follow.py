"""Reading the files that the author left out and the model asks for."""

import posixpath
from collections.abc import Callable, Sequence
from heapq import nsmallest

from antemortem_action.analysis import prompts
from antemortem_action.analysis.answers import Classification
from antemortem_action.analysis.classify import fields, trap_listing
from antemortem_action.analysis.session import Task
from antemortem_action.evidence.gather import Sources
from antemortem_action.plan.model import Plan, Trap
from antemortem_action.risks.model import Finding

_PATHS_SHOWN = 300
_PATH_BYTES = 9000


def paths_hint(candidates: Sequence[str], evidence: Sources) -> str:
    """A bounded list of paths: those nearest to the listed files first, and their own language before others."""
    sent = {file.path for file in evidence.files}
    suffixes = {posixpath.splitext(path)[1] for path in sent}
    homes = {tuple(path.split("/")[:depth]) for path in sent for depth in range(path.count("/") + 1)}

    def distance(path: str) -> tuple[int, int, str]:
        folders = tuple(path.split("/")[:-1])
        shared = next((depth for depth in range(len(folders), 0, -1) if folders[:depth] in homes), 0)
        foreign = posixpath.splitext(path)[1] not in suffixes
        return 2 * foreign + len(folders) - 2 * shared, len(folders), path

    shown, size = [], 0
    for path in nsmallest(_PATHS_SHOWN, (path for path in candidates if path not in sent), key=distance):
        size += len(path) + 1
        if size <= _PATH_BYTES and path.isprintable():
            shown.append(path)
    return prompts.fill("paths", paths="\n".join(sorted(shown))) if shown else ""


def follow_task(
    hop: int,
    document: Plan,
    traps: Sequence[Trap],
    known: Sequence[Finding],
    further: Sources,
    hint: Callable[[], str],
) -> Task[Classification]:
    """The files go after the cached prefix. The record, not the task's identity, says which content was shown."""
    skipped = [{"path": line.path, "why": line.note} for line in further.receipt if line.status != "sent"]

    def text(files: str) -> str:
        return prompts.fill(
            "follow",
            traps=trap_listing(traps),
            files=files,
            unavailable=f"Not available:\n{prompts.listing(skipped)}\n" if skipped else "",
            known=prompts.listing({"failure": finding.hypothesis} for finding in known if finding.is_risk),
            fields=fields(document),
        )

    identity = text(" ".join(sorted(file.path for file in further.files)))
    return Task(f"follow-{hop}", Classification, text(prompts.files_block(further.files)), identity, hint)
