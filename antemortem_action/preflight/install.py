"""Installing and removing the pre-push hook, the policy's [preflight] table and the agents' skill."""

import re
import tomllib
from pathlib import Path

from antemortem_action.digest import digest
from antemortem_action.errors import SetupError
from antemortem_action.local.files import rewrite, write_atomic
from antemortem_action.local.git import Git

# The folder of hooks may serve many repositories. This key turns the block on in one, and says what to run.
_SWITCH = "antemortem.command"
_KEPT = "pre-push.before-antemortem"
_BLOCK = f"""\
# >>> antemortem preflight (`antemortem preflight uninstall` removes this block)
if antemortem_command=$(git config --local {_SWITCH}); then
  antemortem_refs=$(cat)
  antemortem_exit=0
  printf '%s\\n' "$antemortem_refs" | "$antemortem_command" preflight hook || antemortem_exit=$?
  case $antemortem_exit in
    0) ;;
    10) exit 10 ;;
    *) echo "antemortem: the tool is missing or broken, so this push is not checked." >&2 ;;
  esac
  if [ -n "$antemortem_refs" ]; then exec <<ANTEMORTEM_REFS
$antemortem_refs
ANTEMORTEM_REFS
  fi
fi
# <<< antemortem preflight
"""
_OWN = f"""\
#!/bin/sh
hooks=$(CDPATH= cd -P -- "$(dirname "$0")" && pwd) || exit
[ -x "$hooks/{_KEPT}" ] || exit 0
# The earlier hook may go by its own name and place, so it runs as pre-push in a folder of links beside this one.
mirror=$(mktemp -d "$hooks.XXXXXX" 2>/dev/null) || exec "$hooks/{_KEPT}" "$@"
trap 'rm -rf "$mirror"' EXIT
trap 'exit 1' HUP INT TERM
echo '*' >"$mirror/.gitignore"
ln -s "$hooks"/* "$mirror" && mv -f "$mirror/{_KEPT}" "$mirror/pre-push" && "$mirror/pre-push" "$@"
"""
_OURS = re.compile(r"^# >>> antemortem preflight.*?^# <<< antemortem preflight\n", re.MULTILINE | re.DOTALL)
# A quoted `exec` on the second line hands the file to another language, as Python's launchers do.
_SHELL = re.compile(r"#!.*[/ ](ba|da|k|z)?sh( .{,255})?\n(?!['\"])")

_TABLE = """\
[preflight]
# Shell commands, run from the repository's root, and only by `antemortem preflight`.
# lint = "make lint"
# test = "make test"
# timeout = 1800               # seconds for each command
# worktree = "in_place"        # "throwaway": in a fresh checkout; "reusable": in a second one that stays
# base = "main"                # default: the remote's HEAD, main or master
# remote = "origin"
# rebase = false               # true: a run begins with a rebase onto the fresh base
# pull_request = false         # true: open it with gh after the push
# push = "token"               # "manual": only a person pushes
# require_attestation = false  # true: the Action fails a pull request whose head has none
"""

# The digest of the table that the first release wrote.
_FIRST_TABLE = "281f6f9ebe30dc58"

SKILL_FOLDERS = {
    "claude": {"user": ".claude/skills", "project": ".claude/skills"},
    "codex": {"user": ".agents/skills", "project": ".agents/skills"},
    "cursor": {"user": ".cursor/skills", "project": ".cursor/skills"},
    "opencode": {"user": ".config/opencode/skills", "project": ".opencode/skills"},
    "amp": {"user": ".config/agents/skills", "project": ".agents/skills"},
}
# The skill's last line holds a digest of the rest, which tells our copy from an edited one.
_SEAL = "\n<!-- antemortem skill "


