"""Makes the runs that the planner asks for, each on a throwaway copy, and reads their results."""

import stat
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple, Self

from tailplane.facts.proof import Run
from tailplane.logs.commands.targets import Ended, Judged, Target
from tailplane.logs.outcomes import REPORT_FILES
from tailplane.proof.experiments import Experiment, Outcome, Setup
from tailplane.runner.commands import ExperimentCommands, Site
from tailplane.runner.dependencies.environments import Environments
from tailplane.runner.dependencies.swapping import NotFetched
from tailplane.runner.proving.builds import has_build_file
from tailplane.runner.proving.copies import Copies, Copy
from tailplane.runner.proving.imports import ImportCheck
from tailplane.runner.proving.trees import Trees
from tailplane.sandbox import folders
from tailplane.sandbox.clock import clock_variables, find_libfaketime
from tailplane.sandbox.process import Finished
from tailplane.sandbox.run import Extras
from tailplane.sandbox.secret_values import masked, values_in

_AT_ONCE = 2
_TICK = 0.05
_MOST_REPORT_BYTES = 32 << 20
# A hang's proof waits out about a dozen runs, and must leave time for the others.
_HANGS_IN_A_BUDGET = 20
_FIRST_WAIT_FOR_A_HANG = 15.0


class Ran(NamedTuple):
    outcome: Outcome
    run: Run
    output: bytes
    """Cleaned and redacted."""
    why: str


class _Stopped(Exception):
    """Ends a run whose result nobody waits for."""


@dataclass(frozen=True)
class _Job:
    experiment: Experiment
    script: str
    varied: str
    copy: Copy
    extras: Extras
    secrets: set[bytes]
    patience: float
    """How long it may run before it counts as hanging."""


