# /// script
# dependencies = ["markdown-it-py", "playwright"]
# ///
"""Turns a Markdown file into a picture of a GitHub comment. Needs Chromium, npm and an emoji font.

uv run docs/picture.py comment.md docs/comment.png --width 390
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

PAGE = """<!doctype html><meta charset="utf-8"><style>{css}
body {{ margin: 0; padding: 8px; background: #fff; font: 14px system-ui, sans-serif; }}
main {{ border: 1px solid #d1d9e0; border-radius: 6px; overflow: hidden; }}
header {{ padding: 8px 16px; color: #59636e; background: #f6f8fa; border-bottom: 1px solid #d1d9e0; }}
.markdown-body {{ padding: 16px; font-size: 14px; }}
</style><main><header><b>github-actions</b> commented</header><div class="markdown-body">{body}</div></main>"""


def stylesheet() -> str:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, "github-markdown-css@5"], check=True)
        return Path(folder, "node_modules/github-markdown-css/github-markdown-light.css").read_text(encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("markdown", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--width", type=int, default=820, help="in CSS pixels; a phone has about 390")
    parser.add_argument("--scale", type=float, default=2, help="picture pixels for each CSS pixel")
    parser.add_argument("--unfold", action="store_true", help="open the folded sections")
    options = parser.parse_args()

    text = options.markdown.read_text(encoding="utf-8")
    body = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"]).render(text)
    if options.unfold:
        body = body.replace("<details>", "<details open>")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))
        page = browser.new_page(
            viewport={"width": options.width, "height": 100}, device_scale_factor=options.scale, offline=True
        )
        page.set_content(PAGE.format(css=stylesheet(), body=body))
        page.screenshot(path=options.picture, full_page=True)


if __name__ == "__main__":
    main()
