"""What real changes are billed, beside 0.2.0: `python -m benchmarks.cost SOURCES RELEASED [CASE...]`.

SOURCES holds the clones that history/README.md describes, and RELEASED is the `antemortem` command of 0.2.0.
The plans and the code are real. The model is a script, so the figures say nothing of judgement.
"""

import argparse
import json
import posixpath
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from antemortem_action.evaluation.cases import HistoryCase, load_cases
from antemortem_action.evaluation.staging import Staged
from antemortem_action.evidence import markup
from antemortem_action.evidence.kinds import SOURCE, role
from antemortem_action.llm import prices
from antemortem_action.policy.model import Policy
from antemortem_action.policy.secrets import is_code
from antemortem_action.ports import Usage
from benchmarks import scripts
from benchmarks.workbench import MODELS, ROOT
from tests.support import answers as a
from tests.support.fake_model.server import Prompt
from tests.support.project import Repo

REASONING_TOKENS = 1000
_CODE_PUSHES = 4
_TASK_ANSWER_SIZE = 250
_MOST_NEIGHBOURS = 6
_FIRST_ANALYST = Policy().premortem.judges[0].name
_FIX = "Check the value before the new step uses it."


@dataclass
class Script:
    """A model that looks things up as often as real ones did on 0.2.0, and more where it is sent less.

    The classifier, each analyst and the review take one turn: a search, and 330 lines of the changed files' neighbours.
    With `sent_less`, the classifier and the analysts also read 200 lines each of two changed files that are not shown
    whole, and two of them take a second turn for a third. They draw by lot: each its own, or if `alike` all the same.
    """

    changed: dict[str, str]
    neighbours: dict[str, str]
    flawed: bool
    sent_less: bool
    alike: bool

    def __post_init__(self) -> None:
        self.turns: dict[str, int] = {}
        self.lookups = 0

    def __call__(self, prompt: Prompt) -> str:
        analyst = re.search(r'\{"name":"(.*?)"', prompt.task)
        who = analyst[1] if analyst else prompt.kind
        # Each plan, and each part of a review, counts its own turns.
        about = re.findall(r"(?m)^<plan-\w+ (path=.*)", prompt.text) + re.findall(r"shown part \d+", prompt.task)
        key = "".join([who, *about])
        turn = self.turns[key] = self.turns.get(key, 0) + 1
        if prompt.kind in scripts.LOOKS_UP and (lookups := self._lookups(prompt, who, turn)):
            self.lookups += 1
            return scripts.sized(a.look_up(*lookups), scripts.LOOKUP_SIZE)
        tasks = sum("task" in each for each in a.asked(prompt)) if prompt.kind == "review" else 0
        return scripts.sized(self._answer(prompt), scripts.SIZES.get(prompt.kind, 0) + tasks * _TASK_ANSWER_SIZE)

    def _lookups(self, prompt: Prompt, who: str, turn: int) -> list[dict]:
        lot, lookups = random.Random(f"{'' if self.alike and who != 'review' else who} {turn}"), []
        if turn == 1:
            names = sorted(set(re.findall(r"\b\w{8,}\(", "".join(self.changed.values())))) or ["import"]
            lookups = [{"search": lot.choice(names)}, *self._neighbourhood(lot)]
        if self.sent_less and prompt.kind != "review":
            again = who in ("classification", _FIRST_ANALYST)
            unseen = {path: text for path, text in self.changed.items() if not _is_whole(path, prompt)}
            paths = lot.sample(sorted(unseen), min({1: 2, 2: int(again)}.get(turn, 0), len(unseen)))
            lookups += [_read(lot, path, unseen[path], 200) for path in paths]
        return lookups

    def _neighbourhood(self, lot: random.Random) -> Iterator[dict]:
        left = scripts.LINES_READ
        for path in lot.sample(sorted(self.neighbours), min(_MOST_NEIGHBOURS, len(self.neighbours))):
            if left > 0:
                yield _read(lot, path, self.neighbours[path], left)
                left -= self.neighbours[path].count("\n")

    def _answer(self, prompt: Prompt) -> dict:
        """In a flawed change the classifier raises a high risk, which the code turns out to guard."""
        if prompt.kind == "review":
            asked = [each["id"] for each in a.asked(prompt) if "was" in each or each.get("severity", "high") == "high"]
            try:
                added = [scripts.quote(prompt, "diff", r"\+")]
            except AssertionError:
                return a.answer(*map(a.unresolved, asked))
            return a.answer(*(a.ghost(key, added) for key in asked))
        if prompt.kind not in ("classification", "risks"):
            return a.script()(prompt)
        evidence = [a.any_line(prompt)]
        if prompt.kind == "risks":
            return a.risks(
                *(a.risk(risk, remediation=fix, evidence=evidence) for risk, fix in scripts.own_risks(prompt))
            )
        new = [a.new_trap(remediation=_FIX, evidence=evidence)] if self.flawed else []
        return a.answer(*a.all_ghosts(prompt)["items"], *new)


