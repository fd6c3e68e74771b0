"""Ghosts that come back: a change to lines on which a merged plan's GHOST rests.

Every pull request runs this, and few touch such lines. So whatever needs pydantic is imported after the cheap tests.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from antemortem_action import limits
from antemortem_action.evidence.secrets import is_secret_path
from antemortem_action.policy.model import Policy
from antemortem_action.policy.patterns import matcher, report_path
from antemortem_action.ports import Change, Snapshot

if TYPE_CHECKING:
    from antemortem_action.gate.report import ReturnedGhost

_CITED_PATH = re.compile(rb'"citation"\s*:\s*"([^"]*):[\d-]+"|"path"\s*:\s*"((?:[^"\\]|\\.)*+)"')


def returned_ghosts(base: Snapshot, head: Snapshot, policy: Policy, changes: Sequence[Change]) -> list[ReturnedGhost]:
    """`changes` lead from `base` to `head`, so `base` is the merge base. No model is asked."""
    altered = {change.previous_path or change.path: change for change in changes if change.status != "added"}
    reports = _reports(base, policy, altered) if altered else {}
    if not reports:
        return []
    from antemortem_action.committed.reliance import returned

    excluded = matcher(policy.exclude)
    watched = {path: change for path, change in altered.items() if not is_secret_path(path) and not excluded(path)}
    return returned(reports, base, head, policy, watched, changes)


def _reports(base: Snapshot, policy: Policy, altered: Mapping[str, Change]) -> dict[str, bytes]:
    """The report of each merged plan that has a GHOST and names an altered file. A deleted plan assumes nothing."""
    paths = base.paths()
    stored = {path for path in paths if path.endswith(".json")}
    plans = [path for path in paths if report_path(path) in stored] if stored else []
    plans = [plan for plan in plans if plan not in altered or altered[plan].status != "removed"]
    entries = {plan: base.entry(report_path(plan)) for plan in plans if matcher(policy.documents)(plan)}
    real = {
        plan: each.real for plan, each in entries.items() if each.kind == "file" and each.size <= limits.REPORT_BYTES
    }
    if not real:
        return {}
    content = base.read(sorted(set(real.values())))
    spellings = set(_spellings(altered))
    return {plan: content[path] for plan, path in real.items() if _concerns(content[path], spellings)}


def _spellings(paths: Collection[str]) -> Iterator[bytes]:
    for path in paths:
        for ascii_only in (True, False):
            yield json.dumps(path, ensure_ascii=ascii_only)[1:-1].encode(errors="replace")


def _concerns(report: bytes, spellings: set[bytes]) -> bool:
    return b'"GHOST"' in report and any((one or other) in spellings for one, other in _CITED_PATH.findall(report))
