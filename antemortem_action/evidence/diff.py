"""What a change does to the code, made from its two revisions under the rules on what may be sent."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from antemortem_action import limits
from antemortem_action.digest import digest
from antemortem_action.errors import ContentError
from antemortem_action.evidence import markup
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.file_diff import ADDED, DELETED, FileDiff, Line, View, site_marks
from antemortem_action.evidence.kinds import SOURCE, has_binary_name, is_lock, role
from antemortem_action.evidence.lookups import Lookup
from antemortem_action.evidence.reader import Reader, Withheld
from antemortem_action.evidence.related import related
from antemortem_action.evidence.source import SourceFile
from antemortem_action.ports import Change, Entry

# The most generous view is taken with which the text stays within _ROOMY bytes.
_VIEWS = (View(whole=12_000, context=30), View(whole=3_000, context=12), View(whole=0, context=6))
_ROOMY = 90_000
_FIX = (
    "Split the change. Or, on the base branch, mark generated files `linguist-generated` in .gitattributes, "
    "or put them under `exclude` in .antemortem.toml."
)


@dataclass(frozen=True)
class _Side:
    """A changed file in one revision."""

    reader: Reader
    path: str
    entry: Entry

    @property
    def size(self) -> int:
        return 0 if self.entry.link else self.entry.size

    @property
    def refusal(self) -> str:
        """Why it is left out. Being too large or unreadable is no reason: that would pass it unread."""
        if why := self.reader.withheld(self.path) or self.reader.machine_made(self.path):
            return why
        if self.entry.link or self.entry.kind == "file":
            return ""
        if self.entry.kind in ("submodule", "encrypted"):
            return self.reader.refusal(self.path)
        raise ContentError(
            f"The changed file {markup.quoted(self.path)} cannot be opened.", "Make it readable, with a name in UTF-8."
        )

    @property
    def is_text(self) -> bool:
        """One that is too large to open counts as text."""
        return not 0 < self.size <= limits.FILE_BYTES or self.reader.is_text(self.path)

    @property
    def kind(self) -> str:
        if self.entry.link:
            return "a symlink"
        return "executable" if self.entry.executable else "a plain file"

    def content(self) -> SourceFile | Withheld:
        """A symlink's content is its target, as in git."""
        if self.entry.link:
            return SourceFile.of(self.path, self.entry.link.encode(errors="replace"))
        return self.reader.file(self.path)


_Sides = tuple[_Side | None, _Side | None]


