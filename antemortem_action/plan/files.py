"""The explicit list of files in a plan of our own format."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote

from antemortem_action import limits
from antemortem_action.plan.inline import is_unfilled, one_line, split_label, without_checkbox, words
from antemortem_action.plan.markdown import Block
from antemortem_action.plan.model import FileRef
from antemortem_action.plan.problems import Problems, excerpt
from antemortem_action.plan.sections import Section, role_of
from antemortem_action.plan.tables import read_table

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
_HOUSEKEEPING = re.compile(r"time(?: spent| budget| taken)?|(?:recon )?mode|model(?: used.*)?|date|author")
_LEFT_OUT = re.compile(
    r"\b(?:not|no|never|don t|exclud\w+|except|skip\w*|ignor\w+|omit\w*|without"
    r"|out of scope|left out|notes?|remarks?)\b"
)
_WITHDRAWN = re.compile(r"\W*(?:not (?:included|sent|needed)|excluded|skipped|do not send)\W*(?:$|[,;:])", re.I)
_FIX = "To send a file, start a list item with its path in backticks."


def read_files(sections: Sequence[Section], problems: Problems) -> tuple[FileRef, ...]:
    refs: dict[tuple[str, tuple[int, int] | None], FileRef] = {}
    for ref in (ref for section in sections for ref in _section(section, problems)):
        if ref.lines and not 1 <= ref.lines[0] <= ref.lines[1]:
            cause = f"{ref.lines[0]}-{ref.lines[1]} is not a range of lines."
            problems.slip(ref.line, cause, "Count from 1, and put the smaller number first.")
            continue
        refs.setdefault((ref.path, ref.lines), replace(ref, part=problems.path))
        if len(refs) > limits.EVIDENCE_FILES:
            cause = f"The list has more than the limit of {limits.EVIDENCE_FILES} files."
            problems.slip(refs.popitem()[1].line, cause, "List fewer, or split the plan.")
            break
    return tuple(refs.values())


def _section(section: Section, problems: Problems) -> Iterator[FileRef]:
    # What the entries above say about those below them: (depth, kind), with the kinds that `_entry` gives.
    above: list[tuple[float, str]] = []
    for block in section.blocks:
        for line, text, depth in _entries(block, problems):
            while above and above[-1][0] >= depth:
                above.pop()
            context = {kind for _, kind in above}
            kind, refs = _entry(block, text, line, context, problems)
            above.append((depth, kind))
            yield from refs


def _entries(block: Block, problems: Problems) -> Iterator[tuple[int, str, float]]:
    """Each entry's line, text and depth. A heading holds what follows, and a paragraph the list below it."""
    if block.kind == "heading":
        yield block.line, block.text, block.number - 7
    elif block.kind == "table":
        header, rows = read_table(block)
        named = (index for index, name in enumerate(header) if re.search(r"\b(?:file|path)(?:s|name)?\b", words(name)))
        column = next(named, 1 if header[:1] == ["#"] else 0)
        for line, cells in rows:
            marks = " (new)" if any(words(cell.strip("()")) in ("new", "create") for cell in cells) else ""
            yield line, "".join(cells[column : column + 1]) + marks, block.depth + 1
    elif block.kind == "quote":
        problems.warn(block.line, f"{excerpt(block.text)} is not read for files.", _FIX)
    elif block.kind not in ("rule", "code"):
        pieces: list[tuple[int, list[str]]] = []
        for line, text in block.numbered():
            if not pieces or _starts_entry(pieces[-1][1][-1], one_line(text), block):
                pieces.append((line, []))
            pieces[-1][1].append(one_line(text))
        for line, texts in pieces:
            is_item = block.kind == "item" and line == block.line
            yield line, without_checkbox(" ".join(texts)), block.depth + (0 if is_item else 0.5)


def _starts_entry(before: str, text: str, block: Block) -> bool:
    """Whether a line stands alone, and is not the wrapped end of the one before it."""
    if block.depth or before.endswith(","):
        return False
    label = split_label(before)[0]
    return bool(split_label(text)[0]) or (not label and bool(leading_refs(before, 0, "", strict=True)[0]))


def _entry(block: Block, text: str, line: int, context: set[str], problems: Problems) -> tuple[str, list[FileRef]]:
    label, rest = (text, "") if block.kind == "heading" else split_label(text)
    if label and is_plainly_a_path(label) and (" " not in label or block.kind != "heading"):
        label, rest = "", text
    if "scope" in context or words(label) == "scope":
        return "scope", []
    # "Model: `shop/models.py`" is a file under a label, and "Model: large" a note on the recon.
    if ("housekeeping" in context or _HOUSEKEEPING.fullmatch(words(label))) and not paths_in(rest):
        return "housekeeping", []
    introduction = label or (text if text.endswith(":") and "`" not in text else "")
    left_out = "left out" in context or bool(_LEFT_OUT.search(words(introduction)))
    if is_unfilled(rest) or (introduction and not label):
        return "left out" if left_out else "group", []
    strict = block.kind == "text" or "file" in context or bool(label)
    if role_of(label) == "files" or (strict and "file" not in context and re.fullmatch(r"`[^`]+`", text)):
        strict = False
    refs, remark = leading_refs(rest, line, problems.path, strict=strict)
    if left_out or (refs and _WITHDRAWN.match(remark)):
        problems.warn(line, f"{excerpt(text)} is read as a remark, so nothing in it is sent.", _FIX)
        return "left out", []
    if refs and (others := paths_in(remark)):
        problems.warn(line, f"{excerpt(others[0])} is part of a remark, so this line does not send it.", _FIX)
    elif not refs:
        problems.warn(line, f"{excerpt(text)} does not start with a path, so it is ignored.", _FIX)
    if words(label) in ("create", "new"):
        refs = [replace(ref, new=True) for ref in refs]
    return "file" if refs and block.kind == "item" else "group", refs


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
        is_command = " " in ref.path and not re.search(r"[./]", ref.path)
        if not ref.path or not ref.path.isprintable() or is_command or (doubtful and not is_plainly_a_path(ref.path)):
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


def is_known_kind(path: str) -> bool:
    return bool(_KNOWN.search(path))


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
