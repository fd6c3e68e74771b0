"""A blocker says what it rests on: a run that fails, or the model's memory."""

from html import unescape

import pytest

from antemortem_action.render.html import html
from antemortem_action.render.markdown import comment
from antemortem_action.render.terminal import terminal
from antemortem_action.risks.model import RecordedRun
from tests.support.reports import LINKS, reviewed

TEST = 'def test_log(caplog):\n    rotate("a  b")\n\n    assert "<id>" not in caplog.text'
OUTPUT = "\n".join(["the start", *["."] * 30, "E   assert '<id>' not in 'rotated to <id>'", "1 failed"])
RUN = RecordedRun(command="cd shop &&\n  pytest -q probe.py", files={"probe.py": TEST}, exit_code=1, output=OUTPUT)

formats = pytest.mark.parametrize(
    "draw",
    [
        lambda report: comment(report, LINKS),
        lambda report: terminal(report, color=False, width=100),
        lambda report: unescape(html(report)),
    ],
    ids=["comment", "terminal", "html"],
)


def blocked(**fields):
    report = reviewed()
    for risk in (*report.risks, *report.documents[0].risks):
        if risk.origin == "review":
            vars(risk).update(fields)
    return report


@formats
def test_a_run_is_shown_ready_to_copy(draw):
    text = draw(blocked(run=RUN))
    assert all(part in text for part in ("Shown by running", RUN.command, TEST, OUTPUT[-51:]))
    assert "the start" not in text and "memory of" not in text


@formats
def test_a_risk_from_memory_names_the_library(draw):
    text = draw(blocked(recalled="structlog"))
    assert "memory of structlog" in text and "Shown by running" not in text


def test_a_test_that_is_too_long_for_a_comment_does_not_take_its_blocker_along():
    text = comment(blocked(run=RUN.model_copy(update={"files": {"probe.py": "<!-- long -->\n" * 5000}})), LINKS)
    assert all(part in text for part in ("take over a session", RUN.command, "too long for here", "1 failed"))
    assert "long --" not in text
