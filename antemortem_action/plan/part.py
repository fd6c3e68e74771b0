"""One file of a plan: its frontmatter, its visible text, its sections and its tasks."""

import re
from collections.abc import Iterable, Iterator, Sequence

from antemortem_action.plan.frontmatter import read_frontmatter, without_settings
from antemortem_action.plan.guard_lines import check_guard_slips, take_guards
from antemortem_action.plan.inline import is_unfilled, one_line, split_label
from antemortem_action.plan.markdown import LIST_ITEMS, Block, TooManyBlocks, dedent, read_blocks, without_comments
from antemortem_action.plan.model import GuardLine, PlanTask
from antemortem_action.plan.problems import Problems, check_conflicts
from antemortem_action.plan.sections import check_unclosed, read_sections

_BOX = re.compile(r"\[([ xX~-])\]")
_MARKERS = re.compile(r"(?:[\s>]*+(?:[-*+•◦▪–—]|\d{1,9}[.)]|#{1,6}|\[[ xX~-]\]\*?)(?=\s|$))*+[\s>]*+")
_RULE = re.compile(r"[-=_*|:\s]*+|\s*(?:```|~~~).*")
_STATUS = re.compile(r"[*_]{0,2}status[*_]{0,2}:[*_]{0,2} *[^\d\s`].{0,60}", re.IGNORECASE)
# Tools note a commit's id beside a ticked task, and beside a finished phase.
_COMMIT = re.compile(
    r" [-–—(\[`]{0,2} ?(?:(?:commit|checkpoint):? `?)?(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}[`)\]]{0,2} {0,9}$",
    re.MULTILINE,
)
_EMPHASIS = re.compile(r"\*(?<![\w*`/]\*)(\w[^*`\n]{0,200}(?<=\S))\*(?![\w*])")
_TICKS = re.compile(r"\[[ xX]\]|[✅✓✔☑☐⬜\ufe0f\u200b\ufeff]")
# Chinese and Japanese put no space between words, so each character counts as one.
_UNSPACED = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"


class Part:
    """`lines` keep their numbers. Frontmatter and comments are blanked there, and guard sections are `hidden`."""

    def __init__(self, text: str, problems: Problems) -> None:
        self.path, self.problems = problems.path, problems
        source = text.split("\n")
        self.fields, skipped = read_frontmatter(source, problems)
        lines = [""] * skipped + dedent(source[skipped:])
        try:
            written = read_blocks(lines)
            self.lines = without_comments(lines, written)
            blocks = written if self.lines == lines else read_blocks(self.lines)
        except TooManyBlocks:
            cause = f"The plan has more than the limit of about {LIST_ITEMS:,} list items and paragraphs."
            problems.error(None, cause, "Split it, or put long listings in a code block.")
            self.lines, written, blocks = [], [], []
        check_conflicts(source, _code_lines(written), problems)
        check_guard_slips(written, problems)
        self.swallowed = check_unclosed(lines, [block for block in written if not block.fence], problems)
        self.swallowed |= check_unclosed(lines, [block for block in blocks if block.fence], problems)
        self.guard_sections, self.blocks, self.hidden = take_guards(blocks)
        self.sections, self.unread = read_sections(self.blocks)
        self._code = _code_lines(self.blocks)
        self._frontmatter = source[:skipped] if self.lines else []

    def show_prose(self, guards: Sequence[GuardLine]) -> None:
        """Shows what may describe the change though it stands in the frontmatter, or among these guards with no id.

        `## Guards` can also be about route guards.
        """
        self.lines[: len(self._frontmatter)] = without_settings(self._frontmatter)
        own = [guard for guard in guards if guard.path == self.path]
        for section in self.guard_sections:
            lines = section.unnamed(own)
            self.hidden -= lines
            self.blocks += [block for block in section.blocks if block.line in lines]

    @property
    def shown(self) -> list[int]:
        return [number for number in range(1, len(self.lines) + 1) if number not in self.hidden]

    @property
    def in_place(self) -> str:
        return "\n".join("" if number in self.hidden else line for number, line in enumerate(self.lines, 1))

    def join(self, numbers: Iterable[int], instead: dict[int, str] | None = None) -> str:
        """Those lines or what stands `instead` of them, without the runs of blank ones that gaps leave behind."""
        kept: list[str] = []
        for number in numbers:
            line = instead[number] if instead and number in instead else self.lines[number - 1]
            if number in self._code or line.strip() or (kept and kept[-1]):
                kept.append(line if number in self._code else line.rstrip())
        return "\n".join(kept).rstrip()

    def spec(self) -> str:
        """The sections that describe the change, if they say anything."""
        blocks = [
            block for each in self.sections if each.role == "spec" for block in each.blocks if block.kind != "rule"
        ]
        if not any(map(says_something, blocks)):
            return ""
        numbers = {number for block in blocks for number in block.lines}
        numbers |= {each.last + 1 for each in blocks if not "".join(self.lines[each.last : each.last + 1]).strip()}
        return self.join(sorted(number for number in numbers if number <= len(self.lines)))

    def words(self) -> list[str]:
        """The words that are shown, whatever their layout and however far the work has come."""
        text = "\n".join(self._wording())
        return (text if text.isascii() else re.sub(_UNSPACED, r" \g<0> ", text)).split()

    def _wording(self) -> Iterator[str]:
        tables = {number for block in self.blocks if block.kind == "table" for number in block.lines}
        prose: list[str] = []
        for number in self.shown:
            line = self.lines[number - 1]
            if _RULE.fullmatch(line):
                continue
            if number in self._code:
                yield _plain(prose)
                yield line
                prose = []
            elif not _STATUS.fullmatch(line := _MARKERS.sub("", _without_commit(line), count=1).rstrip()):
                prose.append(line.replace("|", " ") if number in tables else line)
        yield _plain(prose)

    def tasks(self) -> Iterator[PlanTask]:
        """The boxes of lists, and the `todos` of Cursor's frontmatter."""
        under = ""
        for block in self.blocks:
            if block.kind == "heading":
                under = one_line(_plain([_without_commit(block.text)]))
            elif block.kind == "item" and (box := _BOX.match(block.text)):
                text = one_line(_plain([_without_commit(block.text)[box.end() :]]))
                yield PlanTask(text, box[1] in "xX", self.path, block.line, under)
        todos = self.fields["todos"].data if "todos" in self.fields else None
        for todo in todos if isinstance(todos, list) else ():
            said = {key: str(each.data) for key, each in todo.data.items()} if isinstance(todo.data, dict) else {}
            if "status" in said and said["status"] != "cancelled":
                yield PlanTask(one_line(said.get("content", "")), said["status"] == "completed", self.path, todo.line)


def says_something(block: Block) -> bool:
    return block.kind not in ("heading", "rule") and not is_unfilled(split_label(block.text)[1])


def _without_commit(line: str) -> str:
    return _COMMIT.sub("", line) if re.search(r"\[[xX]\] |\[checkpoint", line) else line


def _plain(lines: Sequence[str]) -> str:
    text = _TICKS.sub("", " ".join(lines))
    return _EMPHASIS.sub(r"_\1_", text) if "*" in text else text


def _code_lines(blocks: Sequence[Block]) -> set[int]:
    return {number for block in blocks if block.kind == "code" for number in block.lines}
