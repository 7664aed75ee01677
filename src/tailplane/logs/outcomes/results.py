"""What a test run says of its tests."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["passed", "failed", "skipped"]
"""An error is a failure. A test that is expected to fail is skipped, since it can no longer fail the run."""

_GRAVITY: tuple[Outcome, ...] = ("passed", "skipped", "failed")


@dataclass
class Results:
    runners: tuple[str, ...] = ()
    """Those that were recognised. With none, the run reported no tests."""
    tests: dict[str, Outcome] = field(default_factory=dict)
    """Those that it named, which may be fewer than it counted."""
    counts: Counter[Outcome] = field(default_factory=Counter)
    finished: bool = False
    """Whether each runner got as far as its closing count."""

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

    _uses: Counter[str] = field(default_factory=Counter, repr=False, compare=False)
