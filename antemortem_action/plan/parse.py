"""Puts a `Document` together."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from antemortem_action.plan.blocks import Block, dedent, read_blocks
from antemortem_action.plan.comments import check_comments, check_fence, without_comments
from antemortem_action.plan.files import read_files
from antemortem_action.plan.frontmatter import read_frontmatter
from antemortem_action.plan.grammar import LIST_ITEMS, TooManyBlocks
from antemortem_action.plan.guard_lines import read_guards, take_guards
from antemortem_action.plan.inline import is_unfilled, one_line, split_label
from antemortem_action.plan.mentions import read_mentions
from antemortem_action.plan.model import Plan
from antemortem_action.plan.overrides import is_enhanced, read_overrides
from antemortem_action.plan.problems import Problems
from antemortem_action.plan.sections import Section, read_sections
from antemortem_action.plan.slips import check_guard_slips
from antemortem_action.plan.source import check_conflicts, read_lines
from antemortem_action.plan.traps import read_traps

# For each part: the heading to add, the cause when its section is unfilled, and what to write there.
_PARTS = {
    "spec": ("## The change", "The change is not described yet.", "say what you will add, remove or alter, and why"),
    "traps": ("## Traps", "No trap is filled in yet.", "write what could go wrong, one table row or list item each"),
    "files": ("## Files", "No file is listed yet.", "list the files to read, one path in backticks an item"),
}


def parse_plan(path: str, data: bytes, *, register_only: bool = False) -> Plan:
    """`path` is the plan's path in the repository. A `register_only` plan needs nothing but some text."""
    problems = Problems(path)
    document = Plan(path, name=PurePosixPath(path).stem.removesuffix(".antemortem"), register_only=register_only)
    lines = read_lines(data, problems)
    if lines is not None:
        fields, skipped = read_frontmatter(lines, problems)
        scalars = {key: value.data for key, value in fields.items() if isinstance(value.data, str)}
        document = replace(
            document,
            name=one_line(scalars.get("name", document.name)),
            enhanced=is_enhanced(fields, problems),
            premortem=read_overrides(fields, problems),
        )
        try:
            document = _with_body(document, lines, skipped, problems)
        except TooManyBlocks:
            cause = f"The plan has more than the limit of about {LIST_ITEMS:,} list items and paragraphs."
            problems.error(None, cause, "Split it, or put long listings in a code block.")
    return replace(document, problems=problems.listed())


def _with_body(document: Plan, source: Sequence[str], skipped: int, problems: Problems) -> Plan:
    lines = [""] * skipped + dedent(source[skipped:])
    blocks = read_blocks(lines)
    check_conflicts(source, _code_lines(blocks), problems)
    check_comments(lines, blocks, problems)
    check_guard_slips(blocks, problems)
    if (visible := without_comments(lines, blocks)) != lines:
        lines, blocks = visible, read_blocks(visible)
    for block in blocks:
        if block.fence:
            check_fence(block, problems)
    guard_sections, blocks, hidden = take_guards(blocks)
    sections = read_sections(blocks, Problems(document.path) if document.register_only else problems)
    spec, traps, files = ([section for section in sections if section.role == role] for role in _PARTS)

    # A register-only plan is free prose: its "Risks" section follows no rules, and its file list cannot fail it.
    of_traps, of_files = (
        (Problems(document.path), Problems(document.path)) if document.register_only else [problems] * 2
    )
    code = _code_lines(blocks)
    document = replace(
        document,
        title=next((one_line(block.text) for block in blocks if block.kind == "heading"), ""),
        text=_join(lines, (number for number in range(1, len(lines) + 1) if number not in hidden), code),
        spec=_spec(spec, lines, code),
        traps=read_traps(traps, of_traps),
        files=read_files(files, of_files),
        mentions=read_mentions(blocks),
    )
    if document.register_only:
        problems.found += [replace(problem, level="warning") for problem in of_files.found]
        document = replace(document, spec=document.spec or document.text)
        if not any(map(_says_something, blocks)):
            problems.error(None, "The plan has no text.", "Describe what you intend to do.")
    else:
        _check_complete(document, sections, problems)
    return replace(document, guards=read_guards(guard_sections, document.traps, problems))


def _code_lines(blocks: Sequence[Block]) -> set[int]:
    return {number for block in blocks if block.kind == "code" for number in block.lines}


def _join(lines: Sequence[str], numbers: Iterable[int], code: Container[int]) -> str:
    """Those lines, without the runs of blank ones that removed parts leave behind."""
    kept: list[str] = []
    for number in numbers:
        line = lines[number - 1]
        if number in code or line.strip() or (kept and kept[-1]):
            kept.append(line if number in code else line.rstrip())
    return "\n".join(kept).rstrip()


def _spec(sections: Sequence[Section], lines: Sequence[str], code: Container[int]) -> str:
    blocks = [block for section in sections for block in section.blocks if block.kind != "rule"]
    if not any(map(_says_something, blocks)):
        return ""
    numbers = {number for block in blocks for number in block.lines}
    numbers |= {block.last + 1 for block in blocks if block.last < len(lines) and not lines[block.last].strip()}
    return _join(lines, sorted(numbers), code)


def _says_something(block: Block) -> bool:
    return block.kind != "heading" and not is_unfilled(split_label(block.text)[1])


def _check_complete(document: Plan, sections: Sequence[Section], problems: Problems) -> None:
    for (role, (heading, unfilled, write)), found in zip(
        _PARTS.items(), (document.spec, document.traps, document.files), strict=True
    ):
        if found:
            continue
        if line := next((section.line for section in sections if section.role == role), None):
            problems.error(line, unfilled, f"In this section, {write}.")
        else:
            problems.error(None, f"The plan has no `{heading}` section.", f"Add one, and {write}.")
