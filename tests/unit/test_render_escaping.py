"""Text stays text. Markdown goes through two parsers, GitHub's own among them, and the result is inspected."""

import re
import unicodedata
from datetime import datetime
from html.parser import HTMLParser
from unittest.mock import patch

import cmarkgfm
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from antemortem_action.render.annotations import annotations
from antemortem_action.render.escape import block, escape
from antemortem_action.render.html import html
from antemortem_action.render.markdown import comment
from antemortem_action.render.templating import markdown_template
from antemortem_action.render.terminal import terminal
from antemortem_action.render.text import one_line, printable
from antemortem_action.render.transcript import transcript
from tests.support.reports import LINKS, saying

PIECES = [
    *"`\\|*_~[]()<>!#@&:;$=+-.\"'/ \n\r\t\x00\x1b\x9b\u202e\u2066\u2028\u200b\u200d\xa0é会a1",
    *["``", "```", "~~~", "\n```\n", "\n\n", "    ", "---", "| a | b |\n|---|---|", "1. ", "- [ ] ", "> ", "[^1]"],
    *["@octocat", "@org/team", "#12", "GH-12", "a/b#3", "deadbeef1", "me@x.example", "&#64;a", "&commat;a", ":ship:"],
    *["https://x.example/a", "www.x.example", "//x.example", "<https://x.example>", "[a](b)", "![a](b)", "]: x"],
    *["<!--", "-->", "<!-- antemortem -->", "</details>", "<img src=x>", "</pre>", "</sub>", "<script>", "{{ 7 }}"],
    *["::error::x", "\n::set-output ", "##[error]", "\x1b]8;;x\x07"],
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=1, max_size=10).map("".join)
# What GitHub turns into a mention, a reference or an emoji wherever it stands outside code.
ACTIVE = re.compile(r"@\w|#\d|gh-\d|://|www\.\w|\bdeadbeef1\b|:ship:", re.IGNORECASE | re.ASCII)
BIDI = set("\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")

gfm_like = MarkdownIt("gfm-like", {"linkify": False})  # Bare addresses are left to cmark-gfm, which GitHub runs.
parsers = pytest.mark.parametrize(
    "parse",
    [gfm_like.render, lambda text: cmarkgfm.github_flavored_markdown_to_html(text, cmarkgfm.Options.CMARK_OPT_UNSAFE)],
    ids=["markdown-it", "cmark-gfm"],
)


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.links, self.text, self.prose, self.in_code = [], [], "", [], 0
        self.feed(markup)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]
        self.in_code += tag == "code"

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")
        self.in_code -= tag == "code"

    def handle_data(self, data):
        self.text += data
        self.prose += [] if self.in_code else [data]

    def handle_comment(self, data):
        self.tags.append("!--")

    @property
    def shape(self):
        return [tag for tag in self.tags if tag.strip("/") not in ("code", "a")]


def assert_no_controls(text, allowed="\n\t"):
    assert not [char for char in text if char in BIDI or (unicodedata.category(char) == "Cc" and char not in allowed)]


def assert_no_commands(text):
    assert "##[" not in text
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())


def assert_inert(markdown, harmless, parse):
    page = Page(parse(markdown))
    assert page.shape == Page(parse(harmless)).shape
    assert all(link.startswith("https://github.example/acme/shop/") for link in page.links)
    assert not [text for text in page.prose if ACTIVE.search(text)]
    assert "<!--" not in markdown
    assert_no_controls(markdown)


@parsers
@settings(max_examples=400)
@given(texts.filter(one_line))
def test_escaped_text_is_one_paragraph_that_reads_the_same(parse, text):
    assert_inert(escape(text), "x", parse)
    shown = Page(parse(escape(text))).text
    assert re.sub("[` \n\u200b…]", "", shown) == re.sub("[` …]", "", one_line(text))


@parsers
@settings(max_examples=60)
@given(texts.filter(one_line))
@example("`" * 300)
@example("a`|`\\")
@example("a\n````\n</details>")
def test_no_text_changes_the_structure_of_a_comment(parse, text):
    with patch("antemortem_action.render.markdown._MOST_WORDS", 10_000):  # The number of words decides what is folded.
        assert_inert(comment(saying(text), LINKS), comment(saying("x"), LINKS), parse)


@parsers
@settings(max_examples=60)
@given(texts.filter(one_line))
@example("`a\\|b` \\| `c\\\\|d`")
def test_no_text_changes_the_structure_of_a_transcript(parse, text):
    written, harmless = (transcript(saying(each).documents[0], now=datetime(2027, 1, 2)) for each in (text, "x"))
    assert_inert(written, harmless, parse)
    last_cells = re.findall(r"<td>([^<]*)</td>\n</tr>", parse(written))
    assert last_cells[0] == "no answer"
    assert last_cells[1] in ("MITIGATED", "UNMITIGATED")


@parsers
@given(st.lists(texts.map(one_line).filter(bool), min_size=1, max_size=3))
@example(["- t1: strip `<!--` and ``` from @user | #1"])
def test_paste_lines_are_copied_as_they_were(parse, lines):
    page = Page(parse(block(lines)))
    assert page.shape == ["pre", "/pre"]
    assert page.text.strip("\n").split("\n") == lines


@parsers
def test_code_span_in_model_text_reads_as_code(parse):
    assert "<code>a[0] | b_*</code> and <code>x`y</code>" in parse(escape("Use `a[0] | b_*` and ``x`y``."))


def test_template_without_a_filter_escapes():
    template = markdown_template("comment.md.j2").environment.from_string("{{ text }}")
    assert template.render(text="<b>[a](b)") == r"&lt;b&gt;\[a\](b)"


@settings(max_examples=40)
@given(texts.filter(one_line))
def test_no_text_changes_the_structure_of_the_html_page(text):
    written = html(saying(text))
    page, harmless = Page(written), Page(html(saying("x")))
    lines_of_code = ("div", "/div", "span", "/span")
    assert [tag for tag in page.shape if tag not in lines_of_code] == [
        tag for tag in harmless.shape if tag not in lines_of_code
    ]
    assert all(link.startswith("#") for link in page.links)
    assert_no_controls(written)


@given(texts)
@example("\u200d::error::x #\u200d#[error] ###[[ :::: \n\u3000::x")
def test_printable_text_has_no_control_or_command(text):
    assert_no_controls(printable(text), allowed="\n")
    assert_no_commands(printable(text).replace("\u200d", ""))


def test_printable_leaves_ordinary_text_alone():
    text = "std::vector a[0] ## title\nمی\u200cخواهم 👩\u200d💻"
    assert printable(text) == text


@settings(max_examples=40)
@given(texts, st.integers(30, 60))
def test_no_text_reaches_the_terminal_or_an_annotation_raw(text, width):
    printed = terminal(saying(text), color=False, width=width)
    assert_no_commands(printed)
    assert_no_controls(printed + "".join(each.title + each.message for each in annotations(saying(text))), "\n")


def test_file_name_that_is_not_utf8_can_be_written():
    report = saying("x")
    report.documents[0].path = "plan-\udce9.md"
    for text in (comment(report, LINKS), html(report), terminal(report, color=False, width=80)):
        assert "plan-\ufffd.md".encode() in text.encode()
