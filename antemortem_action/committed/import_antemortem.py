"""Artifacts of the `antemortem` package, 0.4 to 0.11. Their citations have a place, and at best a hash or a quote."""

import hashlib
import posixpath
import re

from antemortem_action.evidence.anchors import nearest_hash
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.quotes import Locator
from antemortem_action.evidence.source import SourceFile
from antemortem_action.gate.report import DocumentReport
from antemortem_action.risks.version1 import Json, risks_of

_PLACE = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?")


def imported(raw: Json) -> DocumentReport:
    """The artifact in our format. It has no path, and no receipt if it does not say what was sent."""
    meta, critic = raw.get("run_metadata") or {}, raw.get("critic_results") or []
    traps, new = raw["classifications"], raw.get("new_traps") or []
    risks = [risk for item in (*traps, *new) for risk in risks_of([_finding(item)], [])]
    for place, risk in enumerate(risks):
        risk.origin = "trap" if place < len(traps) else "classifier"
    receipt = [
        {"path": posixpath.normpath(file["path"]), "status": "sent", "origin": "listed", "digest": file["sha256"]}
        for file in meta.get("files_loaded") or []
    ]
    model = {name: meta[name] for name in ("provider", "model") if name in meta}
    return DocumentReport.model_validate(
        {name: raw[name] for name in ("decision", "decision_rationale", "spec_mutations") if name in raw}
        | {
            "path": "",
            "risks": risks,
            "receipt": receipt,
            "critic_results": [{**each, "counterevidence": []} for each in critic],
            "run_metadata": {**model, "created": meta.get("created_at", ""), "critic": bool(critic)},
        }
    )


def file_digest(data: bytes) -> str:
    """A file's digest as that package computes it: of the text, with LF for every line ending."""
    return hashlib.sha256(re.sub(r"\r\n?", "\n", data.decode(errors="replace")).encode()).hexdigest()


def completed(citation: Citation, file: SourceFile) -> Citation | None:
    """An imported citation with the lines of this file that have its hash, its quote, or both."""
    part, quote = file, citation.quote
    if citation.hash:
        # That package also ends a line at a form feed and the like, so its numbers are not always git's.
        pieces = [(at, piece) for at, line in enumerate(file.lines, 1) for piece in f"{line or ''}\n".splitlines()]
        span = nearest_hash([piece for _, piece in pieces], citation.hash, citation.start, citation.end)
        hashed = range(pieces[span[0] - 1][0], pieces[span[1] - 1][0] + 1) if span else ()
        part = SourceFile(file.path, [line if at in hashed else None for at, line in enumerate(file.lines, 1)])
        quote = quote or "\n".join(filter(None, part.lines))
    found = Locator([part]).locate(file.path, quote, citation.start)
    if not isinstance(found, Citation):
        return None
    return Locator([file]).cite(file, (found.start, found.end), found.quote, citation.start)


def _finding(item: Json) -> Json:
    """The finding as format version 1 has it."""
    label, cited = item.get("label", "NEW"), (item.get("citation") or "").strip().replace("\\", "/")
    place = _PLACE.fullmatch(cited)
    sha256 = item.get("evidence_sha256")
    citation = {
        "path": posixpath.normpath(place[1]) if place else cited,
        "start": int(place[2]) if place else 0,
        "end": int(place[3] or place[2]) if place else 0,
        "quote": item.get("evidence_snippet") or "",
        "snippet": "",
        "hash": item.get("evidence_hash") or (f"sha256:{sha256}" if sha256 else ""),
    }
    same = {name: item[name] for name in ("hypothesis", "note", "confidence", "remediation") if name in item}
    evidence = [citation] if cited and label != "UNRESOLVED" else []
    return same | {"id": item["id"], "label": label, "severity": item.get("severity") or "medium", "evidence": evidence}
