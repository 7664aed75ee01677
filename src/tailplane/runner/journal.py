"""The runner's port, with a memory of what the attempt has recorded."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from threading import RLock

from tailplane.facts.claim import RecordPort
from tailplane.facts.diagnosis import Seen
from tailplane.facts.loop import Notice, Phase, PhaseChanged
from tailplane.facts.record import Fact, RunnerFact, every, newest


class Journal:
    def __init__(self, port: RecordPort, watcher: Callable[[RunnerFact], None], earlier: Sequence[Fact] = ()) -> None:
        self._port = port
        self._watcher = watcher
        self._lock = RLock()
        self.facts = list(earlier)

    def via(self, port: RecordPort) -> "Journal":
        """Return a journal that reports through `port`, a cancellable wrapper of this one."""
        return Journal(port, lambda _: None, self.facts)

    def report(self, *facts: RunnerFact) -> None:
        with self._lock:
            self._port.report(*facts)
            self.facts += facts
            for fact in facts:
                self._watcher(fact)

    def check_lease(self) -> None:
        self._port.check_lease()

    def put_blob(self, blocks: Iterable[bytes]) -> str:
        return self._port.put_blob(blocks)

    def read_blob(self, digest: str) -> Iterator[bytes]:
        return self._port.read_blob(digest)

    def recall(self, fingerprints: Sequence[str]) -> dict[str, Seen]:
        return self._port.recall(fingerprints)

    def notice(self, text: str) -> None:
        with self._lock:
            if (notice := Notice(text=text, caveat=True)) not in self.facts:
                self.report(notice)

    def state_of(self, phase: Phase) -> str | None:
        return {change.phase: change.state for change in every(self.facts, PhaseChanged)}.get(phase)

    def start(self, phase: Phase) -> None:
        self.report(PhaseChanged(phase=phase, state="started"))

    def finish(self, phase: Phase, detail: str) -> None:
        self.report(PhaseChanged(phase=phase, state="done", detail=detail))

    def skip(self, phase: Phase, detail: str) -> None:
        self.report(PhaseChanged(phase=phase, state="skipped", detail=detail))

    def fail_current_phase(self, reason: str) -> None:
        current = newest(self.facts, PhaseChanged)
        if current and current.state == "started":
            self.report(PhaseChanged(phase=current.phase, state="failed", detail=reason))
