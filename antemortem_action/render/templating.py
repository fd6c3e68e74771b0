"""The template engines. Both escape every value unless it is finished markup, so forgetting a filter is safe."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from antemortem_action.render import escape
from antemortem_action.render.text import visible


def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("antemortem_action.render"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        optimized=False,  # A template is compiled once and used briefly, so folding constants costs more than it saves.
    )


@cache
def markdown_template(name: str) -> Template:
    environment = _environment()
    environment.finalize = escape.escape
    environment.filters.update(code=escape.code, link=escape.link, block=escape.block, row=escape.row)
    environment.filters["markup"] = escape.Markdown
    return environment.get_template(name)


@cache
def html_template(name: str) -> Template:
    environment = _environment()
    environment.autoescape = True
    environment.finalize = lambda value: visible(value) if type(value) is str else value
    return environment.get_template(name)
