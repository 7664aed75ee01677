"""Finds a test under another spelling: a log, a report and a verbose run each write its name their own way."""

import re
from collections.abc import Iterable

_BETWEEN = re.compile(r"::|[\s>\u203a./\\$#]+")
_REPEATED = re.compile(r" \(#\d+\)$")
_STEP = re.compile(r"::| [>\u203a] ")
_ARGUMENTS = re.compile(r"[\[(].*")


class Names:
    def __init__(self, names: Iterable[str]) -> None:
        self._words = {name: _words(name) for name in names}
        self._by_last: dict[str, list[str]] = {}
        for name, words in self._words.items():
            self._by_last.setdefault(words[-1], []).append(name)

    def same_as(self, name: str) -> list[str]:
        """Those spelt with the same words, or else with more or fewer folders, packages or suites in front."""
        words = _words(name)
        near = self._by_last.get(words[-1], [])
        return [other for other in near if self._words[other] == words] or [
            other
            for other in near
            if words[-len(self._words[other]) :] == self._words[other] or self._words[other][-len(words) :] == words
        ]

    def inside(self, name: str) -> list[str]:
        """The tests of a file or module, which is all that a runner can name when it fails to load."""
        words = _words(name)
        return [other for other, its in self._words.items() if len(its) > len(words) and its[: len(words)] == words]


def own_name(test: str) -> str:
    """The function's name or the title, as the test's source has it."""
    test = _REPEATED.sub("", test)
    if go := re.fullmatch(r"(?:\S+ > )?((?:Test|Example|Fuzz)\w*)(?:/\S*)?", test):
        return go[1]
    if re.match(r"[\w./\\$:-]+(?:[\[(]|$)", test):
        return re.split(r"::|\.", _ARGUMENTS.sub("", test))[-1]
    return _STEP.split(test)[-1].removesuffix("()")


def _words(name: str) -> tuple[str, ...]:
    return tuple(filter(None, _BETWEEN.split(_REPEATED.sub("", name).replace("()", "")))) or ("",)
