"""The `agent` provider: requests go to files, and a coding agent or a person writes the answers beside them."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from antemortem_action import limits
from antemortem_action.digest import digest
from antemortem_action.errors import AnswerAwaited, ContentError
from antemortem_action.local.files import ignored_folder, write_atomic
from antemortem_action.ports import Call, Model, Request

AWAITED = "Answers are awaited."

_REQUEST = """\
# Request {name}

1. Read `{context}` in this folder. It holds your instructions, the source and the plan. Other requests share it.
2. Do the task below from that context alone.
3. Write the JSON object, and nothing else, to `{answer}` in this folder.

Its schema:
{schema}

{task}
"""


@dataclass(frozen=True)
class Pending:
    request: Path
    answer: Path
    context: Path

    def as_data(self) -> dict[str, str]:
        return {name: str(path.absolute()) for name, path in vars(self).items()}


class AgentModel(Model):
    """Answers that were read move to `answered/`, so that the folder itself shows what is still to do.

    They stay there until nothing is pending: one that the store refuses, such as a failed repair, must not be asked
    for again at every step of the same analysis.
    """

    provider = "agent"

    def __init__(self, folder: Path, name: str | None = None) -> None:
        self.name = name or "agent"
        self._folder = folder
        self._answered = folder / "answered"
        self._pending: list[Pending] = []

    def ask(self, request: Request, call: Call) -> str:
        stem = f"{request.name}-{request.key[:8]}"
        question, answer = self._folder / f"{stem}.request.md", self._folder / f"{stem}.answer.json"
        if answer.is_file() and answer.stat().st_size:
            text = _read(answer)
            write_atomic(self._answered / answer.name, text)
            answer.unlink()
            question.unlink(missing_ok=True)
            return text
        if (self._answered / answer.name).is_file():
            return _read(self._answered / answer.name)
        shared = "\n".join([request.system, "# Files and plan\n" if request.prefix else "", *request.prefix])
        context = ignored_folder(self._folder) / f"context-{digest(shared)[:8]}.md"
        write_atomic(context, _encodable(shared))
        write_atomic(
            question,
            _REQUEST.format(
                name=request.name,
                context=context.name,
                answer=answer.name,
                schema=json.dumps(request.schema, separators=(",", ":")),
                task=_encodable(request.task),
            ),
        )
        self._pending.append(Pending(question, answer, context))
        raise AnswerAwaited(AWAITED, "Answer the request files, and run the same command again.")

    def settle(self) -> list[Pending]:
        """The requests that this run left unanswered. If there are none, its files are cleared away."""
        if not self._pending:
            shutil.rmtree(self._answered, ignore_errors=True)
            if not any(self._folder.glob("*.request.md")):
                for context in self._folder.glob("context-*.md"):
                    context.unlink(missing_ok=True)
        return sorted(self._pending, key=lambda pending: (pending.context, pending.request))


def _encodable(text: str) -> str:
    """A file's name may hold bytes that are no UTF-8."""
    return text.encode(errors="replace").decode()


def _read(path: Path) -> str:
    if path.stat().st_size > limits.DOCUMENT_BYTES:
        raise ContentError(f"{path} is over the limit of 1 MB an answer.", "Shorten it.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except (UnicodeDecodeError, OSError) as error:
        raise ContentError(f"{path} cannot be read as UTF-8 text.", "Save it as UTF-8.") from error