class Diff:
    """`paths` are the changed files that are shown, source first. `left_out` says of each other one why it is not.

    It is true if any change is shown. Its readers learn of the change, so lookups withhold what it does.
    Past the limits, making one raises a `ContentError`.
    """

    def __init__(self, before: Reader, after: Reader, changes: Sequence[Change]) -> None:
        self.left_out: dict[str, str] = {}
        self.files: dict[str, FileDiff] = {}
        self._after = after
        before.learn(changes)
        after.learn(changes)
        pairs = self._readable(before, after, changes)
        _refuse_by_size(pairs)
        for reader, at in ((before, 0), (after, 1)):
            list(reader.files(side.path for pair in pairs.values() if (side := pair[at]) and not side.entry.link))
        sizes: dict[str, int] = {}
        total = 0
        for path, pair in pairs.items():
            if file := self._compared(path, *pair):
                self.files[path] = file
                sizes[path] = sum(markup.size(line.text) + 1 for line in file.changed)
                if (total := total + sizes[path]) > limits.DIFF_BYTES:
                    raise _too_large(sizes, limits.DIFF_BYTES, "changed lines")
        self.paths = list(self.files)
        self._by_old_path = {file.old_path: file for file in self.files.values() if file.old}

    def __bool__(self) -> bool:
        return bool(self.files)

    @cached_property
    def digest(self) -> str:
        """Of all that a review is shown, in order. Line numbers are no part of it."""
        shown = [(file.path, file.change, file.shown_lines(_for(file, self._view))) for file in self.files.values()]
        return digest(shown, sorted(self.left_out))

    def parts(self, room: int) -> list[str]:
        """The text for prompts, in parts of at most `room` bytes. Only a file that fits no part is split."""
        parts: list[list[str]] = []
        used = 0
        for block in self._blocks(self._view, room):
            if (size := markup.size(block)) > room:
                raise ContentError(
                    f"The model's window leaves {max(room, 0):,} bytes for the diff, which is too little for a line.",
                    "Shorten the plan, or choose a model with a larger window.",
                )
            if not parts or used + size > room:
                parts.append([])
                used = 0
            parts[-1].append(block)
            used += size
        return ["".join(part) for part in parts]

    def touches(self, citation: Citation) -> bool:
        """Whether it cites a line that the change adds or alters, or in the base one that it deletes or alters."""
        return any(self._cited(citation))

    def marks(self, citation: Citation | None = None) -> set[str]:
        """The mark of each changed line, or of each that this citation holds."""
        if citation is None:
            return {mark for file in self.files.values() for mark in file.marks.values()}
        return {file.marks[line] for file, line in self._cited(citation)}

    @cached_property
    def sites(self) -> set[str]:
        return {mark for file in self.files.values() for mark in site_marks(file.old_path, file.sites)}

    def has_undone(self, sites: Iterable[str], citation: Citation) -> bool:
        """Whether an earlier diff with these `sites` had a change at the cited lines, which this one lacks."""
        path = self.files[citation.path].old_path if citation.path in self.files else citation.path
        return not (site_marks(path, citation.snippet.split("\n")) - self.sites).isdisjoint(sites)

    def has_elsewhere(self, citation: Citation) -> bool:
        """Whether the cited file is gone, and one of the changed files has its quoted lines."""
        texts = ("\n".join(filter(None, file.new.lines)) for file in self.files.values() if file.new)
        lines = "\n".join(filter(None, citation.snippet.split("\n")))
        return self._after.entry(citation.path).kind == "missing" and any(lines in text for text in texts)

    def has_no_code(self, cited: Iterable[Citation]) -> bool:
        """Whether it changes nothing but lock files and binaries, none of which holds the cited lines."""
        only_data = all(is_lock(path) or has_binary_name(path) for path in self.left_out)
        return not self and only_data and not any(map(self.hides, cited))

    def hides(self, citation: Citation) -> bool:
        """Whether a file that is left out has the quoted words. Nothing of it is sent."""
        entries = map(self._after.entry, self.left_out)
        paths = [each.real for each in entries if each.kind == "file" and each.size <= limits.FILE_BYTES]
        words = b"".join(citation.quote.encode().split())
        return any(words in b"".join(data.split()) for data in self._after.snapshot.read(paths).values())

    @cached_property
    def related(self) -> list[Lookup]:
        """Searches of the head, for the callers of what is altered and the definitions of what is newly called."""
        return [Lookup(search=text) for text in related(list(self.files.values()), self._after)]

    def _cited(self, citation: Citation) -> Iterator[tuple[FileDiff, Line]]:
        """The changed lines in a citation. A blank one proves nothing."""
        in_base = citation.revision == "base"
        file = (self._by_old_path if in_base else self.files).get(citation.path)
        if file and citation.revision != "plan":
            for line in file.changed:
                on_its_side = line.marker == (DELETED if in_base else ADDED)
                if on_its_side and citation.start <= line.number <= citation.end and line.text.strip():
                    yield file, line

    def _blocks(self, view: View, room: int) -> Iterator[str]:
        return (block for file in self.files.values() for block in file.blocks(_for(file, view), room))

    @cached_property
    def _view(self) -> View:
        fitting = (view for view in _VIEWS[:-1] if sum(map(markup.size, self._blocks(view, sys.maxsize))) <= _ROOMY)
        return next(fitting, _VIEWS[-1])

    def _readable(self, before: Reader, after: Reader, changes: Sequence[Change]) -> dict[str, _Sides]:
        hidden = before.hidden | after.hidden
        pairs: dict[str, _Sides] = {}
        for path, (old_path, new_path) in sorted(
            _ends(changes, hidden).items(), key=lambda item: (role(item[0]), item[0])
        ):
            old, new = _side(before, old_path), _side(after, new_path)
            if why := (last := new or old) and last.refusal:
                self.left_out[path] = why
                if old and old.path != path and not old.refusal:
                    # Code that moves out of sight is gone from where it was.
                    pairs.setdefault(old.path, (old, None))
            elif last:
                # Code that comes into sight is all new.
                unseen = old and (old.refusal or (old.path != path and has_binary_name(old.path)))
                pairs[path] = (None if unseen else old, new)
            if len(pairs) > limits.DIFF_FILES:
                raise ContentError(f"The change is over the limit of {limits.DIFF_FILES:,} files a review.", _FIX)
        return pairs

    def _compared(self, path: str, old: _Side | None, new: _Side | None) -> FileDiff | None:
        was, now = (side.content() if side else None for side in (old, new))
        if isinstance(now, Withheld) or (isinstance(was, Withheld) and not now):
            self.left_out[path] = str(now or was)
            return None
        return FileDiff(
            path, old.path if old else path, _described(old, new), None if isinstance(was, Withheld) else was, now
        )