class Lab:
    """A context manager, for one failure. Making it raises `NoSandbox` if the site needs one and there is none."""

    def __init__(
        self, trees: Trees, target: Target, site: Site, environments: Environments, passed_at: datetime | None = None
    ) -> None:
        self._target, self._site, self._environments, self._passed_at = target, site, environments, passed_at
        self._libfaketime = find_libfaketime() if passed_at else None
        self.can_set_clock = self._libfaketime is not None
        self.doubts: list[str] = []
        """One sentence for each thing that kept a run from being made or trusted, with what would help."""
        self._slowest: dict[tuple[bool, bool], float] = {}
        self._budget = 0.0
        self._folder = folder = Path(mkdtemp(prefix="tailplane-lab-")).resolve()
        try:
            python, same_path = environments.python, site.where == "sandbox"
            self._commands = ExperimentCommands(site, python, folder)
            self.too_large = self._commands.too_large
            """The user's ignored files and folders that the runs go without."""
            builds = target.is_incremental or has_build_file(trees.paths(trees.head))
            self._copies = Copies(trees, site.checkout, folder, self._commands.withholds, builds)
            self._imports = ImportCheck(trees, site.checkout, python, environments.installed, folder, same_path)
        except BaseException:
            folders.remove(folder)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        folders.remove(self._folder)

    def run(self, experiments: Iterable[Experiment], *, seconds: float, check: Callable[[], object]) -> Iterator[Ran]:
        """Yields each run as it ends. One that `seconds` cuts short shows nothing, so fewer may come than were asked.

        `check` is called often, on this thread. If it raises, or the iterator is closed, the runs are killed.
        """
        self._budget = max(self._budget, seconds)
        deadline, waiting, stop = time.monotonic() + seconds, deque(experiments), threading.Event()
        # Outside the sandbox, runs could share a port or a database.
        at_once = _AT_ONCE if self._site.where == "sandbox" else 1
        running: dict[Future[tuple[Finished, float] | None], _Job] = {}
        with ThreadPoolExecutor(at_once) as pool:
            try:
                while running or (waiting and time.monotonic() < deadline):
                    check()
                    if waiting and len(running) < at_once and time.monotonic() < deadline:
                        if isinstance(job := self._prepare(waiting.popleft(), deadline, check), Ran):
                            yield job
                        elif job:
                            running[pool.submit(self._perform, job, deadline, stop)] = job
                        continue
                    for future in wait(running, _TICK, FIRST_COMPLETED).done:
                        job, done = running.pop(future), future.result()
                        ran = done and self._read(job, *done)
                        job.copy.is_suspect = bool(not done or done[0].exceeded or job.experiment.setup.earlier_clock)
                        self._copies.give_back(job.copy)
                        yield from filter(None, [ran])
            finally:
                stop.set()

    def _prepare(self, experiment: Experiment, deadline: float, check: Callable[[], object]) -> _Job | Ran | None:
        setup = experiment.setup
        script = self._target.script(setup.whole, setup.after)
        try:
            stand_ins = self._environments.with_pins(setup.pins, seconds=deadline - time.monotonic(), check=check)
        except NotFetched as error:
            if time.monotonic() >= deadline:
                return None
            run = Run(step=experiment.step, commit=setup.commit, command="", result="other", seconds=0)
            run = run.model_copy(update={"varied": f"not run {_varied(setup, self._passed_at)}"})
            return Ran(Outcome(setup.key, "other"), run, b"", self._note(str(error)))
        if stand_ins.left_out:
            self._note(stand_ins.why)
        varied = _varied(replace(setup, pins=stand_ins.pins), self._passed_at)
        without = tuple(map(Path, setup.without))
        extras = Extras(
            self._imports.variables(), (self._copies.objects,), stand_ins=stand_ins.folders, without=without
        )
        if self._imports.is_needed:
            extras = replace(extras, readable=(*extras.readable, self._imports.probe), writable=(self._imports.notes,))
        if setup.earlier_clock:
            assert self._libfaketime, "The planner asks for it only where the clock can be set."
            assert self._passed_at
            clock = clock_variables(self._libfaketime, self._passed_at)
            extras = replace(extras, variables={**extras.variables, **clock})
            extras = replace(extras, readable=(*extras.readable, self._libfaketime))
        copy = self._copies.take(setup, check)
        files = (path for path, entry in copy.entries.items() if entry.is_file)
        self._commands.warm_up(copy.folder, files, script, deadline - time.monotonic(), check)
        secrets = (
            values_in(copy.folder, self._site.is_secret) if any(map(self._site.is_secret, copy.entries)) else set()
        )
        return _Job(experiment, script, varied, copy, extras, secrets, self._patience(setup))

    def _patience(self, setup: Setup) -> float:
        """Taken from the slowest like run that came to an end. A run that builds may have more to build than it had."""
        slowest = self._slowest.get((setup.whole, bool(setup.after))) or self._slowest.get((True, False))
        if not self._target.is_hang:
            return max(60.0, 10 * slowest) if slowest else float("inf")
        first = max(self._budget / _HANGS_IN_A_BUDGET, 3.0)
        if slowest:
            return max(3 * slowest + 2, first / 3 if self._target.is_incremental else 0)
        return 3 * first if setup.whole or self._target.is_incremental else min(first, _FIRST_WAIT_FOR_A_HANG)

    def _perform(self, job: _Job, deadline: float, stop: threading.Event) -> tuple[Finished, float] | None:
        """Also gives the seconds that it took. None if the deadline cut it short, which must not pass for a hang."""

        def check() -> None:
            if stop.is_set():
                raise _Stopped

        started = time.monotonic()
        seconds = min(job.patience, deadline - started)
        finished = self._commands.run(job.copy.folder, job.script, self._target.variables, job.extras, seconds, check)
        return None if finished.timed_out and seconds < job.patience else (finished, time.monotonic() - started)

    def _read(self, job: _Job, finished: Finished, took: float) -> Ran:
        step, setup = job.experiment
        output = self._commands.cleaned(masked(finished.output, job.secrets))
        if finished.exceeded and not finished.timed_out:
            judged = Judged("other", why=f"It was stopped at the limit of {finished.exceeded}.")
        else:
            reports = {path: masked(report, job.secrets) for path, report in _reports(job.copy)}
            ended = Ended(finished.status, output.decode(errors="replace"), reports, finished.timed_out)
            judged = self._target.judge(ended, setup.whole)
        if doubt := self._imports.doubt(job.extras.variables, job.copy.tree, job.copy.entries, judged.result):
            judged = Judged("other", why=self._note(doubt))
        if judged.result != "other" and not finished.timed_out:
            kind = (setup.whole, bool(setup.after))
            self._slowest[kind] = max(took, self._slowest.get(kind, 0))
        redact = self._site.redactor.redact
        run = Run(
            step=step,
            commit=setup.commit,
            command=redact(job.script),
            result=judged.result,
            seconds=round(took, 2),
            varied=redact(job.varied),
            whole=setup.whole,
            is_still_red=setup.whole and judged.result == "passed" and judged.others_failed,
        )
        outcome = Outcome(
            setup.key, judged.result, judged.missing, judged.others_failed, judged.ran_before, judged.also_failed
        )
        return Ran(outcome, run, output, redact(judged.why))

    def _note(self, doubt: str) -> str:
        self.doubts += [] if doubt in self.doubts else [doubt]
        return doubt


def _reports(copy: Copy) -> Iterator[tuple[str, bytes]]:
    """Those that this run wrote."""
    room = _MOST_REPORT_BYTES
    for path, about in folders.walk(copy.folder) if copy.folder.is_dir() else ():
        is_new = REPORT_FILES.search(path) and stat.S_ISREG(about.st_mode) and not copy.is_as_written(path, about)
        if is_new and about.st_mode & stat.S_IRUSR and (room := room - about.st_size) >= 0:
            yield path, (copy.folder / path).read_bytes()


def _varied(setup: Setup, passed_at: datetime | None) -> str:
    places = [hunk.start for hunk in setup.undone]
    pins = [f"{pin.name} {pin.version}" if pin.version else f"no {pin.name}" for pin in setup.pins]
    parts = [
        setup.after and f"after {_few(list(setup.after), 'tests')}",
        setup.carried and "with the head's tests",
        places and f"with {_few(places, 'hunks')} undone",
        pins and f"with {_few(pins, 'packages swapped')}",
        setup.without and f"without {_few(list(setup.without), 'ignored files')}",
        setup.earlier_clock and passed_at and f"with the clock at {passed_at:%Y-%m-%d %H:%M}",
    ]
    return ", ".join(part for part in parts if isinstance(part, str))


def _few(names: list[str], plural: str) -> str:
    return " and ".join(names) if len(names) <= 2 else f"{len(names)} {plural}"
