"""Untrusted Markdown as HTML that loads nothing and runs nothing."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from tailplane.reports.escaping import printable


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return url.lower().startswith(("http://", "https://"))


class _Renderer(RendererHTML):
    def renderToken(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:  # noqa: N802
        token = tokens[idx]
        # A table's alignment is an inline style, which the page's policy refuses.
        token.attrs.pop("style", None)
        if token.type == "link_open":
            token.attrs |= {"rel": "noopener noreferrer nofollow", "title": token.attrs["href"]}
        elif token.type.startswith("heading_"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        elif token.tag in ("em", "strong") and token.markup.startswith("_"):
            # Far more often a name such as __init__ than emphasis.
            return token.markup
        return super().renderToken(tokens, idx, options, env)


_PARSER = _Parser("commonmark", {"html": False}, renderer_cls=_Renderer).enable("table").disable(["image", "reference"])
_MARKS = re.compile(r"[\s#*`>|:-]")
_NUMBER_OR_LANGUAGE = re.compile(r"^ *\d{1,3}\. |(?<=^```)\w{1,12}$", re.MULTILINE)


def markdown(text: str) -> Markup:
    """Render Markdown. An image becomes a link, and headings rank below the page's own."""
    return Markup('<div class="prose">{}</div>').format(Markup(_PARSER.render(printable(text))))


def whole_markdown(text: str) -> Markup:
    """Render Markdown for an approver, or show it as written if rendering would hide any of its text."""
    drawn = markdown(text)
    if _MARKS.sub("", drawn.striptags()) == _MARKS.sub("", _NUMBER_OR_LANGUAGE.sub("", text)):
        return drawn
    return Markup('<div class="verbatim">{}</div>').format(text.strip())


def sentence(text: str) -> Markup:
    """Render one of tailplane's own sentences, in which the only markup is backticks around a name."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))
