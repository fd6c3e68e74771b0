"""Installing the agents' skill. Its last line holds a digest of the rest, which tells our copy from an edited one."""

from pathlib import Path

from antemortem_action.digest import digest
from antemortem_action.local.files import write_atomic

FOLDERS = {
    "claude": {"user": ".claude/skills", "project": ".claude/skills"},
    "codex": {"user": ".agents/skills", "project": ".agents/skills"},
    "cursor": {"user": ".cursor/skills", "project": ".cursor/skills"},
    "opencode": {"user": ".config/opencode/skills", "project": ".opencode/skills"},
    "amp": {"user": ".config/agents/skills", "project": ".agents/skills"},
}
_SEAL = "\n<!-- antemortem skill "


def place(root: Path, agent: str, scope: str) -> Path:
    return root / FOLDERS[agent][scope] / "antemortem" / "SKILL.md"


def install(file: Path) -> str:
    if _edited(file):
        return "kept"
    write_atomic(file, _sealed(Path(__file__).with_name("SKILL.md").read_text(encoding="utf-8")))
    return "installed"


def uninstall(file: Path) -> str:
    if _edited(file):
        return "kept"
    if not file.exists():
        return "absent"
    file.unlink()
    if not file.parent.is_symlink() and not any(file.parent.iterdir()):
        file.parent.rmdir()
    return "removed"


def _sealed(body: str) -> str:
    return f"{body}{_SEAL}{digest(body)[:16]} -->\n"


def _edited(file: Path) -> bool:
    if file.is_symlink() or not file.exists():
        return file.is_symlink()
    text = file.read_text(encoding="utf-8", errors="replace")
    return text != _sealed(text.rpartition(_SEAL)[0])
