"""Puts a `Plan` together from its files.

Any Markdown is a plan, and all are read alike. One with our own three sections is `strict`: its author chose what is
read, so its list of files binds and a fault of form is an error.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import PurePosixPath

from antemortem_action import limits
from antemortem_action.digest import digest, squeeze
from antemortem_action.masking import mask
from antemortem_action.plan.files import read_files
from antemortem_action.plan.frontmatter import is_enhanced, read_overrides
from antemortem_action.plan.guard_lines import read_guards
from antemortem_action.plan.inline import one_line, words
from antemortem_action.plan.model import FileRef, GuardLine, Plan, Problem, Trap, errors_in
from antemortem_action.plan.part import Part, says_something
from antemortem_action.plan.paths import read_mentions, read_named
from antemortem_action.plan.places import PlanFile, in_order, is_main_part
from antemortem_action.plan.problems import Problems, excerpt, listed, read_text
from antemortem_action.plan.traps import Written, find_traps, with_ids
from antemortem_action.policy.patterns import OTHER_TOOLS, OUR_PLACES, PREMORTEM_FILES, matcher


def parse_plan(file: PlanFile) -> Plan:
    """Never raises: what is wrong is in the plan's `problems`."""
    if file.unreadable:
        problem = Problem(
            "error", file.path, None, file.unreadable, "Make it a plain Markdown file, move it or split it."
        )
        return Plan(file.path, parts=(file.path,), guards_path=file.path, problems=(problem,))
    problems = [Problems(path) for path in in_order(file.files, file.path)]
    typed = [read_text(file.files[each.path], each) for each in problems]
    masked = list(map(_masked, typed, problems))
    plan = _plan(file, list(map(Part, masked, problems)))
    if masked != typed:
        # Committed reports know a plan by the digest of what was typed.
        unmasked = [Part(text, Problems(each.path)) for text, each in zip(typed, problems, strict=True)]
        plan = replace(plan, digest=_plan(file, unmasked).digest)
    return plan


def _masked(text: str, problems: Problems) -> str:
    masked = mask(text)
    if masked != text:
        pairs = enumerate(zip(text.split("\n"), masked.split("\n"), strict=True), 1)
        line = next(number for number, (before, after) in pairs if before != after)
        cause = "The plan holds what looks like a secret, which is masked."
        problems.warn(line, cause, "Take it out, and replace it if it is real.")
    return masked


def _plan(file: PlanFile, parts: Sequence[Part]) -> Plan:
    main, strict = parts[0], _is_strict(file, parts[0])
    passed_over: list[Problem] = []
    written = _traps(file, parts, passed_over, strict=strict)
    traps = with_ids(written, main.problems if strict else Problems(main.path))
    guards = _guards(file, parts, traps)
    body = squeeze("".join(part.join(part.shown) for part in parts))
    for part in parts:
        part.show_prose(guards)
    has_list = strict or file.path in PREMORTEM_FILES
    lists = [section for section in main.sections if section.role == "files" and has_list]
    files = read_files(lists, main.problems)
    in_lists = read_named([block for section in lists for block in section.blocks if block.kind != "code"])
    left_out = {ref.path for ref in in_lists}.difference(ref.path for ref in files)
    mentions = _distinct((part, read_mentions(part.blocks)) for part in parts)
    named = _distinct((part, read_named(part.blocks)) for part in parts)
    name = main.fields["name"].data if "name" in main.fields else None
    tasks = [task for part in parts if _holds_tasks(part.path, file) for task in part.tasks()]
    plan = Plan(
        file.path,
        name=one_line(name if isinstance(name, str) else _name(file)),
        title=next((one_line(block.text) for block in main.blocks if block.kind == "heading"), ""),
        enhanced=(enhanced := is_enhanced(main.fields, main.problems)),
        premortem=read_overrides(main.fields, main.problems),
        is_description=file.is_description,
        parts=tuple(part.path for part in parts),
        guards_path=next((part.path for part in parts if part.guard_sections), main.path),
        texts={part.path: part.in_place for part in parts},
        text=_together(file, {part.path: part.join(part.shown) for part in parts}),
        steps=_together(file, {part.path: part.join(part.shown, _without_traps(part, written)) for part in parts}),
        words=tuple(chain.from_iterable(part.words() for part in parts)),
        digest=digest(body, enhanced, file.path in PREMORTEM_FILES),
        spec=main.spec() or next((block.text for block in main.blocks if says_something(block)), ""),
        tasks=tuple(tasks),
        traps=traps,
        guards=guards,
        files=files,
        # Elsewhere, `@scope/name` is a package.
        mentions=tuple(ref for ref in mentions if has_list or re.search(r"\.|/$", ref.path)),
        named=tuple(ref for ref in named if ref.path not in left_out),
        passed_over=listed(passed_over),
    )
    _check_filled(parts, strict=strict)
    slips = [slip for part in parts for slip in part.problems.slips]
    if not has_list:
        slips = [replace(slip, level="warning") for slip in slips]
    return replace(plan, problems=listed([*slips, *(each for part in parts for each in part.problems.found)]))


