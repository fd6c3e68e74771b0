"""`@path/to/file` references in a plan's prose."""

import re
from collections.abc import Iterator, Sequence

from antemortem_action.plan.blocks import Block
from antemortem_action.plan.file_refs import to_ref
from antemortem_action.plan.inline import mask_code
from antemortem_action.plan.model import FileRef

_MENTION = re.compile(r"(?<![^\s(\[{<])@((?:[^\s`@()\[\]{}<>|,;\"]|\[[\w.]{1,60}\]|\(\w{1,60}\)(?=/)){1,1000}+)(?!@)")
_EXTENSION = re.compile(r"\.[^\W\d]\w*$")


def read_mentions(blocks: Sequence[Block]) -> tuple[FileRef, ...]:
    refs: dict[tuple[str, tuple[int, int] | None], FileRef] = {}
    for block in blocks:
        if block.kind != "code" and "@" in block.text:
            for ref in _in(block):
                refs.setdefault((ref.path, ref.lines), ref)
    return tuple(refs.values())


def _in(block: Block) -> Iterator[FileRef]:
    for line, text in block.numbered() if block.kind == "table" else [(block.line, block.text)]:
        position = 0
        for mention in _MENTION.finditer(mask_code(text)):
            line += text.count("\n", position, mention.start())
            position = mention.start()
            ref = to_ref(mention[1].rstrip(".:!?'’”…*_").removesuffix("'s").removesuffix("’s"), line)
            if "/" in mention[1].replace("\\", "/") or _EXTENSION.search(ref.path):
                in_order = not ref.lines or 1 <= ref.lines[0] <= ref.lines[1]
                yield ref if in_order else FileRef(ref.path, line)
