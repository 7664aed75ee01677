"""What a test run says of its tests."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["passed", "failed", "skipped"]
"""An error is a failure. A test that is expected to fail is skipped, since it can no longer fail the run."""

_GRAVITY: tuple[Outcome, ...] = ("passed", "skipped", "failed")
_BETWEEN = re.compile(r"::|[\s>\u203a./\\$#]+")
_REPEATED = re.compile(r" \(#\d+\)$")
_STEP = re.compile(r"::| [>\u203a] ")
_ARGUMENTS = re.compile(r"[\[(].*")


@dataclass
class Results:
    runners: tuple[str, ...] = ()
    """Those that were recognised. With none, the run reported no tests."""
    tests: dict[str, Outcome] = field(default_factory=dict)
    """Those that it named, which may be fewer than it counted."""
    counts: Counter[Outcome] = field(default_factory=Counter)
    finished: bool = False
    """Whether each runner got as far as its closing count."""
    _uses: Counter[str] = field(default_factory=Counter, repr=False, compare=False)

    @property
    def names_all(self) -> bool:
        """Whether a test that is not named did not pass."""
        return Counter(self.tests.values())["passed"] >= self.counts["passed"]

    def add(self, name: str, outcome: Outcome) -> None:
        """Some runners let tests share a name, so a repeated one is numbered."""
        unique, self._uses[name] = name, self._uses[name] + 1
        if self._uses[name] > 1:
            unique = f"{name} (#{self._uses[name]})"
        self.tests[unique] = outcome

    def mention(self, name: str, outcome: Outcome) -> None:
        """For runners that name one test several times. Its worst outcome stands."""
        self.tests[name] = max(outcome, self.tests.get(name, outcome), key=_GRAVITY.index)

    def close(self, passed: int = 0, failed: int = 0, skipped: int = 0) -> None:
        """Adds a closing count."""
        self.counts.update({"passed": passed, "failed": failed, "skipped": skipped})
        self.finished = True

    def close_with_those_named(self) -> None:
        """For a run that has ended with no count of its own."""
        self.counts, self.finished = Counter(self.tests.values()), True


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
