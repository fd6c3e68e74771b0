"""Scratch installs of this package and its peers, and inputs that nothing was tuned to."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from pathlib import Path

from tests.support import answers
from tests.support.project import Repo

ROOT = Path(__file__).parents[1]
PLAN = "antemortem/plan-0.md"
MODELS = {"anthropic": "claude-opus-5-5", "openai": "gpt-6.2-sol"}
ENGINE = bool(os.environ.get("DOCKER_HOST"))


@dataclass(frozen=True)
class Install:
    """A version of the Action: the `bin` folder of its environment, and its entry point."""

    bin: Path
    entrypoint: Path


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

    @cached_property
    def action(self) -> Install:
        """The entry point is a copy, so that it imports the installed package and not the checkout's."""
        return Install(self.ours, Path(shutil.copy(ROOT / "entrypoint.py", self.folder)))

    @contextmanager
    def repo(self, files: dict[str, str]) -> Iterator[Repo]:
        with Repo(self.scratch() / "repo") as repo:
            for path, text in files.items():
                repo.write(path, text)
            repo.commit()
            yield repo


def forget(repo: Repo) -> None:
    shutil.rmtree(repo.root / ".antemortem", ignore_errors=True)


@cache
def _stdlib() -> dict[str, str]:
    """Modules of Python's own library. The peer skips files over 200 KB, so none is."""
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return {file.name: _cut(file.read_text("utf-8").encode("ascii", "replace").decode(), 150_000) for file in files}


def _cut(text: str, size: int) -> str:
    return text[:size].rpartition("\n")[0] + "\n"


def sources(kilobytes: int, *, skip: int = 0) -> dict[str, str]:
    """Whole modules, up to this size in all."""
    files, room = {}, kilobytes * 1000
    for name, text in list(_stdlib().items())[skip:]:
        if room <= 0:
            break
        files[f"src/{name}"] = _cut(text, room)
        room -= len(text)
    return files


def modules(how_many: int, kilobytes: int) -> dict[str, str]:
    """The beginnings of so many modules, of this size in all."""
    size = kilobytes * 1000 // how_many
    fitting = [(name, text) for name, text in _stdlib().items() if len(text) > size][:how_many]
    return {f"src/{name}": _cut(text, size) for name, text in fitting}


def library() -> dict[str, str]:
    """The rest of a repository: about 4.6 MB that no plan names, for lookups to search."""
    return {f"lib/{name}": text for name, text in _stdlib().items()}


def change(files: dict[str, str], kilobytes: int) -> dict[str, str]:
    """The files with a diff of about this size: in three places each, code from other modules replaces two lines."""
    donor = iter("".join(reversed(_stdlib().values())).splitlines(keepends=True))
    changed = {}
    for path, text in files.items():
        lines = text.splitlines(keepends=True)
        for quarter in (3, 2, 1):
            at, added = len(text.splitlines()) * quarter // 4, ""
            # The diff also has these two lines, and three on each side.
            room = kilobytes * 1000 // len(files) // 3 - len("".join(lines[at - 3 : at + 5]))
            while len(added) < room:
                added += next(donor)
            lines[at : at + 2] = [added]
        changed[path] = "".join(lines)
    return changed


def plan(files: list[str], *, traps: int = 6, number: int = 0, paragraphs: int = 1) -> str:
    spec = f"Change {number}: " + "\n\n".join(
        [f"{answers.SPEC} Keep every caller working as it does today."] * paragraphs
    )
    worries = [f"Caller {n} passes a value that the new branch does not expect, and fails." for n in range(traps)]
    rows = [f"{worry} | worry | 30% | Seen once before." for worry in worries]
    text = answers.plan(spec=spec, traps=rows, files=files, frontmatter=f"name: plan-{number}\ndate: 2027-01-02")
    return text.replace("| trap |\n|---|---|", "| trap | label | P(issue) | notes |\n|---|---|---|---|---|")


def long_plan(files: list[str], kilobytes: int) -> str:
    """A plan with six traps and as many phases as make this size."""
    phases = ""
    for number in count():
        if len(phases) > (kilobytes - 2) * 1000:
            break
        phases += _phase(number, files[number % len(files)]).replace("## ", "### ", 1)
    return plan(files).replace("## 2. Traps", f"{phases}## 2. Traps")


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
