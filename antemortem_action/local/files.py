"""Writing files so that a crash leaves the old content or the new, never a part."""

import os
from pathlib import Path

from antemortem_action.errors import SetupError


def write_atomic(path: Path, text: str, mode: int | None = None) -> None:
    """With a `mode`, no other user can read the text before the file has that mode."""
    scratch = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            if mode is not None:
                scratch.touch(0o600)
            scratch.write_text(text, encoding="utf-8", errors="surrogateescape", newline="\n")
            if mode is not None:
                scratch.chmod(mode)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise SetupError(
            f"{path} could not be written: {error.strerror}.", "Check the folder's permissions and free space."
        ) from error


def rewrite(file: Path, text: str, mode: int) -> None:
    """Write a file atomically. A new one gets `mode`, and one that exists keeps its own."""
    write_atomic(file, text, file.stat().st_mode if file.exists() else mode)


def ignored_folder(folder: Path) -> Path:
    """The folder. If it has to be made, it gets a `.gitignore` that keeps it out of commits."""
    if not folder.is_dir():
        write_atomic(folder / ".gitignore", "*\n")
    return folder