def _holds_tasks(path: str, file: PlanFile) -> bool:
    """The boxes in a plan's other files are checklists for its author."""
    return path == file.path or bool(re.search(r"/tasks\.md$|(?:^|/)conductor/.*/plan\.md$", path))


def _name(file: PlanFile) -> str:
    path = PurePosixPath(file.path)
    return path.name if file.path not in file.files else path.stem.removesuffix(".antemortem")


def _is_strict(file: PlanFile, part: Part) -> bool:
    """Whether a plan is in our own format. The further it lies from our places, the plainer that has to be."""
    if file.path not in file.files or file.is_description:
        return False
    roles = {section.role for section in part.sections} | part.swallowed
    if matcher(OUR_PLACES)(file.path.lower()):
        return len(roles) >= 2
    if matcher(OTHER_TOOLS)(file.path.lower()):
        titles = [words(section.title) for section in part.sections]
        return len(roles) == 3 and "the change" in titles and any(title.startswith("traps") for title in titles)
    return len(roles) == 3


def _together(file: PlanFile, texts: dict[str, str]) -> str:
    if not file.parts:
        return texts[file.path]
    return "\n\n".join(f"===== {path.removeprefix(f'{file.path}/')} =====\n{text}" for path, text in texts.items())


def _traps(file: PlanFile, parts: Sequence[Part], passed_over: list[Problem], *, strict: bool) -> list[Written]:
    """Outside our format, only a main section counts: one further down may be about an option that was dropped."""
    found: list[Written] = []
    for part in parts:
        problems = part.problems if strict else Problems(part.path, passed_over)
        for block, role in part.unread:
            if strict or role == "traps":
                cause = f"{excerpt(block.text)} is not read for {role}: the plan has a main section of them."
                problems.warn(block.line, cause, "Move its entries there, or give it another title.")
        for section in (section for section in part.sections if section.role == "traps"):
            if strict or (section.main and is_main_part(part.path, file.path)):
                found += find_traps(section, problems)
            else:
                cause = f"{excerpt(section.title)} is no main section of the plan, so it stays prose."
                problems.warn(section.line, cause, "Move it to one, if these are risks.")
    if len(found) > limits.TRAPS:
        cause = f"The plan has more than the limit of {limits.TRAPS} traps."
        parts[0].problems.slip(found[limits.TRAPS].trap.line, cause, "Split it into several plans.")
    return found[: limits.TRAPS]


def _without_traps(part: Part, written: Sequence[Written]) -> dict[int, str]:
    """What stands in place of the traps' lines: their mitigations, which are steps."""
    instead: dict[int, str] = {}
    for each in written:
        if each.trap.path == part.path:
            instead |= dict.fromkeys(range(each.trap.line, each.last + 1), "") | {each.trap.line: each.mitigation}
    return instead


def _guards(file: PlanFile, parts: Sequence[Part], traps: Sequence[Trap]) -> tuple[GuardLine, ...]:
    guards = [guard for part in parts for guard in read_guards(part.guard_sections, traps, part.problems)]
    if file.is_description and (waivers := [guard for guard in guards if guard.waiver]):
        cause = "Accepted risks do not count in a description, which can be edited after an approval."
        parts[0].problems.warn(waivers[0].line, cause, "Comment `/antemortem waive ID REASON`, or commit a plan.")
        return tuple(guard for guard in guards if not guard.waiver)
    return tuple(guards)


def _distinct(found: Iterable[tuple[Part, Iterable[FileRef]]]) -> tuple[FileRef, ...]:
    refs: dict[tuple[str, tuple[int, int] | None], FileRef] = {}
    for part, each in found:
        for ref in each:
            if (ref.path, ref.lines) not in refs:
                refs[ref.path, ref.lines] = FileRef(ref.path, ref.line, ref.lines, ref.new, part.path)
    return tuple(refs.values())


def _check_filled(parts: Sequence[Part], *, strict: bool) -> None:
    main = parts[0]
    if any(errors_in(part.problems.found) for part in parts):
        return
    line = next((section.line for section in main.sections if section.role == "spec"), None)
    if strict and line and not main.spec():
        fix = "In this section, say what you will add, remove or alter, and why."
        main.problems.error(line, "The change is not described yet.", fix)
    elif not any(re.search(r"\w", block.text) for part in parts for block in part.blocks if block.kind != "heading"):
        main.problems.error(None, "The plan has no text.", "Describe what you intend to do, or delete the file.")