def _for(file: FileDiff, view: View) -> View:
    """Tests and prose have all their changes shown, with the least around them."""
    return view if role(file.path) == SOURCE else _VIEWS[-1]


def _ends(changes: Sequence[Change], hidden: frozenset[str]) -> dict[str, tuple[str, str]]:
    """By the path that is shown: the path in the base and in the head. A hidden one counts as absent."""
    ends: dict[str, tuple[str, str]] = {}
    for change in changes:
        old, new = change.previous_path or change.path, change.path
        old, new = ("" if path in hidden else path for path in (old, new))
        if change.status == "removed":
            ends.setdefault(old, (old, ""))
        else:
            ends[new or old] = (old, new)
    ends.pop("", None)
    return ends


def _side(reader: Reader, path: str) -> _Side | None:
    entry = reader.entry(path) if path else Entry("missing")
    return _Side(reader, path, entry) if entry.link or entry.kind not in ("missing", "folder") else None


def _described(old: _Side | None, new: _Side | None) -> str:
    if old is None or new is None:
        side = new or old
        assert side
        verb = "added" if new else "deleted"
        return verb if side.kind == "a plain file" else f"{verb}, {side.kind}"
    verb = "modified" if old.path == new.path else f"renamed from {old.path}"
    return verb if old.kind == new.kind else f"{verb}, was {old.kind} and is {new.kind}"


def _refuse_by_size(pairs: Mapping[str, _Sides]) -> None:
    """Binaries do not count. Only opening a file tells whether it is one, so the largest are, as far as need be."""
    largest = {path: max(filter(None, pair), key=lambda side: side.size) for path, pair in pairs.items()}
    total = sum(side.size for side in largest.values())
    texts: dict[str, int] = {}
    for path, side in sorted(largest.items(), key=lambda item: -item[1].size):
        if total <= limits.DIFF_FILE_BYTES:
            return
        if side.is_text:
            texts[path] = side.size
        else:
            total -= side.size
        if sum(texts.values()) > limits.DIFF_FILE_BYTES:
            raise _too_large(texts, limits.DIFF_FILE_BYTES, "changed files")


def _too_large(sizes: Mapping[str, int], limit: int, what: str) -> ContentError:
    largest = max(sizes, key=sizes.__getitem__)
    return ContentError(
        f"The change is over the limit of {limit / 1e6:g} MB of {what} a review; its largest part is `{largest}`.", _FIX
    )
