"""The report that lies beside a plan."""

import json
from pathlib import Path

from antemortem_action import limits
from antemortem_action.errors import ContentError
from antemortem_action.local.files import write_atomic
from antemortem_action.policy.patterns import failure_marker, report_path


class ReportFile:
    """A failed run leaves the previous report as it is, and a marker beside it, so that it cannot pass as current."""

    def __init__(self, plan: Path) -> None:
        self.path = plan.with_name(report_path(plan.name))
        self.marker = plan.with_name(failure_marker(plan.name))

    @property
    def failed(self) -> bool:
        return self.marker.exists()

    def read(self) -> bytes | None:
        return read_report(self.path) if self.path.exists() else None

    def refuse_foreign(self) -> None:
        data = self.read()
        if data is not None and data.strip() and not _is_report(data):
            raise ContentError(
                f"{self.path} exists and is not a report, so it will not be replaced.",
                "Rename the plan, or move that file away.",
            )

    def write(self, text: str) -> None:
        self.refuse_foreign()
        write_atomic(self.path, text)
        self.marker.unlink(missing_ok=True)

    def mark_failed(self, cause: str) -> None:
        if self.path.exists():
            write_atomic(self.marker, f"The last run failed, so {self.path.name} is from an earlier one. {cause}\n")


def read_report(path: Path) -> bytes:
    if path.suffix == ".md":
        raise ContentError(f"{path} is no report.", f"Name {path.with_suffix('.json')}, which `antemortem run` writes.")
    try:
        if path.stat().st_size > limits.REPORT_BYTES:
            raise ContentError(
                f"{path} is over the limit of {limits.REPORT_BYTES / 1e6:g} MB a report.", "Check the path."
            )
        return path.read_bytes()
    except OSError as error:
        raise ContentError(f"{path} cannot be read: {error.strerror}.", "Check the path.") from error


def _is_report(data: bytes) -> bool:
    try:
        content = json.loads(data)
    except (ValueError, RecursionError):
        return False
    return isinstance(content, dict) and all(
        isinstance(content.get(key), list) for key in ("classifications", "new_traps")
    )
