"""The ledger of a branch that has been pushed to for a long time."""

from collections.abc import Iterator

from antemortem_action.ledger.formats import read_record
from benchmarks.timing import Row, Sample, medians, timed
from benchmarks.workbench import Workbench, modules
from tests.support import answers as a
from tests.support.fake_model.server import Prompt
from tests.support.histories import QuickBranch
from tests.support.project import PLAN, Repo

_PUSHES = 200
_PUSHES_A_BLOCKER = 10
_LOAD = """
import pathlib, time
from antemortem_action.local.answer_store import FolderStore, Lineage
started = time.perf_counter()
assert FolderStore(pathlib.Path(".antemortem/answers"), Lineage(["work-1"])).load([], give_up=False).ledger.calls
print(time.perf_counter() - started)
"""


def measure(bench: Workbench) -> Iterator[Row]:
    with Repo(bench.scratch() / "repo") as repo:
        branch = QuickBranch(repo)
        branch.commit({PLAN: a.plan(), **modules(12, 38)})
        for number in range(_PUSHES):
            has_blocker = number % _PUSHES_A_BLOCKER == 0
            result = branch.push({"job.py": _line(number)}, review=lambda prompt, n=number: _review(prompt, n))
            assert result.code == 4 * has_blocker, result.blocking
        [file] = repo.root.glob(".antemortem/answers/ledgers/*.json")
        size = f"{len(read_record(file.read_bytes()).ledger.calls)} calls, {file.stat().st_size / 1000:.0f} KB"

        def load() -> Sample:
            return Sample(float(timed([bench.ours / "python", "-I", "-c", _LOAD], repo.root, repo.env).output))

        loaded, checked = medians(load, lambda: timed([bench.ours / "antemortem", "check"], repo.root, repo.env))
    name = f"Loading the ledger of {_PUSHES} pushes, with {_PUSHES // _PUSHES_A_BLOCKER} fixed blockers"
    yield Row(name, f"{loaded.seconds:.3f} s; {size}", "under 0.2 s", loaded.seconds < 0.2)
    yield Row("A whole re-run of `check` on it", str(checked))


def _line(number: int) -> str:
    return f"result = run_step({number}, retries=None)\n"


def _review(prompt: Prompt, number: int) -> object:
    """Now and then it raises a blocker, which the next push fixes."""
    evidence = [{"path": "job.py", "quote": _line(number).strip(), "line": 1}]
    statement = f"Step {number} is never tried again."
    raises = number % _PUSHES_A_BLOCKER == 0
    return a.for_each(lambda id: a.ghost(id, evidence), *[a.risk(statement, "high", evidence=evidence)] * raises)(
        prompt
    )
