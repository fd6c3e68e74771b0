"""Changed Markdown that looks like a plan, and lies where plans are not looked for."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from antemortem_action import limits
from antemortem_action.errors import named
from antemortem_action.plan.places import is_markdown, is_plan_path
from antemortem_action.policy.model import POLICY_FILE, Policy
from antemortem_action.policy.patterns import DEFAULT_DOCUMENTS, DEFAULTS, matcher
from antemortem_action.ports import Change, Snapshot

_PLACE = re.compile(
    r"(?:ante|anti|pre)[-_ ]?mortems?(?:/[^/]+|\.\w+)$"
    r"|(?:^|/)(?:adrs?|decisions|rfcs?|text|keps(?:/[^/]+)?|proposals|plans)/(?:adr-|rfc-)?\d{3,8}-[^/]+(?:/readme.md)?$"
)
_NO_PLAN = re.compile(
    r"template|/\.(?:github|planning)/|/(?:skills|commands|agents|workflows)/|changelog|/(?:readme|agents|claude)\."
)
_PLAN_NAME = re.compile(r"(?<![a-z])(?:plans?|design|spec|proposal|prd|rfc)(?![a-z])")
_FENCED = re.compile(rb"^(```|~~~).*?(?:^\1|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = rb"(?im)^#+ *+[^a-z\n]{0,12}(?:%s)\b"
_TELLING = re.compile(_HEADING % rb"traps hypothesi[sz]ed|recon protocol|guards\s+[-*] [tr]\d+")
_TITLE = re.compile(rb"(?im)^# .{0,100}\b(?:implementation|migration|refactor(?:ing)?) plan\b")
_OUR_HEADINGS = [re.compile(_HEADING % title) for title in (b"traps", b"(?:the )?change|files")]
_WORK = re.compile(rb"(?m)^ {0,8}[-*] \[[ xX]\] |" + _HEADING[5:] % rb"(?i:phase \d|task \d)")


def misplaced_notices(
    code: Sequence[Change], head: Snapshot, policy: Policy, excerpts: Mapping[str, bytes] | None
) -> Iterator[str]:
    """Where reading is dear, `excerpts` stand in for the files."""
    changed = [change.path for change in code if change.status != "removed" and is_markdown(change.path)]
    paths = [path for path in changed if not (is_plan_path(policy)(path) or matcher(policy.exclude)(path))]
    if excerpts is None:
        entries = {path: head.entry(path) for path in paths}
        small = [path for path, entry in entries.items() if entry.real == path and entry.size <= limits.DOCUMENT_BYTES]
        excerpts = head.read(small) if small else {}
    if misplaced := sorted(path for path in paths if looks_like_a_plan(path, excerpts.get(path, b""))):
        own = [DEFAULTS] if policy.documents == DEFAULT_DOCUMENTS else policy.documents
        patterns = json.dumps([*own, *dict.fromkeys(map(_pattern, misplaced))], ensure_ascii=False)
        yield (
            f"Not checked, since plans are not looked for there: {named(f'`{path}`' for path in misplaced)}. "
            f"To check it, put `documents = {patterns}` at the top of {POLICY_FILE}."
        )


def looks_like_a_plan(path: str, data: bytes) -> bool:
    """By its place; by its headings; or by its name together with tasks or phases."""
    path, text = path.lower(), _FENCED.sub(b"", data)
    if _PLACE.search(path) and not re.search(r"template|mortems?/readme", path):
        return True
    if _NO_PLAN.search(f"/{path}"):
        return False
    if _TELLING.search(text) or _TITLE.search(text) or all(heading.search(text) for heading in _OUR_HEADINGS):
        return True
    return bool(_PLAN_NAME.search(path) and _WORK.search(text))


def _pattern(path: str) -> str:
    """A numbered file stands for its series."""
    folder, name = posixpath.split(re.sub(r"[\[*?]", r"[\g<0>]", path))
    return posixpath.join("/", folder, "[0-9]*.md" if re.fullmatch(r"\d.*\.md", name) else name)
