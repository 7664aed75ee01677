"""Caches questions to a forge across threads. One that fails gives a notice, and never fails the diagnosis."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar, cast

from tailplane.facts.errors import BadInput, ServiceError
from tailplane.runner.journal import Journal

Answer = TypeVar("Answer")


class Lookups:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._lock = Lock()
        self._asking: dict[Hashable, Lock] = {}
        self._answers: dict[Hashable, Any] = {}
        self._said: set[str] = set()

    def once(self, key: Hashable, ask: Callable[[], Answer], failing: str) -> Answer | None:
        """Return the cached answer. If asking fails, report `failing` with the reason and return None."""
        with self._lock:
            asking = self._asking.setdefault(key, Lock())
        with asking:
            if key not in self._answers:
                try:
                    self._answers[key] = ask()
                except (BadInput, ServiceError) as error:
                    self._answers[key] = None
                    self.say(failing, str(error))
            return cast("Answer | None", self._answers[key])

    def say(self, text: str, detail: str = "") -> None:
        """Report each text once, so that forty expired logs make one notice."""
        with self._lock:
            is_new = text not in self._said
            self._said.add(text)
        if is_new:
            self._journal.notice(f"{text} {detail}".rstrip())
