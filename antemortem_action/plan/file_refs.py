"""The paths that open one entry of a file list."""

import posixpath
import re
from dataclasses import replace
from urllib.parse import unquote

from antemortem_action.plan.model import FileRef

_EXTENSIONS = (
    "py|pyi|js|jsx|mjs|cjs|ts|tsx|go|rs|rb|java|kt|scala|swift|c|h|cc|cpp|hpp|cs|php|ex|exs|lua|dart|vue|svelte|sh|ps1"
    "|sql|proto|graphql|tf|md|rst|txt|html|css|scss|json|ya?ml|toml|ini|cfg|conf|xml|csv|lock|mod|gradle|ipynb"
)
_KNOWN = re.compile(rf"\.(?:{_EXTENSIONS})$|^(?:[A-Z][a-z]+file|README|LICENSE)$")
_PROSE = re.compile(r"(?i)(?:^| )(?:see|the|an?|in|of|is|are|and|or|for|from|to|not|also|all|with|plus|except|maybe) ")
_RANGE = r"L?(\d{1,9})(?: ?(?:[-–—]|\.\.) ?L?(\d{1,9}))?"
_SUFFIX = re.compile(rf"(?::|#(?=L)){_RANGE}(?::\d{{1,4}})?$")
_LINES = re.compile(rf":(?>{_RANGE})(?!\w)|,? ?\(?(?:lines? |(?=L\d))(?>{_RANGE})(?!\w)\)?")
_MORE_LINES = re.compile(r" ?(?:[,;&/] ?(?:and )?|and |to |through )(?:lines? |L)?\d+\b|[-–+]| onw| to (?:the )?end")
_SYMBOL = re.compile(r"(?<=\w)::?[A-Za-z_][\w.:]{0,80}(?:\(\))?$")
_NEW = re.compile(r" ?[*_]{0,2}[(\[]new(?: file| folder| directory)?(?:[,;:][^()]{0,200})?[)\]][*_]{0,2}", re.I)
_CODE = re.compile(r"(?:\*\*|__|[*_])?(`{1,3})([^`]{1,1000})\1(?:\*\*|__|[*_])?")
_LINK = re.compile(
    r"(?:\*\*)?\[((?:[^\[\]]|\[[^\[\]]*\]){0,300})\]"
    r"\(<?((?:[^()<>\"]|\([^()]*\)){1,1000}?)>?(?: \"[^\"]*\")?\)(?:\*\*)?"
)
_WRAPPED = re.compile(r"\*\*([^*/][^*]{0,1000})\*\*|[\"“']([^\"”']{1,1000})[\"”']")
_BARE_END = re.compile(r" [-–—]{1,2}>? | ?[—→]| [(\[#]| \*\(|[:,;](?: |$)| and |$")
_NEXT = re.compile(r"[,;]? (?:and|&|\+) |[,;] ?| (?=[`\[])")
_URL = re.compile(r"[a-z][a-z+]{1,10}://|mailto:|#")


def leading_refs(text: str, line: int, plan: str, *, strict: bool) -> tuple[list[FileRef], str]:
    """The paths, and the remark after them. With `strict`, a name such as `os.path` is not taken for a path."""
    refs: list[FileRef] = []
    new_first = _NEW.match(text)
    end = position = new_first.end() + 1 if new_first else 0
    while found := _one(text[position : position + 2000], plan):
        typed, length, marked = found
        typed, further = _split_ranges(typed)
        ref, after = _with_marks(to_ref(typed, line), text, position + length)
        in_sentence = text[after : after + 1] == " " and text[after + 1 : after + 2].isalpha()
        doubtful = strict or (in_sentence and not _NEXT.match(text, after)) or (refs and not marked)
        if not ref.path or not ref.path.isprintable() or (doubtful and not is_plainly_a_path(ref.path)):
            break
        refs += [ref, *(replace(ref, lines=lines) for lines in further)]
        end = after
        if not (following := _NEXT.match(text, after)):
            break
        position = following.end()
    remark = text[end:]
    if len(refs) == 1 and (new_first or _NEW.search(remark)):
        refs = [replace(refs[0], new=True)]
    return refs, remark


