"""A change from history as the trees of a pull request. The repository that it comes from is only read."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from math import ceil
from pathlib import Path
from typing import Literal

from antemortem_action.errors import ContentError, SetupError
from antemortem_action.evaluation.cases import PLAN_PATH, HistoryCase
from antemortem_action.local.commit import CommitTree
from antemortem_action.local.git import Git, GitError
from antemortem_action.pipeline import Branch
from antemortem_action.plan.discover import discover, touched
from antemortem_action.plan.places import is_plan_path, plan_at
from antemortem_action.policy.model import Policy

FixPart = Literal["whole", "victim_files"]

# By path, the mode and the object's id.
_Files = dict[str, tuple[str, str]]

_FILE = "100644"
_MISSING_AT_MOST = 10
_TICKED = re.compile(rb"(?m)^([ \t]*(?:[-*+]|\d+[.)]) +)\[[xX]\]")


class Staged:
    """A change as two trees, `base` and `head`, in a repository in `scratch`. The base lacks the plan.

    `missing` are files whose content the source lacks. They are in neither tree.
    """

    def __init__(self, case: HistoryCase, sources: Path | None, scratch: Path) -> None:
        self.case = case
        self.git = _scratch_repository(case, sources, scratch)
        base, head = self._files(case.expected.base), self._files(case.expected.head)
        self.missing = self._lacking(base) | self._lacking(head)
        if len(self.missing) > _MISSING_AT_MOST:
            raise SetupError(f"The clone of {case.expected.repo} lacks file contents.", "Clone it without --filter.")
        base, head = ({path: row for path, row in each.items() if path not in self.missing} for each in (base, head))
        if case.plan:
            head[PLAN_PATH] = (_FILE, self._blob(case.plan))
        named = case.expected.plans or [PLAN_PATH]
        if absent := [path for path in named if path not in head]:
            raise ContentError(f"The head of {case.name} has no {absent[0]}.", "Correct `plans` in its expected.json.")
        usual = Policy()
        self.policy = replace(usual, documents=(*usual.documents, *(p for p in named if not is_plan_path(usual)(p))))
        self.head, self.base = self._tree(head), self._tree(base)
        snapshot, branch = self.pull_request(self.head)
        own = {path for each in named for path in plan_at(snapshot, each, self.policy).files}
        found = discover(snapshot, branch.base, branch.changes, self.policy)
        earlier = {
            path for plan in found.plans if plan.merged and own & plan.files.keys() for path in plan.merged.files
        }
        self.plans = sorted(own)
        self.code = sorted(set(touched(found.code)) - own - earlier)
        self._base, self._head = {path: row for path, row in base.items() if path not in own | earlier}, head
        self.base = self._tree(self._base)

    def pull_request(self, head: str) -> tuple[CommitTree, Branch]:
        return CommitTree(self.git, head), Branch(CommitTree(self.git, self.base), self.git.changes(self.base, head))

    def pushes(self, count: int) -> Iterator[str]:
        """The heads by which the change arrives. The plan is there from the first, and is ticked in the last."""
        files = {path: row for path, row in self._head.items() if path not in self.code}
        files |= {path: self._base[path] for path in self.code if path in self._base}
        for path in self.plans:
            files[path] = (files[path][0], self._blob(_TICKED.sub(rb"\1[ ]", self._read(files[path]))))
        steps = [(path, row) for path in self.code for row in self._versions(path, by_hunk=len(self.code) < count)]
        for number in range(1, count):
            now = {**files, **dict(steps[: ceil(len(steps) * number / count)])}
            yield self._tree({path: row for path, row in now.items() if row})
        yield self.head

    def fixed(self) -> tuple[str, FixPart] | None:
        """The head with the code of the real fix, if that applies in whole or to the files where the defect shows."""
        known, is_plan = self.case.expected, is_plan_path(self.policy)
        if not known.fix_commit:
            return None
        ends = (f"{known.fix_commit}^", known.fix_commit)
        whole = [path for path in touched(self.git.changes(*ends)) if not is_plan(path)]
        parts: dict[FixPart, list[str]] = {"whole": whole, "victim_files": known.victim_files}
        for part, paths in parts.items():
            self.git.raw("read-tree", self.head)
            try:
                patch = self.git.raw("--literal-pathspecs", "diff-tree", "-p", "--binary", *ends, "--", *paths)
                self.git.raw("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch if paths else b"")
            except GitError:
                continue
            return self.git.text("write-tree"), part
        return None

    def _versions(self, path: str, *, by_hunk: bool) -> Iterator[tuple[str, str] | None]:
        """What a file is after each step of its change. None once it is gone."""
        before, after = self._base.get(path), self._head.get(path)
        if by_hunk and before and after and before[0] == after[0] == _FILE:
            old, new = (self._read(row).splitlines(keepends=True) for row in (before, after))
            hunks = list(SequenceMatcher(None, old, new).get_grouped_opcodes())
            for *_, (_, _, old_end, _, new_end) in hunks[:-1]:
                yield _FILE, self._blob(b"".join([*new[:new_end], *old[old_end:]]))
        yield after

    def _files(self, commit: str) -> _Files:
        rows = (row.partition("\t") for row in self.git.fields("ls-tree", "-r", "-z", commit))
        return {path: (about.split()[0], about.split()[2]) for about, _, path in rows}

    def _lacking(self, files: _Files) -> set[str]:
        blobs = {path: key for path, (mode, key) in files.items() if mode != "160000"}
        asked = "".join(f"{key}\n" for key in blobs.values()).encode()
        answers = self.git.text("cat-file", "--batch-check=%(objectname)", stdin=asked).splitlines()
        return {path for path, answer in zip(blobs, answers, strict=True) if answer.endswith("missing")}

    def _tree(self, files: Mapping[str, tuple[str, str]]) -> str:
        rows = "".join(f"{mode} {key}\t{path}\0" for path, (mode, key) in files.items())
        self.git.raw("read-tree", "--empty")
        self.git.raw("update-index", "-z", "--index-info", stdin=os.fsencode(rows))
        return self.git.text("write-tree")

    def _blob(self, data: bytes) -> str:
        return self.git.text("hash-object", "-w", "--stdin", stdin=data)

    def _read(self, row: tuple[str, str]) -> bytes:
        return self.git.raw("cat-file", "blob", row[1])


def _scratch_repository(case: HistoryCase, sources: Path | None, scratch: Path) -> Git:
    """A new repository that reads the objects of the case's."""
    known = case.expected
    clone = (sources or Path("DEST")) / known.repo.replace("/", "+")
    source = Git(clone, os.environ)
    if not (sources and clone.is_dir() and source.commit(known.base) and source.commit(known.head)):
        raise SetupError(
            f"The commits of {case.name} " + (f"are not in {clone}." if sources else "have to be fetched first."),
            f"Run `git clone --bare https://github.com/{known.repo} {clone}`, and pass `--sources {clone.parent}`.",
        )
    objects = (clone / source.text("rev-parse", "--git-path", "objects")).resolve()
    scratch.mkdir(parents=True, exist_ok=True)
    git = Git(scratch, os.environ)
    git.raw("init", "--quiet", "--bare", "--template=")
    (scratch / "objects" / "info" / "alternates").write_bytes(os.fsencode(objects) + b"\n")
    return git
