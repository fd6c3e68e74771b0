"""The first release, from this repository's history, and answers in its format."""

import io
import subprocess
import tarfile

from benchmarks import scripts
from benchmarks.workbench import ROOT, Install, Workbench
from tests.support import answers as a
from tests.support.fake_model.server import Prompt

COMMIT = "3fe47d8"
# Characters of an answer. All but the last are the means of its 335 real answers to the labelled cases.
SIZES = {"classification": 3100, "risks": 2000, "debate": 280, "guards_kept": 600}


def install(bench: Workbench) -> Install:
    """Its source, in an environment with the dependencies that it locked."""
    source = bench.scratch()
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(source)
    return Install(bench.install(f"--requirement={source / 'requirements/runtime.txt'}"), source / "entrypoint.py")


def answer(prompt: Prompt, rounds: int = 2) -> str:
    """The findings of `scripts.answer`, without lookups. 21 of 24 real debates went on to their second round."""
    evidence = [scripts.quote(prompt)]
    if prompt.kind == "classification":
        labels = scripts.labels(prompt, a.listed(prompt, "trap"), "high")
        fields = {
            "classifications": [each | {"remediation": each.get("fix", "")} for each in labels],
            "earlier": [{"id": each["id"], "status": "open"} for each in a.listed(prompt, "remediation")],
        }
    elif prompt.kind == "risks":
        shared = {"severity": "medium", "likelihood": "medium", "evidence": evidence}
        risks = [{"failure_mode": risk, "mitigation": fix, **shared} for risk, fix in scripts.own_risks(prompt)]
        fields = {"risks": risks}
    elif prompt.kind == "debate":
        change = {"row": a.listed(prompt, "row")[0]["row"], "action": "rate", "reason": "Every caller reaches it."}
        fields = {"changes": [change | {"severity": "medium", "likelihood": "high"}] if rounds > 1 else []}
    else:
        fields = {
            "guards": [{"id": each["id"], "status": "present", "evidence": evidence} for each in a.listed(prompt)]
        }
    return scripts.sized({"result": {"kind": prompt.kind, **fields}}, SIZES[prompt.kind])
