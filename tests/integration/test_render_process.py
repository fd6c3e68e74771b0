"""What needs a process of its own: imports, a real terminal, a real browser."""

import io
import os
import pty
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from html import escape

import pytest

from antemortem_action.render.html import html
from antemortem_action.render.progress import live_progress
from tests.support import reports

REPORTING = """
import sys
from antemortem_action.render.progress import live_progress
with live_progress(sys.stderr) as progress:
    progress("[red]plan\\x1b]0;x\\x07.md", "classify", "asking")
    progress("[red]plan\\x1b]0;x\\x07.md", "classify", "failed")
"""


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import antemortem_action.render.text", {"pydantic", "click", "rich", "jinja2"}),
        ("import antemortem_action.render.terminal", {"rich", "jinja2"}),
        ("import antemortem_action.render.markdown", {"rich", "jinja2"}),
        (REPORTING, {"pydantic", "rich"}),
    ],
    ids=["text", "terminal", "headline", "progress"],
)
def test_light_module_imports_nothing_heavy(code, absent):
    command = [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"]
    assert not absent & set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_progress_from_many_threads_is_whole_lines_and_ends_with_its_block():
    stream = io.StringIO()
    with live_progress(stream) as progress, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: progress("::a\n.md", f"task {number}", "answered"), range(200)))
    progress("late.md", "task", "failed")
    assert sorted(stream.getvalue().splitlines()) == sorted(f": :a .md: task {n}: answered" for n in range(200))


def test_progress_on_a_terminal_is_live_keeps_failures_and_restores_the_cursor():
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-c", REPORTING], stderr=theirs, env={"TERM": "xterm"}, check=True, timeout=60)
    os.write(theirs, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert re.search(rb"failed: classify \S+ \[red\]plan", shown)
    assert b"\x1b]0;" not in shown
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")


@pytest.mark.real
@pytest.mark.parametrize("width", [320, 1200])
def test_html_page_needs_no_sideways_scrolling_in_a_browser(tmp_path, width):
    browser = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("Chromium is not installed.")
    report = reports.stopped()
    report.documents += reports.saying("long/" + "w" * 300).documents
    # A headless window cannot be as narrow as a phone, and the page allows no script: a frame solves both.
    (tmp_path / "frame.html").write_text(
        f'<meta charset="utf-8"><iframe width="{width}" srcdoc="{escape(html(report))}" onload="'
        "const page = this.contentDocument.documentElement; document.title = [page.scrollWidth - page.clientWidth, "
        "page.querySelectorAll('.cited').length > 0]\"></iframe>",
        encoding="utf-8",
    )
    options = ["--headless", "--no-sandbox", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [browser, *options, f"--user-data-dir={tmp_path}", "--dump-dom", (tmp_path / "frame.html").as_uri()]
    assert b"<title>0,true</title>" in subprocess.run(command, capture_output=True, check=True, timeout=120).stdout
