"""A log's visible lines, and where each stands among the job's steps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tailplane.facts.diagnosis import Line
from tailplane.logs.ranking import runners
from tailplane.logs.ranking.blame import Blame, ForgeSteps, Step, is_wrap_up, lay_blame
from tailplane.logs.ranking.cues import Flags
from tailplane.logs.ranking.pages import Excerpt
from tailplane.logs.ranking.runner_output import Marks, find_runner_output, latest
from tailplane.logs.reading.cleaning import visible

_CLOSING_LINES = 50
_OPENING_LINES = 10
_SCRIPT_LINES = 30


@dataclass(frozen=True)
class Layout:
    """Each array has one entry for each of `lines`, which leaves out the blank ones."""

    lines: list[Line]
    numbers: NDArray[np.intp]
    blank_before: Flags
    skipped_before: NDArray[np.intp]
    """How many of the log's lines the excerpt lacks between the entry before and this one."""
    step: NDArray[np.intp]
    """An index into `step_names`."""
    step_names: list[str | None]
    opens_step: Flags
    exits: Flags
    """Where a step failed, but for those that are known to have been allowed to."""
    failing_exit: Flags
    """The exits of the steps that failed the job."""
    blame: Blame
    passing_exit: Flags
    annotated: Flags
    folded: Flags
    action_inputs: Flags
    """What the workflow gave an action, which GitHub lists before running it."""
    never_a_cause: Flags
    """What the runner itself says around the job's output."""
    runner_says_failed: bool
    runner_says_passed: bool
    is_cut_off: bool
    """Whether the log begins as a whole job's does, and stops before any step failed or the job ended."""

    def suspects(self, likeliest: int) -> set[int]:
        """The steps in which to look for the cause, given the one with the likeliest line."""
        failed = {*self.blame.failed_the_job, *self.blame.also_failed}
        return failed if likeliest in self.blame.cleared else {*failed, likeliest}

    def lists(self, step: int) -> bool:
        """Whether the step's failure is worth listing when another step's leads."""
        return step in (*self.blame.failed_the_job, *self.blame.also_failed)


def lay_out(excerpt: Excerpt, forge: ForgeSteps | None = None) -> Layout:
    marks = Marks(excerpt)
    texts = [visible(line.decode(errors="replace")).rstrip() for line in excerpt.lines]
    shown = np.array([bool(text) for text in texts], np.bool_)
    annotated, fold_end = marks.of(runners.ANNOTATION), marks.of(runners.FOLD_END)
    opens_step, names, epilogue = _steps(marks, texts)
    step = np.cumsum(opens_step, dtype=np.intp)

    exits = marks.of(runners.FAILING_EXIT)
    after_script = marks.of(runners.AFTER_SCRIPT)
    # GitLab states the result last, but what fails a job is its script, which ended where `after_script` began.
    if after_script.any() and exits[after_script.argmax() :].any():
        exits = after_script
    opening = b"\n".join([b"", *excerpt.lines[:_OPENING_LINES]])
    closing = b"\n".join([b"", *excerpt.lines[-_CLOSING_LINES:]])
    ended = b"\n##[" in marks.text and bool(runners.JOB_ENDED.search(closing))
    tolerated = set(step[marks.of(runners.TOLERATED)].tolist())
    if not ended and tolerated.issuperset(step[exits | annotated].tolist()):
        # An excerpt was chosen for the one failure that it shows.
        tolerated = set()
    exits = exits & ~np.isin(step, list(tolerated))
    starts = [0, *np.flatnonzero(opens_step).tolist(), len(texts)]
    steps = [_step(name, texts[starts[at] : starts[at + 1]][:_SCRIPT_LINES]) for at, name in enumerate(names)]
    exits = _with_failed_actions(exits, annotated & ~np.isin(step, list(tolerated)), step, steps)
    failed_steps = sorted(set(step[exits & shown].tolist()))
    # Only GitHub and Azure both stop at a failure and can be told to go on after one.
    blame = lay_blame(steps, failed_steps, forge, tolerated) if b"\n##[" in marks.text else Blame(failed_steps)
    if forge or tolerated:
        exits &= ~np.isin(step, list(blame.cleared))

    # A stated result overrules a step that was allowed to fail.
    stated_pass = bool(runners.JOB_PASSED.search(closing) or runners.OPENS_PASSED.search(opening))
    stated_failure = bool(runners.JOB_FAILED.search(closing) or runners.OPENS_FAILED.search(opening))
    failed = stated_failure or (bool(exits.any()) and not stated_pass)
    is_open = not (failed or stated_pass or ended or runners.JOB_CLOSING.search(marks.text))
    skipped_so_far = np.array(excerpt.numbers, np.intp) - np.arange(1, len(excerpt.numbers) + 1)
    inputs = latest(marks.of(runners.ACTION_INPUTS)) > latest(fold_end | marks.after_gap | annotated)
    failing_exit = exits & np.isin(step, blame.failed_the_job)
    from_runner = find_runner_output(marks, step, failing_exit) | inputs | opens_step | epilogue

    return Layout(
        lines=[Line(n, text) for n, text in zip(excerpt.numbers, texts, strict=True) if text],
        numbers=np.array(excerpt.numbers, np.intp)[shown],
        blank_before=np.append(True, ~shown)[:-1][shown],
        skipped_before=np.diff(skipped_so_far[shown], prepend=0),
        step=step[shown],
        step_names=names,
        opens_step=opens_step[shown],
        exits=exits[shown],
        failing_exit=failing_exit[shown],
        blame=blame,
        passing_exit=marks.of(runners.STEP_PASSED)[shown],
        annotated=annotated[shown],
        folded=(latest(marks.of(runners.FOLD_START)) > latest(fold_end))[shown],
        action_inputs=inputs[shown],
        never_a_cause=from_runner[shown],
        runner_says_failed=failed,
        runner_says_passed=(stated_pass or ended) and not failed,
        is_cut_off=is_open and bool(runners.JOB_BEGAN.search(opening) or runners.OUTPUT_DROPPED.search(closing)),
    )