def add_hook(git: Git, command: str) -> Path:
    """Put the check in the pre-push hook, beside whatever is there.

    A shell script gets our block after its `#!` line and keeps its name, which hook managers dispatch on.
    Anything else (a link, another language) moves aside, and is called from a script of ours.
    """
    hook = _hook_file(git)
    script = _shell_script(hook)
    if script is None and (hook.exists() or hook.is_symlink()):
        kept = hook.with_name(_KEPT)
        if kept.exists() or kept.is_symlink():
            raise SetupError(f"{hook} cannot move aside, since {kept} exists.", "Remove the one that you do not need.")
        hook.rename(kept)
    rest = _OURS.sub("", _OWN if script is None else script)
    first = rest.partition("\n")[0] + "\n" if rest.startswith("#!") else ""
    rewrite(hook, first + _BLOCK + rest[len(first) :], 0o755)
    git.raw("config", "--local", _SWITCH, command)
    return hook


def remove_hook(git: Git) -> str:
    """Take the check out of the pre-push hook, and say what was done."""
    git.maybe("config", "--local", "--unset", _SWITCH)
    hook = _hook_file(git)
    script = _shell_script(hook)
    if script is None or not _OURS.search(script):
        return f"{hook} holds nothing of ours."
    if (git.maybe("config", "--show-scope", "core.hooksPath") or "").startswith(("global", "system")):
        return f"The check is off here. Our block stays in {hook}, which other repositories share."
    rest, kept = _OURS.sub("", script), hook.with_name(_KEPT)
    if rest not in (_OWN, ""):
        rewrite(hook, rest, 0o755)
    elif kept.exists() or kept.is_symlink():
        kept.replace(hook)
    else:
        hook.unlink()
    return f"Removed the check from {hook}."


def _hook_file(git: Git) -> Path:
    folder = git.folder / git.text("rev-parse", "--git-path", "hooks")
    return (folder.parent if _has_husky(folder.parent) and folder.name == "_" else folder) / "pre-push"


def _has_husky(folder: Path) -> bool:
    """Husky 9 writes its own hooks anew in `_` at each install. They give the files beside `_` to `sh`, as they are."""
    return (folder / "_" / "h").is_file()


def _shell_script(hook: Path) -> str | None:
    if _has_husky(hook.parent) and not hook.is_symlink():
        return _text(hook) or ""
    if hook.is_symlink() or not hook.is_file() or not hook.stat().st_mode & 0o100:
        return None
    try:
        text = hook.read_bytes().decode()
    except UnicodeDecodeError:
        return None
    return text if _SHELL.match(text) else None


def add_table(file: Path) -> str:
    """Add the commented [preflight] table to a valid or absent policy file, and say what was done."""
    text = _text(file)
    if text is not None and "preflight" in tomllib.loads(text.removeprefix("\ufeff")):
        return f"{file.name} has its [preflight] settings already."
    rewrite(file.resolve(), _TABLE if text is None else f"{text}\n{_TABLE}", 0o644)
    return f"Added [preflight] to {file.name}."


def remove_table(file: Path) -> str:
    """Take out the table if it is as `init` wrote it, and say what was done."""
    before, heading, rest = (_text(file) or "").rpartition("[preflight]\n")
    unedited = heading + rest == _TABLE or digest(heading + rest)[:16] == _FIRST_TABLE
    if unedited and not before:
        file.unlink()
    elif unedited and before.endswith("\n"):
        rewrite(file.resolve(), before[:-1], 0o644)
    else:
        return f"Left {file.name} as it is."
    return f"Removed the unedited [preflight] table of {file.name}."


def _text(file: Path) -> str | None:
    return file.read_bytes().decode(errors="surrogateescape") if file.exists() else None


def skill_file(root: Path, agent: str, scope: str) -> Path:
    return root / SKILL_FOLDERS[agent][scope] / "antemortem" / "SKILL.md"


def add_skill(file: Path) -> str:
    if _edited(file):
        return "kept"
    write_atomic(file, _sealed(Path(__file__).with_name("SKILL.md").read_text(encoding="utf-8")))
    return "installed"


def remove_skill(file: Path) -> str:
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
