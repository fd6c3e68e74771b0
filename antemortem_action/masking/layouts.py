"""Finds the value that stands beside a secret's name, in the layouts of common languages and file formats."""

import re
from collections.abc import Iterator
from functools import cache
from string import ascii_letters, digits

from antemortem_action.masking.shapes import Span
from antemortem_action.masking.syntax import Syntax
from antemortem_action.masking.values import (
    KEYWORDS,
    Suspicion,
    is_placeholder,
    is_secret,
    looks_random,
    suspicion,
)

# No more than this is read before a name, or of a value that turns out to be no secret. That keeps the time linear.
REACH = 200
_NAME_CHARACTERS = ascii_letters + digits + "_.-"

_QUOTE = r"""(?:\\?["'])"""
_STRING_BEGINS = r"""(?:[bru@nN]?\\?["'`])"""
_A_DEFAULT = r"""default(?:value)?(?="?: ?["'](?!\./))"""
# What can stand between a name and its value. They are matched in small letters, and the first that fits counts.
_LINKS = {
    # "DB_PASSWORD", value: "x"    key="ApiKey" value="x"    <name>password</name><value>x
    "pair": rf"""{_QUOTE}?(?:,|: ?\{{|(?=\s))(?:\s{{1,80}}+(?:#|"?(?:type|description|noecho|m..length)\b)"""
    rf"""[^\n]{{0,200}}+){{0,5}}\s{{0,80}}+{_QUOTE}?(?:(?:parameter|android:)?value|{_A_DEFAULT}){_QUOTE}?"""
    r"[ \t]{0,40}[:=][ \t]{0,9}+",
    # <password>x    <string name="api_key">x
    "element": r"""(?:</(?:key|name)>\s{0,80}+<(?:string|value)|["']?(?: \w{1,20}="[^"\n]{0,200}+"){0,3})>"""
    r"""(?:\s{0,80}+<value>)?\s{0,80}+(?:<!\[cdata\[)?(?=[^<\n]{1,2000}+\s{0,80}+</)""",
    # variable "db_password" { ... default = "x"    and CloudFormation's parameters
    "default": r"""(?:" \{(?:[^{}]|\{[^{}]{0,200}+\}){0,400}?\sdefault {0,20}= *+"""
    r"""|:\r?\n(?: ++(?:type|description|noecho|m..length): [^\n]{0,200}+\n){0,5} ++(?:default|value): ++)""",
    # password = x    "password": x    password: str = x    ${PASSWORD:-x}    Password { get; set; } = x
    "assigned": rf"""{_QUOTE}?\]?(?:(?:: ?| )&?[\w\[\]]{{1,12}}+(?= =)| \{{ get;[a-z; ]{{1,20}}\}})?[ \t]{{0,40}}+"""
    r"""(?::-|(?:[:?]|\|\||\?\?)?=(?![=>])|=>|:(?!:))[ \t]{0,40}+""",
    # {default_pass, <<"x">>}    "API_KEY", "\"x\""
    "wrapped": r"""(?:, ?<<|", "(?=\\"))""",
    # define('DB_PASSWORD', 'x')    setPassword("x")    env.PASSWORD || "x"    fetch("PASSWORD") { "x" }
    "argument": rf"""(?:["'],\s{{0,80}}+(?:default=)?|\((?:[\w.()]{{1,30}}\.encode\()?|["']\) \{{ """
    rf"""|(?:["'][)\]])? (?:\|\||\?\?|\?:|or) )(?={_STRING_BEGINS})""",
    # - --password, and on the next line: - x
    "listed": r"""["']?\r?\n {0,80}+- (?!["']?-)""",
    # requirepass x    --password x    WITH PASSWORD 'x'
    "spaced": r"[ \t]{1,40}+",
}
STRING = r"""(?:[bruN@]?(?P<quote>\\?["'`]))(?P<value>(?:(?!(?P=quote))(?:\\.|''|[^\n]))*+)"""
# What only wraps a string: `SecretStr("x")`, `[]byte("x")`.
_WRAPPER = r"(?i:(?:new )?(?:secret(?:str|string|bytes)?|\[\]byte|string::from|buffer\.from))"
# A formatter may also put the string on the next line.
_LEAD = rf"(?:{_WRAPPER}?\(\s{{0,80}}|(?i:field\(\s{{0,80}}default=)|(?<==)\r?\n[ \t]{{1,80}}+)"
_BEFORE_A_STRING = rf"""(?:{_LEAD}|\[\s{{0,80}}|&\w{{1,40}} |""(?="))?(?={_STRING_BEGINS})"""
# The literal within a template: {{ 'x' | password_hash }}    {{ given | default('x') }}
_IN_A_TEMPLATE = (
    r"""["']?\{\{ ?(?:(?='[^'\n]{1,200}+' ?\| ?(?:password_hash|b64enc))"""
    r"""|[^{}\n]{1,200}?\| ?default[( ](?!.[a-z]++-[a-z-]++["']))"""  # Not a resource's name, such as `app-tls`.
)
_WORD = r"""(?P<value>[^\s"'`\\]++)"""
LINE = r"(?P<value>\S++(?:[ \t]++[^\s#]\S*+)*+)"
_ITEM = r"""(?P<value>[^\s,{}\[\]$"'](?:[^\r\n,}\]"']*[^\s,}\]"'])?)"""
_ELEMENT = r"(?P<value>(?:(?!\]\]>)[^<\r\n])++)"
# A word within a longer text ends where the next parameter, command or sentence begins.
_WORD_ENDS = r";(?:[A-Za-z ]+=|$)|&\w+=|&&|\|\||[;|][a-z]{2,}$|[,.]$|(?<!\w\()\){1,99}+[,;]?$|</"
_EXPRESSION = r"![01]\W.*|[-!*&$@]*[A-Za-z_][\w$]*(?:[(\[<].*|(?:(?:\??\.|->|::)[\w$]+)+(?:\W.*)?|[^\w!#@]*)|[({\[/].*"

