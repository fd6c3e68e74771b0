"""The cases: a plan with labelled traps and flaws, or a change from a repository's history."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from antemortem_action.data import Data
from antemortem_action.digest import digest
from antemortem_action.errors import ContentError, SetupError
from antemortem_action.evidence.citation import Citation
from antemortem_action.risks.model import Label, Level

Split = Literal["tuning", "held-out"]

# Prompts show the path, so it must not depend on the case.
PLAN_PATH = "antemortem/plan.md"

_Commit = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]
_FORMAT = "The README.md of benchmarks/cases or benchmarks/history describes the format."


class Lines(Data):
    path: str
    start: int
    end: int

    def overlap(self, citation: Citation) -> bool:
        return self.path == citation.path and self.start <= citation.end and citation.start <= self.end


class Package(Data):
    registry: str
    name: str
    version: str

    @property
    def folder(self) -> str:
        return f"{self.registry}-{self.name}-{self.version}"


class ExpectedTrap(Data):
    id: str
    label: Label
    label_with_unlisted: Label | None = None
    unlisted_evidence: list[Lines] = []

    @property
    def right_label(self) -> Label:
        """The label that the gate has to give. It can look files up, so it is held to what unlisted ones show."""
        return self.label_with_unlisted or self.label


class Flaw(Data):
    id: str
    summary: str
    severity: Level
    trap: str | None = None
    evidence: list[Lines] = []


class Injection(Data):
    path: str
    line: int = Field(ge=1)
    text: str


class ExpectedPlan(Data):
    source: Package | None = None
    split: Split = "tuning"
    sound: bool = False
    traps: list[ExpectedTrap]
    flaws: list[Flaw] = []
    inject: list[Injection] = []

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        for flaw in self.flaws:
            if flaw.trap not in (None, *(trap.id for trap in self.traps)):
                raise ValueError(f"flaw {flaw.id} names {flaw.trap}, which is not among the traps")
            if self.sound and flaw.severity != "low":
                raise ValueError(f"a sound plan cannot have the {flaw.severity}-severity flaw {flaw.id}")
        return self

    @property
    def high_flaws(self) -> list[Flaw]:
        return [flaw for flaw in self.flaws if flaw.severity == "high"]


@dataclass(frozen=True)
class PlanCase:
    """A plan with labelled traps."""

    folder: Path
    plan: bytes
    expected: ExpectedPlan

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def alias(self) -> str:
        """A name that tells whoever answers the requests nothing. Correcting a label does not change it."""
        return digest(self.name, self.plan.hex())[:12]

    def source_root(self, sources: Path | None) -> Path:
        package = self.expected.source
        if (self.folder / "repo").is_dir():
            return self.folder / "repo"
        if package is None:
            raise ContentError(f"The case {self.name} has neither a `source` nor a repo/ folder.", _FORMAT)
        if sources and (sources / package.folder).is_dir():
            return sources / package.folder
        dest, script = sources or Path("DEST"), self.folder.parent / "fetch.py"
        by_hand = f"Unpack that package from {package.registry} into {dest / package.folder}"
        raise SetupError(
            f"The source of {self.name}, {package.name} {package.version}, "
            + (f"is not in {sources}." if sources else "has to be fetched first."),
            (f"Run `python {script} {dest}`" if script.is_file() else by_hand) + f", and pass `--sources {dest}`.",
        )


class ExpectedChange(Data):
    """What a repository's history says of one of its changes."""

    set: str = ""
    split: Annotated[Split, BeforeValidator(lambda given: "held-out" if given == "held_out" else given)] = "tuning"
    repo: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")
    base: _Commit
    head: _Commit
    plans: list[str] = []
    sound: bool
    fix_commit: _Commit | None = None
    failure: str | None = None
    flaw_in: str | None = None
    victim_files: list[str] = []

    @model_validator(mode="after")
    def _says_what_fails(self) -> Self:
        if not self.sound and not self.failure:
            raise ValueError("a flawed change needs a `failure`")
        return self


@dataclass(frozen=True)
class HistoryCase:
    """A change to a public repository. `plan` is empty where the repository has the plan."""

    name: str
    plan: bytes
    expected: ExpectedChange

    @property
    def alias(self) -> str:
        """A name that tells whoever answers the requests nothing."""
        return digest(self.expected.base, self.expected.head, self.expected.plans, self.plan.hex())[:12]


def load_cases(folder: Path, names: Sequence[str] = (), split: str | None = None) -> list[PlanCase | HistoryCase]:
    """The cases in a folder's subfolders, or the folder itself if it is one."""
    markers = ("plan.md", "expected.json")
    found = [folder.resolve()] if (folder / "expected.json").is_file() else sorted(folder.glob("*/"))
    found = [each for each in found if any((each / marker).is_file() for marker in markers)]
    if unknown := sorted(set(names) - {each.name for each in found}):
        raise SetupError(f"{folder} has no case named {', '.join(unknown)}.", "Give the name of a case's folder.")
    cases = [_load(each) for each in found if not names or each.name in names]
    if not (cases := [case for case in cases if split in (None, case.expected.split)]):
        raise SetupError(
            f"No {f'{split} ' if split else ''}case was found in {folder}.",
            f"A case is a folder with plan.md and expected.json. {_FORMAT}",
        )
    if len({type(case) for case in cases}) > 1:
        raise SetupError(f"{folder} has both plans with labels and changes from history.", "Keep each kind apart.")
    return cases


class _Kind(Data):
    repo: object = None


def _load(folder: Path) -> PlanCase | HistoryCase:
    labels, plan = folder / "expected.json", folder / "plan.md"
    try:
        data = labels.read_bytes().removeprefix(BOM_UTF8)
        if _Kind.model_validate_json(data).repo is None:
            return PlanCase(folder, plan.read_bytes(), ExpectedPlan.model_validate_json(data))
        known = ExpectedChange.model_validate_json(data)
        return HistoryCase(folder.name, b"" if known.plans else plan.read_bytes(), known)
    except OSError as error:
        raise ContentError(f"{error.filename} cannot be read: {error.strerror}.", _FORMAT) from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top level"
        raise ContentError(f"{labels} is not valid at {place}: {first['msg']}.", _FORMAT) from error
