"""The list of files that the model is to read."""

import re
from collections.abc import Iterator, Sequence

from antemortem_action import limits
from antemortem_action.plan.blocks import Block
from antemortem_action.plan.file_refs import is_plainly_a_path, leading_refs, paths_in
from antemortem_action.plan.inline import is_unfilled, one_line, split_label, without_checkbox, words
from antemortem_action.plan.model import FileRef
from antemortem_action.plan.problems import Problems, excerpt
from antemortem_action.plan.roles import role_of
from antemortem_action.plan.sections import Section
from antemortem_action.plan.tables import read_table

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
            problems.error(ref.line, cause, "Count from 1, and put the smaller number first.")
            continue
        refs.setdefault((ref.path, ref.lines), ref)
        if len(refs) > limits.EVIDENCE_FILES:
            cause = f"The list has more than the limit of {limits.EVIDENCE_FILES} files."
            problems.error(refs.popitem()[1].line, cause, "List fewer, or split the plan.")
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
    elif block.kind in ("code", "quote"):
        what = "This code block" if block.kind == "code" else excerpt(block.text)
        problems.warn(block.line, f"{what} is not read for files.", _FIX)
    elif block.kind != "rule":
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
    return "file" if refs and block.kind == "item" else "group", refs
