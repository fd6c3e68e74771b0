"""Adding the hook to one of Claude Code's settings files, and taking it out. All else in the file stays."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from antemortem_action.errors import SetupError
from antemortem_action.local.files import rewrite

_OURS = re.compile(r"""\bantemortem(_action)?['"]? hook claude\b""")
_BOM = "\ufeff"


def set_hook(file: Path, groups: Mapping[str, Mapping[str, Any]]) -> bool:
    """Replaces our hooks with these groups, by event, and says whether that changed the file."""
    try:
        text = file.read_bytes().decode() if file.exists() else ""
        before = json.loads(text.removeprefix(_BOM).strip() or "{}", object_pairs_hook=_refuse_repeated_keys)
        after = _with_groups(before, groups)
    except (OSError, ValueError, RecursionError) as error:
        raise _unchanged_error(file, f"It cannot be read as JSON in UTF-8: {error}") from error
    except (AttributeError, TypeError) as error:
        raise _unchanged_error(file, "It does not have the shape of Claude Code's settings") from error
    if after == before:
        return False
    if after or file.is_symlink():
        rewrite(file.resolve(), _laid_out_like(text, after), 0o600)  # Settings may hold a key.
    else:
        file.unlink()
    return True


def _with_groups(settings: dict[str, Any], groups: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    given = settings.get("hooks", {})
    events = {event: _without_ours(own) for event, own in given.items()}
    for event, group in groups.items():
        events[event] = [*events.get(event, []), dict(group)]
    # A list or a table goes only if it held nothing but our hook.
    events = {event: own for event, own in events.items() if own or not given[event]}
    if events == given:
        return settings
    return settings | {"hooks": events} if events else {key: each for key, each in settings.items() if key != "hooks"}


def _without_ours(groups: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    kept = []
    for group in groups:
        hooks = group.get("hooks", [])
        others = [hook for hook in hooks if not _OURS.search(str(hook.get("command")))]
        if len(others) == len(hooks):
            kept.append(group)
        elif others:
            kept.append(group | {"hooks": others})
    return kept


def _refuse_repeated_keys(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """Of a key that stands twice, one value would be lost."""
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} stands twice")
        table[key] = value
    return table


def _laid_out_like(text: str, settings: Mapping[str, Any]) -> str:
    indent = re.search(r'\n([ \t]+)"', text)
    body = text.removeprefix(_BOM)
    written = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=body.isascii())
    written += "" if body.endswith("}") else "\n"
    written = written.replace("\n", "\r\n") if "\r\n" in text else written
    return _BOM + written if text.startswith(_BOM) else written


def _unchanged_error(file: Path, cause: str) -> SetupError:
    return SetupError(f"{file} was left as it is. {cause}.", "Correct it, and run this again.")
