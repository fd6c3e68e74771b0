"""`antemortem hook claude`: the gate between Claude Code's plan and the user's approval of it.

Claude Code takes exit code 2 for a denial, and would send the plan back for ever. So this always exits 0.
"""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import click

from antemortem_action import limits
from antemortem_action.cli.drafts import how_to_save
from antemortem_action.cli.hook import feedback
from antemortem_action.cli.hook.conversation import Conversation
from antemortem_action.cli.options import AskFlags, ask_flags, repo_flag
from antemortem_action.cli.project import Project, preferences
from antemortem_action.cli.reply import as_failure
from antemortem_action.errors import ContentError, SetupError
from antemortem_action.local.claude_cli import ClaudeCli
from antemortem_action.local.git import top_level
from antemortem_action.plan.places import PlanFile
from antemortem_action.timeouts import interrupted_after

TOOL = "ExitPlanMode"
SUBMITTED, APPROVED = "PreToolUse", "PostToolUse"
DEFAULTS = {"timeout": limits.HOOK_TIMEOUT}

# One name for every plan of a conversation makes each a revision of the one before.
_PLAN_NAME = "claude-code-plan.md"


class Event(NamedTuple):
    """What Claude Code tells the hook."""

    name: str
    tool: str
    session: str
    folder: Path
    plan: str


class _HookCommand(click.Command):
    """Tells the user of a wrong flag as it does of any other failure."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            _say(_not_checked(SetupError(error.format_message(), "Run `antemortem hook install claude` again.")))
            ctx.exit()


@click.command("claude", cls=_HookCommand, context_settings={"default_map": DEFAULTS})
@repo_flag
@ask_flags
def command(repo: Path | None, **flags: Unpack[AskFlags]) -> None:
    """The hook, which Claude Code runs: read its event, send a blocked plan back, and have an approved one saved."""
    try:
        # A hook that Claude Code has to end lets the plan through without a word.
        with interrupted_after(flags["timeout"]):
            output = _respond(_read_event(), repo, flags)
    except Exception as error:
        output = _not_checked(error)
    _say(output)


def with_provider(flags: AskFlags) -> AskFlags:
    """The flags with a provider. Unless the user named one, it is Claude Code: only that knows which login counts."""
    if flags["provider"] == "agent":
        raise SetupError("The agent provider cannot answer in plan mode.", "Use `--provider claude-cli`.")
    if flags["provider"] or flags["base_url"] or preferences().provider not in (None, "agent"):
        return flags
    chosen = flags.copy()
    chosen["provider"] = ClaudeCli.provider
    return chosen


def _respond(event: Event, repo: Path | None, flags: AskFlags) -> Mapping[str, Any]:
    if event.tool != TOOL:
        return {}
    conversation = Conversation(event.session, flags["store"])
    if event.name == APPROVED:
        conversation.forget()
    elif not event.plan.strip():
        raise ContentError("Claude Code passed no plan.", "Have it write the plan before it leaves plan mode.")
    project = Project(repo or top_level(event.folder) or Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.folder))
    if project.holds_home and not repo:
        raise SetupError(f"{project.tree.root} is no project.", "Start Claude Code in one, or give the hook --repo.")
    if event.name == APPROVED:
        saving = f"antemortem: {how_to_save(project, event.plan)}"
        return {"hookSpecificOutput": {"hookEventName": APPROVED, "additionalContext": saving}}
    from antemortem_action.cli.gate import run_gate

    plan = PlanFile(_PLAN_NAME, event.plan.encode(errors="replace"))
    report, _ = run_gate(
        project, with_provider(flags), [plan], progress=lambda *_: None, conversation=conversation.folder
    )
    if report.passed:
        conversation.denials = 0
    if not feedback.fixable_blockers(report):
        return {"systemMessage": feedback.not_sent_back(report)}
    if conversation.denials >= limits.HOOK_DENIALS:
        return {"systemMessage": feedback.still_blocked(report)}
    conversation.denials += 1
    denial = {"permissionDecision": "deny", "permissionDecisionReason": feedback.denial(report)}
    return {
        "systemMessage": feedback.sent_back(report, conversation.denials),
        "hookSpecificOutput": {"hookEventName": SUBMITTED, **denial},
    }


def _read_event() -> Event:
    wrong = SetupError("Stdin holds no event of Claude Code.", "Set the hook up with `antemortem hook install claude`.")
    if sys.stdin.isatty():
        raise wrong
    try:
        given = json.loads(sys.stdin.buffer.read())
        names = [str(given[name]) for name in ("hook_event_name", "tool_name", "session_id")]
        plan = str(given.get("tool_response", given["tool_input"]).get("plan") or "")
        event = Event(names[0], names[1], names[2], Path(given["cwd"]), plan)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise wrong from error
    if not event.folder.is_dir():
        raise SetupError(f"Claude Code's folder, {event.folder}, does not exist.", "Start it in the repository.")
    return event


def _not_checked(error: Exception) -> Mapping[str, Any]:
    return {"systemMessage": feedback.not_checked([str(as_failure(error))])}


def _say(output: Mapping[str, Any]) -> None:
    if output:
        click.echo(json.dumps(output))
