"""A job that was cut short: timed out, hung, killed, crashed, cancelled, out of disk or without a runner."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import places
from tailplane.logs.sightings.running import Running, named_in_stack, running_test, went_on
from tailplane.logs.sightings.sighting import Sighting
from tailplane.logs.sightings.wording import states_error

ENDING = "ending"

_NO_DISK = "ran out of disk space"
_NO_MEMORY = "ran out of memory"
_NOT_STARTED = "never started"
_LOST = "lost its runner"
_TIMED_OUT = "timed out"
_HUNG = "hung"
_TOO_LOUD = "was stopped for printing too much"
_CRASHED = "crashed"
_KILLED = "was killed"
_TERMINATED = "was told to stop"
_CANCELLED = "was cancelled"
# GitHub's log has the same words for both.
_STOPPED = "was cancelled or timed out"
_INTERRUPTED = "was interrupted"
# Where a log tells of several, the earlier of these is the reason for the later.
_DEEPEST_FIRST = (
    _NO_DISK, _NO_MEMORY, _NOT_STARTED, _LOST, _TIMED_OUT, _HUNG, _TOO_LOUD, _CRASHED, _CANCELLED, _STOPPED, _KILLED,
    _TERMINATED, _INTERRUPTED,
)  # fmt: skip


class _Words(NamedTuple):
    how: str
    keyword: str
    pattern: str
    final: bool = True
    """False where a job may print it and go on, so that it counts only among the last lines."""
    names_cause: bool = False
    """Whether the words alone identify the failure, whichever test was running."""


_JOB = r"(?:\S*sh: |\S+: )?(?:line \d+: +)?(?:\d+ +)?"
_WORDS = (
    _Words(_TIMED_OUT, "maximum ", r"The job .*maximum (?:execution )?time", names_cause=True),
    _Words(_TIMED_OUT, "has timed out", r"(?:Error: )?The (?:action .*|task )has timed out", names_cause=True),
    _Words(_TIMED_OUT, "took longer than", r"ERROR: Job failed: execution took longer than ", names_cause=True),
    _Words(_TIMED_OUT, "timeout was exceeded", r"WARNING: step_script could not run to completion"),
    _Words(_TIMED_OUT, "imeout", r"Timeout has been exceeded|Cancelling nested steps due to timeout"),
    _Words(_TIMED_OUT, "Execution timeout", r"Execution timeout$", False),
    _Words(_TIMED_OUT, "Build timed out", r"Build timed out"),
    _Words(_TIMED_OUT, "running for more than", r"The build .* has been running for more than .*Terminating"),
    _Words(_TIMED_OUT, "Timeout of", r"(?:Error: )?Final attempt failed\. Timeout of \d+ms hit"),
    _Words(_TIMED_OUT, "Timeout", r"\++ Timeout \++$|Timeout \([\d:.]+\)!$|Timeout \(\d+ minutes\) reached", False),
    _Words(_TIMED_OUT, "timeout in the fork", r".*There was a timeout in the fork", False),
    _Words(_HUNG, "No output has been", r"No output has been received in ", names_cause=True),
    _Words(_HUNG, "Too long with no", r"Too long with no output", names_cause=True),
    _Words(_TOO_LOUD, "log length", r"The job exceeded the maximum log length", names_cause=True),
    _Words(_NO_MEMORY, "heap out of memory", r"FATAL ERROR: ", names_cause=True),
    _Words(_NO_MEMORY, "OOMKilled", r"ERROR: Job failed.*OOMKilled"),
    _Words(_NO_MEMORY, "OOMKilled", r"(?!.*(?i:OOMKilled\W+false)).*OOMKilled", False),
    _Words(_NO_MEMORY, "ut of memory", r".*Out of memory: Kill|fatal error: runtime: out of memory", False),
    _Words(_NO_MEMORY, "memory allocation of", r"memory allocation of \d+ bytes failed", False),
    _Words(_NO_DISK, "o space left on device", r"(?!.*(?i:warn))", False, True),
    _Words(_NO_DISK, "not enough space on the disk", r"(?!.*(?i:warn))", False, True),
    _Words(_NO_DISK, "isk quota exceeded", r"(?!.*(?i:warn))", False, True),
    _Words(_NOT_STARTED, "system failure", r"ERROR: Job failed \(system failure\): prepare environment"),
    _Words(_NOT_STARTED, "The job was not", r"The job was not (?:started because|acquired by)"),
    _Words(_NOT_STARTED, "failed to come online", r"(?:Error: )*pod failed to come online"),
    _Words(_LOST, "system failure", r"ERROR: Job failed \(system failure\)(?!.*(?:pull|image))"),
    _Words(_LOST, "shutdown signal", r"(?:Error: )?The (?:runner|agent) has received a shutdown signal"),
    _Words(_LOST, "lost communication", r"(?:Error: )?The (?:self-)?hosted runner.* lost communication"),
    _Words(_LOST, "stopped hearing", r"We stopped hearing from agent"),
    _Words(_LOST, "Agent", r"(?:ERROR: |\S+Exception: )?Agent (?:was removed|went offline during the build)"),
    _Words(_LOST, "ChannelClosedException", r"(?:FATAL: |Caused: )?hudson\.remoting\.ChannelClosedException", False),
    _Words(_LOST, "status -1", r"Exited with status -1 \(agent lost\)"),
    _Words(_CRASHED, "Fatal Python error", r".*error: (?:Segmentation|Aborted|Bus error|Illegal|Float)", False),
    _Words(_CRASHED, "[BUG] ", r".*\[BUG\] (?:Segmentation fault|Bus Error|Illegal instruction)", False),
    _Words(_CRASHED, "Segmentation fault", rf"{_JOB}Segmentation fault(?:$|:? +[(\d]|  )", False),
    _Words(_CRASHED, "(core dumped)", rf"{_JOB}[A-Z][\w /]+\(core dumped\)", False),
    _Words(_KILLED, "Killed", rf"{_JOB}Killed(?:$|: 9|  )", False),
    _Words(_KILLED, '"killed" signal', r'Received "killed" signal'),
    _Words(_KILLED, "SIGKILL", r".*(?:signal:? (?:9, )?\W?|killed (?:with|by) )SIGKILL", False),
    _Words(_CANCELLED, "Job failed", r"ERROR: Job failed: (?:canceled|aborted)"),
    _Words(_CANCELLED, "Aborted by ", r"Aborted by [\w .@-]+$", False),
    _Words(_CANCELLED, "cancel", r"Build was canceled|# Received cancellation signal", False),
    _Words(_STOPPED, "Finished: ABORTED", r"Finished: ABORTED"),
    _Words(_STOPPED, "peration was canceled", r"(?:Error: )?The operation was canceled\.$", False),
    _Words(_INTERRUPTED, "KeyboardInterrupt", r"!+ KeyboardInterrupt !+$", False),
)  # fmt: skip
# A shell gives 128 plus the signal's number, `timeout` gives 124, and Windows gives its own status.
_STATUSES = {
    "124": (_TIMED_OUT, ""),
    "130": (_INTERRUPTED, "SIGINT"),
    "132": (_CRASHED, "SIGILL"),
    "134": (_CRASHED, "SIGABRT"),
    "136": (_CRASHED, "SIGFPE"),
    "137": (_KILLED, "SIGKILL, often for lack of memory"),
    "139": (_CRASHED, "SIGSEGV"),
    "143": (_TERMINATED, "SIGTERM"),
    "-1073741819": (_CRASHED, "access violation"),
    "3221225477": (_CRASHED, "access violation"),
    "-1073741571": (_CRASHED, "stack overflow"),
}
_STATUS = r"(?i).*?(?:exit(?:ed)?(?: with)?(?: code| status| value)*:?|non-zero code:|\] Error) '?{}(?![\w-]|\.\d)"
# What a runner prints once a step's own output has ended.
_CLOSING = r"Running after_script|Uploading artifacts for failed|Cleaning up project dir|Stage \".*\" skipped due to"
_FILLER = r"\[Pipeline\] |Finished: |Also: |at |\.\.\. \d+ more"
_WAITING = (
    r"\W*(?:Jest did not exit|A worker process has failed to exit|close timed out after|Unschedulable: "
    r"|Tests closed successfully but something prevents|Waiting for (?:file changes|cache lock)|Watch Usage"
    r"|Blocking waiting for file lock)|.*(?:\[[Yy]/[Nn]\]|\([Yy]/[Nn]\)|[Pp]assword(?: for \S+)?:)\W*$"
)
_WHY_124 = r"(?i).*(?:timed out|time limit|took (?:longer|more|>))"
_LAST_LINES = 40
_LONGEST_STACK = 400
_QUOTED = 110


class _Stop(NamedTuple):
    how: str
    at: int
    signal: str = ""
    names_cause: bool = False


def with_ending(page: Page, reports: Sequence[Sighting]) -> list[Sighting]:
    """The tools' reports, and how the step ended if it was cut short and none of them is why."""
    end = page.first(_CLOSING, range(len(page))) if page.has("after_script") or page.has("skipped due") else None
    end = len(page) if end is None else end
    verdicts = [each for each in reports if each.firm]
    in_a_test = {at for each in verdicts if each.test and not each.outline for at in each.span[:-1]}
    stops = [each for each in _stops(page, end) if each.at not in in_a_test]
    if not stops:
        return list(reports)
    stop = min(stops, key=lambda each: (_DEEPEST_FIRST.index(each.how), not each.names_cause, each.at))
    stopped = min(end, *(each.at for each in stops))
    running = None if stop.how == _NOT_STARTED else _running(page, stop, stopped)
    if not stop.names_cause and _is_explained(page, stop, verdicts, running, stopped):
        then = f"the job then {stop.how}" if stop.how in (_TIMED_OUT, _CANCELLED, _STOPPED, _LOST) else None
        return [each._replace(headline=f"{each.shown} ({then})") if each.firm and then else each for each in reports]
    if stop.how in (_NO_DISK, _NO_MEMORY) and any(_tells_of(page, each, stop) for each in verdicts):
        return list(reports)
    signal = next((each.signal for each in stops if each.how == stop.how and each.signal), "")
    ending = _sighting(page, stop._replace(signal=signal), running, stopped)
    return sorted([*(each for each in reports if each.at != stop.at or each.test), ending], key=lambda each: each.at)


