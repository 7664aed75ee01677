"""Every model on every case, a case at a time, until the cases, the money or the user's patience run out."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from threading import Event

from tailplane.agent.model.options import ModelOptions, qualify
from tailplane.agent.model.providers import load_model
from tailplane.evaluation.cases import Case
from tailplane.evaluation.limits import check_allowed, own_root
from tailplane.evaluation.scores import Report, Result, Stop, cost_of, score, unflown
from tailplane.evaluation.trial import fly
from tailplane.facts.errors import BadInput, TailplaneError
from tailplane.runner.equipment import Equipment
from tailplane.settings import NO_MODEL


class Comparison:
    """Whatever can be refused is refused on making one, before anything is spent."""

    def __init__(self, cases: Sequence[Case], models: Sequence[str], equipment: Equipment, cap: float | None) -> None:
        named = list(dict.fromkeys(qualify(model) for model in models if model != NO_MODEL))
        root = own_root()
        check_allowed(root, named, cases)
        for model in named:
            _check_model(model, equipment.options, cap)
        self.models = [NO_MODEL, *named]
        self._cases, self._equipment, self._cap, self._hidden = cases, equipment, cap, root.hidden

    def run(self, watcher: Callable[[Result], None]) -> Report:
        results: list[Result] = []
        stopped: Stop | None = None
        try:
            with _noting_interrupts() as interrupted:
                for case, model in product(self._cases, self.models):
                    results.append(result := self._try(case, model, cost_of(results) or 0))
                    watcher(result)
                    if stopped := "interrupted" if interrupted.is_set() else self._stop_after(result):
                        break
        except KeyboardInterrupt:
            stopped = "interrupted"
        return Report.of(len(self._cases), self.models, results, stopped)

    def _try(self, case: Case, model: str, spent: float) -> Result:
        left = None if self._cap is None or model == NO_MODEL else max(round(self._cap - spent, 6), 0)
        started = time.monotonic()
        try:
            entries = fly(case.build, model, self._equipment, self._hidden, left)
        except (TailplaneError, OSError) as error:
            return unflown(case, model, self._equipment.redactor.redact(str(error)))
        return score(case, model, entries, time.monotonic() - started)

    def _stop_after(self, result: Result) -> Stop | None:
        if result.state == "interrupted" or result.state == "capped":
            return result.state
        return "unmetered" if self._cap is not None and result.usage.cost is None else None


def _check_model(name: str, options: ModelOptions, cap: float | None) -> None:
    from tailplane.agent.model.client import most_cost

    model = load_model(name)
    if cap is not None and most_cost(model, options, 1, 1) is None:
        raise BadInput(
            f"--max-cost cannot be kept, since {name} has no known price: "
            "set input-price and output-price with `tailplane config set`, or leave --max-cost out."
        )


@contextmanager
def _noting_interrupts() -> Iterator[Event]:
    """A flight takes Ctrl-C as meant for itself, and one that has just ended says nothing of it."""
    interrupted = Event()

    def note(*_: object) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    numbers = [number for number in signal.valid_signals() if signal.getsignal(number) is signal.default_int_handler]
    for number in numbers:
        signal.signal(number, note)
    try:
        yield interrupted
    finally:
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
