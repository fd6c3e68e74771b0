"""Exactly what a user sees. After an intended change, run with UPDATE_SNAPSHOTS=1 and read the diff."""

import os
from datetime import datetime
from pathlib import Path

import pytest

from antemortem_action.render.markdown import comment
from antemortem_action.render.terminal import terminal
from antemortem_action.render.transcript import transcript
from tests.support import reports

SNAPSHOTS = Path(__file__).parents[1] / "snapshots"


def assert_snapshot(name, text):
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (SNAPSHOTS / name).write_text(text, encoding="utf-8")
    assert text == (SNAPSHOTS / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", reports.TYPICAL)
def test_comment_on_a_typical_report(name):
    assert_snapshot(f"comment-{name}.md", comment(reports.TYPICAL[name](), reports.LINKS))


@pytest.mark.parametrize("name", ["needs_guards", "reviewed", "ticked", "stopped", "not_evaluated"])
def test_terminal_on_a_typical_report(name):
    assert_snapshot(f"terminal-{name}.txt", terminal(reports.TYPICAL[name](), color=False, width=100) + "\n")


def test_transcript_of_a_typical_premortem():
    assert_snapshot("transcript.md", transcript(reports.document(), now=datetime(2027, 1, 2, 9, 30)))