def cut_off(page: Page) -> str:
    """What to say of a log that stops on this page, before its job did."""
    running = running_test(page, len(page))
    return f"The log is cut off at line {page.lines[-1].n}{f', while {running.name} was running' if running else ''}"


def only_passing_tests_erred(page: Page) -> bool:
    last_error = next((at for at in range(len(page))[::-1][:_LONGEST_STACK] if states_error(page.text(at))), None)
    return last_error is not None and went_on(page, last_error - 1, len(page))


def _stops(page: Page, end: int) -> Iterator[_Stop]:
    own = (at for at in range(end)[::-1] if not compiled(_FILLER).match(page.text(at)))
    last = [at for at, _ in zip(own, range(_LONGEST_STACK), strict=False)]

    def is_last(at: int, reach: int) -> bool:
        return bool(last) and last[:reach][-1] <= at < end and not went_on(page, at, end)

    for words in _WORDS:
        # A dump of every thread's stack follows these.
        reach = _LONGEST_STACK if words.keyword in ("Timeout", "Fatal Python error", "[BUG] ") else _LAST_LINES
        for at, _ in page.find(words.keyword, words.pattern):
            if words.final or is_last(at, 3 if words.how == _STOPPED else reach):
                yield _Stop(words.how, at, names_cause=words.names_cause)
    closing = [*last[:_LAST_LINES], *range(end, len(page))[-5:]]
    for at in closing:
        for status, (how, signal) in _STATUSES.items():
            if status in page.texts[at] and compiled(_STATUS.format(status)).match(page.text(at)):
                is_result = page.text(at).startswith(("ERROR: Job failed", "ERROR: script returned"))
                # Compose reports the containers that it stops itself.
                is_teardown = compiled(r"\S+[-_]\S+ exited with code \d+$").match(page.text(at))
                if is_result or (is_last(at, _LAST_LINES) and not is_teardown):
                    yield _Stop(how, at, signal)


