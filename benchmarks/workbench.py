"""Scratch installs of this package and its peers, and inputs that nothing was tuned to."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path

from tests.support import answers
from tests.support.project import Repo

ROOT = Path(__file__).parents[1]
PLAN = "antemortem/plan-0.md"


class Workbench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._numbers = count()

    def scratch(self) -> Path:
        return self.folder / f"scratch-{next(self._numbers)}"

    @cache  # noqa: B019 (there is one workbench)
    def install(self, requirement: str) -> Path:
        """The `bin` folder of an environment that holds this and its dependencies, and no pip."""
        home = self.scratch()
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
        pip = [sys.executable, "-m", "pip", "--python", str(home / "bin/python"), "install", "--quiet", requirement]
        subprocess.run(pip, check=True, stdout=sys.stderr)
        return home / "bin"

    @property
    def ours(self) -> Path:
        return self.install(str(ROOT))

    @contextmanager
    def repo(self, files: dict[str, str]) -> Iterator[Repo]:
        with Repo(self.scratch() / "repo") as repo:
            for path, text in files.items():
                repo.write(path, text)
            repo.commit()
            yield repo


def forget(repo: Repo) -> None:
    shutil.rmtree(repo.root / ".antemortem", ignore_errors=True)


def sources(kilobytes: int, *, skip: int = 0) -> dict[str, str]:
    """Modules of Python's own library, up to this size in all. The peer skips files over 200 KB, so none is."""
    files, room = {}, kilobytes * 1000
    for file in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))[skip:]:
        if room <= 0:
            break
        text = file.read_text(encoding="utf-8").encode("ascii", "replace").decode()[:150_000]
        files[f"src/{file.name}"] = text[:room].rpartition("\n")[0] + "\n"
        room -= len(text)
    return files


def plan(files: list[str], *, traps: int = 6, number: int = 0, paragraphs: int = 1) -> str:
    spec = f"Change {number}: " + "\n\n".join(
        [f"{answers.SPEC} Keep every caller working as it does today."] * paragraphs
    )
    worries = [f"Caller {n} passes a value that the new branch does not expect, and fails." for n in range(traps)]
    rows = [f"{worry} | worry | 30% | Seen once before." for worry in worries]
    text = answers.plan(spec=spec, traps=rows, files=files, frontmatter=f"name: plan-{number}\ndate: 2027-01-02")
    return text.replace("| trap |\n|---|---|", "| trap | label | P(issue) | notes |\n|---|---|---|---|---|")


def plans(files: list[str], how_many: int, **shape: int) -> dict[str, str]:
    return {f"antemortem/plan-{number}.md": plan(files, number=number, **shape) for number in range(how_many)}


def other_tools_plans(files: list[str], how_many: int) -> dict[str, str]:
    """Plans of about 15 KB, the median of real ones, that name six files each. Every other one is a folder."""
    written = {}
    for number in range(how_many):
        paths = [files[(number + step) % len(files)] for step in range(6)]
        design = f"# Feature {number}\n\n" + "".join(_phase(step, paths[step % 6]) for step in range(18))
        risks = (
            "## Risks / Trade-offs\n\n" + "- [Risk] A caller passes an empty batch → Mitigation: check it first\n" * 3
        )
        tasks = "".join(f"- [ ] T{step:03} Extend `{paths[step % 6]}` and cover it with a test\n" for step in range(30))
        if number % 2:
            written[f"docs/plans/feature-{number}.md"] = f"{design}{risks}\n## Tasks\n\n{tasks}"
        else:
            parts = {"proposal.md": f"## Why\n\n{answers.SPEC}\n", "design.md": design + risks, "tasks.md": tasks}
            written |= {f"openspec/changes/feature-{number}/{name}": text for name, text in parts.items()}
    return written


def _phase(number: int, path: str) -> str:
    return (
        f"## Phase {number}\n\n{answers.SPEC} Callers of `{path}` keep working as they do today, and\n"
        "a failure is logged with the key that caused it, so that whoever is on call can find it again.\n\n"
        f"- **Input**: the batch that `{path}` has already checked\n- **Output**: one row for each key\n"
        "  - Rows keep the order of their keys\n- Nothing is written before the last row is known\n\n"
        "| Field | Type | Meaning |\n|---|---|---|\n| `key` | text | Its subject |\n| `total` | number | Its sum |\n\n"
        "```python\ndef summarise(batch):\n    rows = [ratio(item.total, item.count) for item in batch.items]\n"
        "    return store.write(rows)\n```\n\n"
    )


def megabytes(folder: Path) -> float:
    return sum(os.lstat(Path(parent, name)).st_size for parent, _, names in os.walk(folder) for name in names) / 1e6