def _steps(marks: Marks, texts: list[str]) -> tuple[Flags, list[str | None], Flags]:
    """Where steps open, their names, and the lines that stand between the last step and the job's result."""
    opens = marks.of(runners.STEP)
    found = (name.decode(errors="ignore").strip() for name in runners.STEP.findall(marks.text))
    names = dict(zip(np.flatnonzero(opens).tolist(), found, strict=True))
    if b"\n##[group]Run " in marks.text or b"\n##[section]Starting: " in marks.text or b"\n[Pipeline] " in marks.text:
        # Yarn also echoes `$ command`, but inside a step.
        opens &= ~marks.of(runners.ECHO)
    epilogue = _epilogue(marks, opens)
    # The job's result then falls in the step that it tells of.
    opens &= ~epilogue
    rows = np.flatnonzero(opens).tolist()
    return opens, [None, *(_name(names[row], texts[row + 1 : row + 2]) for row in rows)], epilogue


def _epilogue(marks: Marks, opens: Flags) -> Flags:
    """GitLab's `after_script`, and the stages that Jenkins skips or runs once one has failed."""
    rows = np.arange(len(opens))
    after_script, result = marks.of(runners.AFTER_SCRIPT), marks.of(runners.GITLAB_RESULT)
    if after_script.any():
        return (rows > after_script.argmax()) & (rows < (rows[result][-1] if result.any() else len(rows)))
    ended = marks.of(runners.PIPELINE_ENDED)
    if not ended.any():
        return ended
    stages, start = np.flatnonzero(opens).tolist(), int(ended.argmax())
    idle = {*latest(opens)[marks.of(runners.SKIPPED_STAGE)].tolist(), *rows[marks.of(runners.POST_STAGE)].tolist()}
    while len(stages) > 1 and stages[-1] in idle:
        start = stages.pop()
    return (rows >= start) & (rows <= ended.argmax())


def _name(header: str, following: list[str]) -> str:
    if header.startswith("#!"):
        # CircleCI's log shows a step's shell and script, and not its name.
        return next(filter(None, following), header)
    return header[1:-1] if header.startswith("(") and header.endswith(")") else runners.DURATION.sub("", header)


def _step(name: str | None, lines: list[str]) -> Step:
    shell = next((at for at, text in enumerate(lines) if text.lstrip().startswith("shell: ")), 0)
    return Step(name or "", "\n".join(lines[1:shell]))


def _with_failed_actions(exits: Flags, annotated: Flags, step: NDArray[np.intp], steps: list[Step]) -> Flags:
    """An action that fails has no exit line: its last annotation ends it."""
    exited = set(step[exits].tolist())
    if not all(is_wrap_up(steps[each]) for each in exited):
        return exits
    last = {int(step[row]): row for row in np.flatnonzero(annotated)}
    with_actions = exits.copy()
    with_actions[[row for each, row in last.items() if not exited or each < min(exited)]] = True
    return with_actions