def _running(page: Page, stop: _Stop, stopped: int) -> Running | None:
    dumped = named_in_stack(page, range(stop.at, min(stop.at + _LONGEST_STACK, len(page))))
    return dumped or running_test(page, stopped)


def _is_explained(page: Page, stop: _Stop, verdicts: list[Sighting], running: Running | None, stopped: int) -> bool:
    """Whether a tool's report says more of why the step stopped than the way that it stopped does."""
    if not verdicts:
        return False
    if stop.how in (_CANCELLED, _STOPPED, _INTERRUPTED, _TERMINATED) and not running:
        return True
    last = max(verdicts, key=lambda each: each.at)
    if stop.how in (_CRASHED, _KILLED) and (last.at >= stop.at or not running):
        return True
    return any(each.category == "resource" for each in verdicts) or not (running or went_on(page, last.at, stopped))


def _tells_of(page: Page, verdict: Sighting, stop: _Stop) -> bool:
    return verdict.at == stop.at or page.text(stop.at)[-20:] in verdict.shown


def _sighting(page: Page, stop: _Stop, running: Running | None, stopped: int) -> Sighting:
    words, span = page.text(stop.at), range(stop.at, stop.at + 1)
    hint = page.first(_WAITING, range(stopped)[::-1][: _LAST_LINES if stop.how != _NOT_STARTED else 5])
    if hint is not None and (went_on(page, hint, stopped) or stop.how in (_CRASHED, _NO_DISK, _NO_MEMORY)):
        hint = None
    how = _HUNG if hint is not None and stop.how in (_STOPPED, _CANCELLED) else stop.how
    if hint is None and stop.how == _TIMED_OUT:
        hint = page.first(_WHY_124, range(stopped)[::-1][:3])
    subject = "A process" if stop.how in (_CRASHED, _KILLED) else "The job"
    said = [words.strip("!+ ")]
    if hint is not None:
        said.insert(0, _shortened(page.text(hint)))
    during = f" while {running.name} was running" if running else ""
    headline = f"{subject} {how}{f' ({stop.signal})' if stop.signal else ''}{during}: {' … '.join(said)}"
    # A crash is the code's doing, and no shortage.
    is_crash = stop.how == _CRASHED
    return Sighting(
        ENDING,
        ("test" if running else "inconclusive") if is_crash else "resource",
        words if stop.names_cause else f"{compiled(r'[0-9]+ +(?=[A-Z])').sub('', words)}{during}",
        stop.at,
        span,
        locations=places(page, span) if stop.names_cause else (),
        also=tuple(at for at in (running.at if running else None, hint) if at is not None),
        headline=headline,
    )


def _shortened(text: str) -> str:
    return text if len(text) <= _QUOTED else text[:_QUOTED].rsplit(" ", 1)[0]