_STARTS_A_LINE = r"[ \t\ufeff]*(?:- +)?"
_IN_BRACES = r"""^\s*"$|\{(?:[^{}]*,)? ?(?:name: )?["']?$"""
_STARTS_A_DIRECTIVE = r"[ \t]*(?:ENV |SetEnv |.*\bsetx? (?:-\w+ |\$)?|option |machine .* |\w+_(?:param|header) )?"
# A command or a connection string, within prose or code.
_WITHIN_TEXT = r"""(?:\bexport | -e |\b(?i:host|server|user|user id|uid|dbname|database)=[^\s,"'()]+[ ;])$"""
_SETS_OR_READS = r"""(?i)(define|env|[gs]et|put|fetch|config)\w*\(\s*["']$"""
_SQL_PASSWORD = r"""identified (?:with \w{1,40} )?by (?=['"])(?!.\w{1,40}.[.,] ?\D)"""
_ORACLE_PASSWORD = r"identified by ([\w#$]{1,100}+)(?: ?;| default | quota )"
_VALUE_FIRST = (
    r"""alue(?<=\b[Vv]alue)["']? {0,20}+[:=] ?+(["'])?+((?(1)(?:\\.|(?!\1).){1,200}+|[^\r\n"]{1,200}?))(?(1)\1)"""
    r"""[,\s]{1,80}+["']?(?i:name|key)["']? {0,20}+[:=] ?["']?([\w.:-]{1,100})"""
)
_BLOCK_BEGINS = r"""(?:[|>][-+\d]{0,2}|\[|(?P<quotes>"{3}|'{3})\\?)?[ \t]*+(?:#[^\n]*+)?\r?\n"""


def by_name(text: str, lower: str, syntax: Syntax) -> Iterator[Span]:
    """Where a text holds such values. `lower` is the text in small ASCII letters, with the same offsets."""
    for keyword in KEYWORDS:
        done = 0
        for link in _links(keyword, lower, code=not syntax.is_configuration):
            if link.start() >= done:
                for span in _secrets_at(text, link, syntax):
                    yield span
                    done = span[1]
    for link in re.finditer(_SQL_PASSWORD, lower):
        yield from secret_value(text, link.end(), STRING, "password", configuration=True)
    yield from (found.span(1) for found in re.finditer(_ORACLE_PASSWORD, lower) if not is_placeholder(found[1]))
    if syntax.is_configuration:
        pairs = (pair for pair in re.finditer(_VALUE_FIRST, text) if pair[1] or syntax is Syntax.SETTINGS)
        yield from (pair.span(2) for pair in pairs if is_secret(pair[3], pair[2], configuration=True))


def _links(keyword: str, lower: str, *, code: bool) -> Iterator[re.Match[str]]:
    """All keywords share one expression, since it is slow to compile."""
    at = 0
    while (at := lower.find(keyword, at)) >= 0:
        if link := _link(code).match(lower, at):
            yield link
        at = link.end() if link else at + 1


@cache
def _link(code: bool) -> re.Pattern[str]:
    """The rest of a name and what links it to a value. In code, most are ruled out here, where that is fast."""
    links = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _LINKS.items())
    bare = r"(?(spaced)(?!)|(?:(?<=\w=)|[^\s(,]{0,60}[\d!@#$%&]))"
    literal = rf"""(?(element)|(?={_STRING_BEGINS}|{_LEAD}["']|{bare}))"""
    return re.compile(rf"(?:{'|'.join(KEYWORDS)})[\w.-]{{0,40}}+(?=(?:{links}){literal if code else ''})", re.ASCII)