def _is_whole(path: str, prompt: Prompt) -> bool:
    shown = re.search(rf'^<file path="{re.escape(path)}">\n((?:.*\n)*?)</file>', prompt.text, re.MULTILINE)
    return bool(shown) and markup.NOT_SHOWN not in shown[1].split("\n")


def _read(lot: random.Random, path: str, text: str, lines: int) -> dict:
    start = lot.randint(1, max(text.count("\n") - lines, 1))
    return {"path": path, "start": start, "end": start + lines}


@dataclass
class Bill:
    prompts: list[Prompt]
    lookups: int

    def __add__(self, other: "Bill") -> "Bill":
        return Bill(self.prompts + other.prompts, self.lookups + other.lookups)

    def cost(self, reasoning: int = 0) -> float:
        thought = Usage(output=reasoning)
        return sum(prices.cost("anthropic", MODELS["anthropic"], each.usage + thought) for each in self.prompts)

    @property
    def calls(self) -> int:
        return len(self.prompts) - self.lookups

    @property
    def refused(self) -> bool:
        return any("\nRefused: it is too large" in each.text for each in self.prompts)


class PullRequest:
    """A case in a work tree, checked by one version. Pushes are further apart than a provider's cache lasts."""

    def __init__(
        self, repo: Repo, staged: Staged, scratch: Path, command: list[str], *, sent_less: bool, alike: bool
    ) -> None:
        self.repo, self.staged, self.command, self.sent_less = repo, staged, command, sent_less
        self.alike = alike
        repo.write(".git/objects/info/alternates", f"{scratch / 'objects'}\n")
        repo.write(".git/info/exclude", ".antemortem/\n")
        self.push(staged.base)
        repo.git("checkout", "-q", "-b", "change")
        code = [path for path in repo.git("ls-files").split("\n") if is_code(path) and role(path) == SOURCE]
        folders = set(map(posixpath.dirname, staged.code))
        near = [path for path in code if path not in staged.code and posixpath.dirname(path) in folders] or code
        self.changed, self.neighbours = self._texts(set(code) & set(staged.code)), self._texts(near)
        self.report: dict = {}

    def _texts(self, paths: Iterable[str]) -> dict[str, str]:
        files = {path: self.repo.root / path for path in sorted(paths)}
        return {path: file.read_text(errors="replace") for path, file in files.items() if file.is_file()}

    def push(self, tree: str, guards: str = "") -> None:
        self.repo.git("read-tree", "-u", "--reset", tree)
        self.repo.write(".antemortem.toml", f"documents = {json.dumps(self.staged.policy.documents)}\n")
        self.append(guards)

    def append(self, text: str) -> None:
        if text:
            with (self.repo.root / self.staged.case.expected.plans[0]).open("a") as plan:
                plan.write(text)
        self.repo.commit()

    def check(self) -> Bill:
        server = self.repo.server
        script = self.repo.answer = Script(
            self.changed, self.neighbours, not self.staged.case.expected.sound, self.sent_less, self.alike
        )
        server.cache, server.prompts = type(server.cache)(), []
        command = [*self.command, "check", "--base", "main", "--json", "--model", MODELS["anthropic"]]
        done = subprocess.run(command, cwd=self.repo.root, env=self.repo.env, capture_output=True, text=True)
        self.report = json.loads(done.stdout)["data"]
        assert '"not_evaluated"' not in done.stdout, re.findall(r'"cause":.*', done.stdout)
        return Bill(server.prompts, script.lookups)

    def first_verdict(self) -> Bill:
        self.push(self.staged.head)
        return self.check()

    def eight_pushes(self) -> Bill:
        """The plan, the guard that it was offered, four pushes of code, a spelling fix and a rebase."""
        trees = list(self.staged.pushes(_CODE_PUSHES))
        self.repo.git("checkout", trees[0], "--", *self.staged.plans)
        self.repo.commit()
        bill = self.check()
        high = [risk["id"] for plan in self.report["documents"] for risk in plan["risks"] if risk.get("fix") == _FIX]
        guards = "".join(f"\n\n## Guards\n\n- {key}: {_FIX}\n" for key in high[:1])
        self.append(guards)
        bill += self.check()
        for tree in trees:
            self.push(tree, guards)
            bill += self.check()
        self.push(trees[-1], f"\n\nIndeed.{guards}")
        bill += self.check()
        self.repo.git("checkout", "-q", "main")
        self.repo.write("NEWS.txt", "Another change was merged.\n")
        self.repo.commit()
        self.repo.git("rebase", "-q", "main", "change")
        return bill + self.check()


