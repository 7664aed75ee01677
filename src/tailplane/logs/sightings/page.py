"""The failing region of a log, arranged for the format readers to search."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate

from tailplane.facts.diagnosis import Line

# Readers see no more of a line than this, which also bounds what any pattern can cost.
WIDTH = 500

_PREFIX = (
    r"#\d+ \d+\.\d+(?: |$)"  # BuildKit
    r"|\d+\.\d{1,3} (?=\S*[A-Za-z:]\S*(?: |$)| )"  # BuildKit's replay of the failed step
    r"|[@\w][\w@/.-]*:(?:build|test|lint|check|type-?check)[\w:-]*:(?: |$)"  # Turborepo
    r"|[\w@.-]+/[\w/.-]+ (?:build|test|lint|check|type-?check)[\w:-]*:(?: |$)"  # pnpm -r
    r"|[a-z][\w.-]*[-_]\d+ +\|(?: |$)"  # Compose
    r"|\[\d\d:\d\d:\d\d(?:\.\d+)?\] "
    r"|\d+: (?=\S| {2})"  # ctest -V
    r"| *\d+>(?=[A-Za-z]:\\|LINK)"  # parallel MSBuild
    r"| *\[(?:javac|junit|junitlauncher|testng|java|javadoc|exec|apply|scalac|groovyc|kotlinc|cc)\](?: |$)"  # Ant
    r"|@[\w.-]+/[\w.-]+: (?! *[\^~]?\d)"  # Lerna and Nx
    r"|(?:➤ YN0000: )?\[@?[a-z][\w./-]*\]:(?: |$)"  # yarn workspaces foreach
    r"|➤ YN0000: │ \S+ STD(?:OUT|ERR)(?: |$)"  # a package's build under Yarn
)
# Prefixes that ordinary output could start with too, so each counts only once its wrapper has announced it.
# Each is a keyword, the announcement, whose group holds the names, and the prefix.
_ANNOUNCED = (
    (": cache ", r"(\S+:\S+): cache (?:miss|hit|bypass)", "{}:"),  # Turborepo
    (": > ", r"([\w@./-]+): > \S+@\S+ ", "{}:"),  # Lerna and Nx, with npm
    (": $ ", r"([\w@./-]+): \$ ", "{}:"),  # Lerna and Nx, with Yarn
    (" exited with code ", r"\[([\w:@./-]+)\] \S.* exited with code \w+$", r"\[{}\]"),  # concurrently
    ("> configure", r"([\w-]+) *> configure\b", "{} *>"),  # Stack
    ("> build", r"([\w-]+) *> build(?: \(| with ghc|$)", "{} *>"),
    ("> test (suite", r"([\w-]+) *> test \(suite", "{} *>"),
    ("Attaching to ", r"Attaching to ([\w., -]+)$", r"{} +\|"),  # Compose
)
_MOST_NAMES = 500


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on first use, since a log needs few of them."""
    return re.compile(pattern)


def _whole_texts(lines: Sequence[Line]) -> list[str]:
    """A line that GitLab wrote in pieces is read whole, at its first."""
    texts = [line.text[:WIDTH].rstrip() for line in lines]
    for at in range(len(texts) - 1, 0, -1):
        if texts[at].startswith("…") and lines[at].n == lines[at - 1].n + 1 and texts[at - 1]:
            texts[at - 1], texts[at] = (lines[at - 1].text + texts[at][1:])[:WIDTH], ""
    return texts


def _without(prefix: re.Pattern[str], texts: list[str]) -> list[str]:
    return [text[found.end() :] if (found := prefix.match(text)) else text for text in texts]


def _announced_prefix(texts: list[str]) -> re.Pattern[str] | None:
    joined = "\n".join(texts)
    prefixes = {
        prefix.format(re.escape(name))
        for keyword, announcement, prefix in _ANNOUNCED
        if keyword in joined
        for text in texts
        if keyword in text and (found := compiled(announcement).match(text))
        for name in found[1].split(", ")
    }
    return re.compile(f"(?:{'|'.join(sorted(prefixes)[:_MOST_NAMES])})(?: |$)") if prefixes else None


def _as_short_message(text: str) -> str:
    """A message from cargo's JSON is all on one line, so it is read as `--message-format short` would put it."""
    found = compiled(r"((?:error|warning)(?:\[\w+\])?: .+?) … +--> (\S+:\d+:\d+)").match(text)
    return f"{found[2]}: {found[1]}" if found else text


class Page:
    """Lines addressed by position, without the prefixes that wrappers add."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        texts = _without(compiled(_PREFIX), _whole_texts(lines))
        if announced := _announced_prefix(texts):
            texts = _without(announced, texts)
        self.texts = [_as_short_message(text) if " --> " in text else text for text in texts]
        self._joined = "\n".join(self.texts)
        self._starts = [0, *accumulate(len(text) + 1 for text in self.texts)]
        self._found: dict[tuple[str, str], list[tuple[int, re.Match[str]]]] = {}

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Page":
        return cls([Line(n, text) for n, text in enumerate(texts, 1) if text.strip()])

    def __len__(self) -> int:
        return len(self.texts)

    def text(self, at: int) -> str:
        """The line without its indentation, or nothing when off the page."""
        return self.texts[at].strip() if 0 <= at < len(self.texts) else ""

    def has(self, keyword: str) -> bool:
        return keyword in self._joined

    def find(self, keyword: str, pattern: str) -> Iterator[tuple[int, re.Match[str]]]:
        """Every line that holds the keyword and, after its indentation, starts with the pattern."""
        # Each of thousands of failures may ask the same question of the whole page.
        if (keyword, pattern) not in self._found:
            self._found[keyword, pattern] = list(self._search(keyword, pattern))
        return iter(self._found[keyword, pattern])

    def _search(self, keyword: str, pattern: str) -> Iterator[tuple[int, re.Match[str]]]:
        offset = self._joined.find(keyword)
        while offset >= 0:
            at = bisect_right(self._starts, offset) - 1
            if found := compiled(pattern).match(self.text(at)):
                yield at, found
            offset = self._joined.find(keyword, self._starts[at + 1])

    def matches(self, pattern: str, span: range) -> Iterator[tuple[int, re.Match[str]]]:
        match = compiled(pattern).match
        return ((at, found) for at in span if 0 <= at < len(self.texts) and (found := match(self.texts[at].lstrip())))

    def first(self, pattern: str, span: range) -> int | None:
        return next((at for at, _ in self.matches(pattern, span)), None)

    def capture(self, pattern: str, span: range) -> str | None:
        """The pattern's first group, on the first line that it matches."""
        return next((found[1] for _, found in self.matches(pattern, span)), None)

    def block(self, start: int, until: str, limit: int = 200) -> range:
        """From `start` up to the next line that matches `until`."""
        rest = range(start + 1, min(start + limit, len(self.texts)))
        return range(start, self.first(until, rest) or max(rest.stop, start + 1))