def _secrets_at(text: str, link: re.Match[str], syntax: Syntax) -> Iterator[Span]:
    """The secret that follows one name, or the lines of it."""
    kind = link.lastgroup or ""
    line = text[max(link.start() - REACH, 0) : link.start()].rpartition("\n")[2]
    before = line.rstrip(_NAME_CHARACTERS)
    name = line[len(before) :] + text[link.start() : link.end()]
    if not suspicion(name):
        return
    at, configuration = link.end(kind), syntax.is_configuration
    if kind == "element":
        if re.search(r"""(?:[<:>]| (?:name|key)=["'])$""", before):
            yield from secret_value(text, at, _ELEMENT, name, configuration=configuration)
    elif kind == "spaced":
        yield from _directive(text, at, before, name, syntax)
    elif kind == "argument":
        if _is_argument(before, name, link[kind]):
            yield from secret_value(text, at, STRING, name, configuration=configuration)
    elif kind == "listed":
        if name.startswith("--"):
            yield from secret_value(
                text, at, STRING if text.startswith(("'", '"'), at) else LINE, name, configuration=True
            )
    else:
        yield from _assigned(text, link, before, name, syntax)


def _assigned(text: str, link: re.Match[str], before: str, name: str, syntax: Syntax) -> Iterator[Span]:
    """A value that is assigned to a name: a block, a string, or a bare value, which ends where the syntax says."""
    kind = link.lastgroup or ""
    at, linked_by = link.end(kind), link[kind]
    configuration, settings = syntax.is_configuration, syntax is Syntax.SETTINGS
    starts_line = re.fullmatch(_STARTS_A_LINE, before) and not _runs_a_command(text, at, before)
    if (block := re.compile(_BLOCK_BEGINS).match(text, at)) and (settings or block["quotes"]):
        line = text[max(at - REACH, 0) : at].rpartition("\n")[2]
        indent = len(line) - len(line.lstrip(" \t-"))
        yield from _block(text, block, name, indent=indent, configuration=configuration)
    elif configuration and (template := re.compile(_IN_A_TEMPLATE).match(text, at)):
        yield from secret_value(text, template.end(), STRING, name, configuration=True)
    elif string := re.compile(_BEFORE_A_STRING).match(text, at):
        if not _closes_a_string(text, string.end(), before + linked_by):
            yield from _strings(text, string, name, configuration=configuration)
    elif settings and ": " in linked_by and re.search(_IN_BRACES, before):
        yield from secret_value(text, at, _ITEM, name, configuration=True)
    elif settings and linked_by == "=" and re.fullmatch(r"""\s*(?:- |Environment=)["']""", before):
        yield from secret_value(text, at, rf"(?P<value>[^\r\n{before[-1]}]++)", name, configuration=True)
    elif settings and (kind != "assigned" or starts_line):
        anchor = re.compile(r"&\w{1,40} +").match(text, at)
        yield from secret_value(text, anchor.end() if anchor else at, LINE, name, configuration=True)
    elif settings:
        yield from _word(text, at, name, is_literal=linked_by in ("=", ":-") or _ends_the_line(text, at))
    elif syntax is Syntax.SHELL:
        yield from _word(text, at, name, is_literal=linked_by in ("=", ":-") or ("=" in linked_by and name.isupper()))
    else:
        yield from _word(text, at, name, is_literal=linked_by == "=" and bool(re.search(_WITHIN_TEXT, before)))


def _ends_the_line(text: str, at: int) -> bool:
    """Whether one word is left of the line, and it does not end a sentence."""
    return bool(re.compile(r"(?m)\S++(?<![a-z]\.)[ \t]*+(?:#|\r?$)").match(text, at, at + 2000))


def secret_value(text: str, at: int, pattern: str, name: str, *, configuration: bool) -> Iterator[Span]:
    """The value that the pattern finds here, if it is a secret."""
    found = re.compile(pattern).match(text, at, at + REACH)
    if found and is_secret(name, found["value"], configuration=configuration):
        yield (re.compile(pattern).match(text, at) or found).span("value")


def _strings(text: str, first: re.Match[str], name: str, *, configuration: bool) -> Iterator[Span]:
    """A string, or those in brackets."""
    at = first.end()
    while spans := list(secret_value(text, at, STRING, name, configuration=configuration)):
        yield from spans
        between = re.compile(r"""["'],?\s{0,80}(?=["'])""").match(text, spans[0][1])
        if not between or not first[0].startswith(("(", "[")):
            return
        at = between.end()


