"""Finds definitions by the shapes that languages share, so that a language need not be known to be read."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

_NAME = rb"([A-Za-z_$\x80-\xff][\w$\x80-\xff]*+)"
_MODIFIERS = (
    rb"(?:(?:export|default|pub(?:\([\w ]+\))?|public|private|protected|internal|static|final|abstract|sealed|async"
    rb"|unsafe|const|extern(?: \"C\")?|partial|open|override|data|inline|local|typedef|declare|readonly|suspend) ++)*"
)
_KEYWORD = re.compile(
    rb"\n[ \t]*+" + _MODIFIERS + rb"(?:def[pn]?|c?p?def|class|function\*?|func|fn|fun|sub|proc|subroutine|macro_rules!"
    rb"|(?:struct|enum|union)(?![^\n{]*[;=,(*])(?: class)?|trait|interface|type|module|defmodule|record|protocol"
    rb"|impl(?:<[^\n{]{0,80}?>)?(?: [^\n{]{1,80}? for)?) ++(?:\([^()\n]{1,80}\) *+)?(?:\w++(?:\.|::))*+&?"
    + _NAME
    + rb"(?! [a-z]++ [a-z]++ [a-z])"
)
_ASSIGNED = re.compile(
    rb"\n[ \t]*+" + _MODIFIERS + rb"(?:(?:let|var) ++)?(?:[\w$]++\.)*+" + _NAME + rb"(?:: [\w.<>]++(?= =))? *+[=:] *+"
    rb"(?:async ++)?(?:function\b|(?:<[^\n>]{1,80}>)?(?:\([^()]{0,300}+\)(?::[^\n=]{1,80})?|\w++) *+=>)"
)
_C_LIKE = re.compile(
    rb"\n[ \t]*+(?!(?:return|else|new|if|for|while|switch|case|await|throw|catch)\b|\*)"
    rb"(?:[\w<>\[\],.?@]++(?:[ \t*&]++|::~?)){0,12}+#?" + _NAME + rb"(?:<[^\n()]{1,80}>)? ?"
    rb"\((?:[^();]|\([^();]{0,200}+\)){0,600}+\)[\w \t:,.<>\[\]|&*?-]{0,120}+\s{0,40}+"
    rb"(?:throws [\w\s,.]{1,200}+)?(?:\{|:[^;{]{1,300}+\{|=>)"
)
_EXPRESSION = re.compile(rb"\n[ \t]*+[\w(][^\n]{0,120}?[ (]function " + _NAME + rb" ?\(")
_SELECTOR = re.compile(rb"\n[-+] ?\([^()\n]{1,80}+\) *+" + _NAME)
_CONSTANT = re.compile(
    rb"\n(?:# *define ++|(?:export |pub )?(?:const|static|var|let) (?=\w++ *[=:](?![^\n]*require\())"
    rb"|(?=[A-Z][A-Z_\d]{2,}+ *=))" + _NAME
)
_ALL_SHAPES = (_CONSTANT, _SELECTOR, _C_LIKE, _EXPRESSION, _ASSIGNED, _KEYWORD)
_NOT_NAMES = frozenset(b"if for foreach while switch catch function func fn using lock synchronized return".split())
_KEYWORDS_ONLY = frozenset(("py", "pyi", "rb", "go", "rs"))
_STILL_INSIDE = re.compile(rb"[{)\]#]|where\b|(?:rescue|ensure|else)\b|\w+:\s*$|//")
_CLOSING = re.compile(rb"\}|end\b")
_BRANCH = re.compile(rb"\n[ \t]*+(?:\} ?)?(?:if|elif|elsif|else|unless|for|while|switch|case|when|match)\b")


class Span(NamedTuple):
    name: str
    first: int
    last: int


def defined(source: bytes, ending: str) -> dict[int, bytes]:
    """The names that the source defines, by the offset of the line."""
    shapes = (_CONSTANT, _KEYWORD) if ending in _KEYWORDS_ONLY else _ALL_SHAPES
    source = b"\n" + source
    return {
        found.start(): found[1] for shape in shapes for found in shape.finditer(source) if found[1] not in _NOT_NAMES
    }


def branching(source: bytes) -> float:
    """How much of the file is logic: 0 for declarations and tables, 1 where a line in six branches."""
    return min(6 * len(_BRANCH.findall(source)) / (source.count(b"\n") + 50), 1)


def outline(source: bytes, ending: str) -> list[Span]:
    """The file's definitions in order. One ends where the indentation returns to its own."""
    lines = source.split(b"\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    names = {bisect_right(starts, at): name for at, name in defined(source, ending).items()}
    spans: list[Span] = []
    unclosed: list[tuple[int, int]] = []
    last = 0

    def close(end: int) -> None:
        first = unclosed.pop()[1]
        spans.append(Span(names[first].decode(errors="replace"), first, end))

    for number, line in enumerate(lines, 1):
        if not (text := line.lstrip()):
            continue
        indent = len(line) - len(text)
        if unclosed and indent <= unclosed[-1][0] and number not in names and _STILL_INSIDE.match(text):
            last = last if text.startswith((b"#", b"//")) else number
            continue
        while unclosed and indent <= unclosed[-1][0]:
            close(number if indent == unclosed[-1][0] and _CLOSING.match(text) else last)
        if number in names:
            unclosed.append((indent, number))
        last = number
    while unclosed:
        close(last)
    return sorted(spans, key=lambda span: span.first)