def to_ref(typed: str, line: int) -> FileRef:
    path = typed.strip()
    mark = _NEW.search(path)
    new = bool(mark and mark[0].startswith(" ") and mark.end() == len(path))
    path = path[: mark.start()] if mark and new else path
    suffix = _SUFFIX.search(path)
    path = path[: suffix.start()] if suffix else _SYMBOL.sub("", path)
    path = path.replace("\\", "/")
    if path:
        path = posixpath.normpath(path) + ("/" if path.endswith("/") and path.strip("/") else "")
    return FileRef(path, line, _range(suffix), new)


def is_plainly_a_path(path: str) -> bool:
    return bool(_KNOWN.search(path)) or ("/" in path and " " not in path and path.lower() not in ("and/or", "n/a"))


def paths_in(remark: str) -> list[str]:
    """The words of a remark that are plainly files, and so may have been meant for the list."""
    paths = (to_ref(word.rstrip(".:"), 0).path for word in re.findall(r"[^\s`()\[\],;]{1,300}", remark))
    return [path for path in paths if _KNOWN.search(path) and not path.startswith("http")]


def _range(found: re.Match[str] | None) -> tuple[int, int] | None:
    numbers = [int(number) for number in found.groups() if number] if found else []
    return (numbers[0], numbers[-1]) if numbers else None


def _split_ranges(typed: str) -> tuple[str, list[tuple[int, int] | None]]:
    """`a.py:1-5,20-30` gives `a.py:1-5` and the further ranges."""
    first, *rest = typed.split(",")
    further = [_range(re.fullmatch(_RANGE, part.strip())) for part in rest]
    return (first, further) if all(further) and _SUFFIX.search(first) else (typed, [])


def _with_marks(ref: FileRef, text: str, position: int) -> tuple[FileRef, int]:
    if lines := _LINES.match(text[position : position + 80]):
        ref, position = replace(ref, lines=_range(lines)), position + lines.end()
    if ref.lines and _MORE_LINES.match(text, position):
        # The range goes on in words. The whole file holds whatever was meant, and its first part does not.
        ref = replace(ref, lines=None)
    if new := _NEW.match(text, position):
        ref, position = replace(ref, new=True), new.end()
    return ref, position


def _one(text: str, plan: str) -> tuple[str, int, bool] | None:
    """A path as typed, the length that it takes up, and whether markup set it off."""
    if code := _CODE.match(text):
        return None if _URL.match(code[2]) or code[2].endswith("()") else (code[2], code.end(), True)
    if link := _LINK.match(text):
        return _target(link[1], link[2].strip(), plan), link.end(), True
    if wrapped := _WRAPPED.match(text):
        return wrapped[1] or wrapped[2], wrapped.end(), False
    end = _BARE_END.search(text)
    typed = text[: end.start() if end else None]
    first = typed.partition(" ")[0]
    if first != typed and (_KNOWN.search(to_ref(first, 0).path) or first.endswith("/")):
        typed = first
    elif first != typed and (_PROSE.search(typed) or not re.search(r"\w\.\w{1,8}(?::[\d-]+)?$|/$", typed)):
        return None
    if _URL.match(typed) or re.search(r"[`<>|]|^~~", typed):
        return None
    # A formatter writes `\_\_init\_\_.py`; in `pkg\_private.py` the backslash parts the folders.
    path = re.sub(r"\\([_*])", r"\1", typed) if "/" in typed or typed.startswith("\\_") else typed
    return re.sub(r"(?<=[\w/])\.$", "", path.removeprefix("@")), len(typed), False


def _target(label: str, target: str, plan: str) -> str:
    if _URL.match(target):
        label = label.strip("`")
        return label if is_plainly_a_path(to_ref(label, 0).path) and not _URL.match(label) else ""
    path, _, anchor = target.partition("#")
    path = unquote(path.partition("?")[0]).replace("\\", "/")
    if path.startswith(("./", "../")):
        path = posixpath.join(posixpath.dirname(plan), path)
    lines = _SUFFIX.search(f"#{anchor}") or _SUFFIX.search(label.strip("`"))
    return path + (lines[0] if lines else "")