def _word(text: str, at: int, name: str, *, is_literal: bool) -> Iterator[Span]:
    """A value without quotation marks. Unless the syntax says that it is a literal, it may as well be code."""
    found = re.compile(_WORD).match(text, at, at + REACH)
    if not found:
        return
    word = re.split(_WORD_ENDS, found[0])[0]
    if text[max(at - len(name) - 4, 0) : at].startswith("${", 0 if text[at - 1] == "-" else 1):
        word = word.partition("}")[0]
    if is_literal:
        secret = not word.startswith("$") and is_secret(name, word, configuration=True)
    else:
        secret = not _is_code(word) and is_secret(name, word, configuration=False)
    if secret:
        yield (re.compile(_WORD).match(text, at) or found).span() if len(word) == REACH else (at, at + len(word))


def _is_code(word: str) -> bool:
    """Whether it is a name such as `Uint8Array` or an expression, as opposed to `hunter22` or `Winter2027Rocks`."""
    if re.fullmatch(r"[A-Za-z0-9+/_-]{16,}=*", word) and looks_random(word):
        return False
    if len(word) < 8 or not re.search(r"\d", word) or not re.search("[A-Za-z]", word):
        return True
    return bool(re.fullmatch(_EXPRESSION, word)) and not re.fullmatch(r"[A-Za-z]+(\d\d+|(19|20)\d\d[A-Za-z]+)", word)


def _directive(text: str, at: int, before: str, name: str, syntax: Syntax) -> Iterator[Span]:
    """A value behind a space. Prose is full of those, so it counts only in SQL, as an option, or alone on its line."""
    in_commands = syntax in (Syntax.SHELL, Syntax.SETTINGS)
    is_option = name.startswith("-" if in_commands else "--") and text[at : at + 1] not in "-<>|&"
    is_directive = in_commands and re.fullmatch(_STARTS_A_DIRECTIVE, before)
    if text.startswith(("'", '"'), at):
        in_sql = name.lower() == "password" and re.search(r"(?i)\b(with|user|role|login|encrypted) ", before)
        is_statement = re.fullmatch(r"\s*(#define +)?", before)
        is_option |= syntax.is_configuration and name.startswith("-Pass") and not text.startswith('"$', at)
        if (is_option or is_directive or in_sql or is_statement) and not _closes_a_string(text, at, before):
            yield from secret_value(text, at, STRING, name, configuration=True)
    elif is_option or (is_directive and _ends_the_line(text, at)):
        yield from _word(text, at, name, is_literal=True)


def _is_argument(before: str, name: str, link: str) -> bool:
    """Whether the string after this link is the name's value, and not the next name in a list or a prompt."""
    if link.startswith("("):
        return bool(re.search(r"(?i)(^|\.)(set|with)[^.]*$|\.password$", name))
    return not link.startswith(("',", '",')) or name.startswith("--") or bool(re.search(_SETS_OR_READS, before))


def _closes_a_string(text: str, at: int, before: str) -> bool:
    """As in `"password=" + word + "&"`, where what follows the quotation mark is code."""
    return before.count(text[at]) % 2 == 1 and text[at + 1 : at + 2] in " +.,;%)]}\r\n"


def _runs_a_command(text: str, at: int, before: str) -> bool:
    """As in `PGPASSWORD=x psql`, in a script that is indented within YAML."""
    return before.isspace() and text[at - 1] == "=" and text[at - 2] != " "


def _block(text: str, begins: re.Match[str], name: str, *, indent: int, configuration: bool) -> Iterator[Span]:
    """Each line of a value that starts below its name: a block or a list of YAML, or a string in three quotes."""
    is_text = begins[0].startswith(("|", ">", '"', "'"))
    for line in re.compile(r"([ \t]*+)(- +)?([^\r\n]*+)\r?\n?").finditer(text, begins.end()):
        value = line[3].partition(begins["quotes"])[0] if begins["quotes"] else line[3]
        outside = not begins["quotes"] and len(line[1]) + bool(line[2]) <= indent
        if outside and (value or not is_text):
            return
        if not is_text and re.match(r"""[{\[#]|\S+:(\s|$)|"[^"]*":""", value):
            return
        start = line.start(3)
        if not is_text and value.startswith(("'", '"')):
            spans = list(secret_value(text, start, STRING, name, configuration=configuration))
        else:
            spans = [(start, start + len(value))] * is_secret(name, value[:REACH], configuration=configuration)
        yield from spans
        if value != line[3] or (
            value and not spans and (begins["quotes"] or suspicion(name) < Suspicion.IN_CONFIGURATION)
        ):
            return