def _bills(case: HistoryCase, given: argparse.Namespace) -> Iterator[Bill]:
    """Ours, and then that of 0.2.0."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, "staged")
        staged = Staged(case, given.sources, scratch)
        for name, command in (("ours", [sys.executable, "-Pm", "antemortem_action"]), ("old", [given.released])):
            with Repo(Path(folder, name, "repo")) as repo:
                repo.env |= {"ANTEMORTEM_CONTEXT_TOKENS": given.context} if given.context else {}
                pull = PullRequest(repo, staged, scratch, command, sent_less=name == "ours", alike=given.alike)
                yield pull.eight_pushes() if given.pushes else pull.first_verdict()
                assert pull.report["documents"], f"No plan was found in {case.name}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("released", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--pushes", action="store_true", help="eight pushes, in place of one verdict on plan and code")
    parser.add_argument("--alike", action="store_true", help="the classifier and the analysts make the same lookups")
    parser.add_argument("--context", metavar="TOKENS", help="a smaller context than the default model's")
    given = parser.parse_intermixed_args()
    cases = load_cases(ROOT / "benchmarks/history", given.cases)
    cases = [case for case in cases if given.cases or case.expected.set == "planned"]
    print("| Case | USD | Calls + lookup turns | First request, KB | A lookup had no room |\n|---|---|---|---|---|")
    pairs = []
    for case in cases:
        pairs.append(pair := list(_bills(case, given)))
        cells = [
            (f"{bill.cost():.2f}", f"{bill.calls} + {bill.lookups}", len(bill.prompts[0].text) // 1000, bill.refused)
            for bill in pair
        ]
        print(f"| {case.name} |", *(f"{new} against {old} |" for new, old in zip(*cells, strict=True)), flush=True)
    for reasoning in (0, REASONING_TOKENS):
        new, old = (sum(bill.cost(reasoning) for bill in bills) for bills in zip(*pairs, strict=True))
        middle = median(ours.cost(reasoning) / theirs.cost(reasoning) for ours, theirs in pairs)
        print(f"\n{reasoning} tokens of reasoning a request: {new:.2f} against {old:.2f} USD, {new / old:.2f}x", end="")
        print(f"; the median case {middle:.2f}x")


if __name__ == "__main__":
    main()
