"""A log's visible lines, and where each stands among the job's steps."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tailplane.facts.diagnosis import Line
from tailplane.logs.cleaning import visible
from tailplane.logs.ranking import runners
from tailplane.logs.ranking.cues import Flags
from tailplane.logs.ranking.pages import Excerpt

_CLOSING_LINES = 50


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
    failing_exit: Flags
    passing_exit: Flags
    annotated: Flags
    folded: Flags
    action_inputs: Flags
    """What the workflow gave an action, which GitHub lists before running it."""
    never_a_cause: Flags
    """What the runner itself says around the job's output."""
    runner_says_failed: bool
    runner_says_passed: bool


def lay_out(excerpt: Excerpt) -> Layout:
    text = b"\n".join([b"", *excerpt.lines])
    starts = np.cumsum([0, *(len(line) + 1 for line in excerpt.lines)])[:-1]
    texts = [visible(line.decode(errors="replace")).rstrip() for line in excerpt.lines]
    shown = np.array([bool(text) for text in texts], np.bool_)

    def marks(pattern: re.Pattern[bytes]) -> Flags:
        return np.isin(starts, [match.start() for match in pattern.finditer(text)])

    def latest(flags: Flags) -> NDArray[np.intp]:
        return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), -1))

    opens_step, annotated = marks(runners.STEP), marks(runners.ANNOTATION)
    names = [name.decode(errors="ignore").strip() for name in runners.STEP.findall(text)]
    if b"\n##[group]Run " in text:
        # Yarn also echoes `$ command`, but inside one of GitHub's steps.
        echoes = marks(runners.ECHO)
        names = [name for name, echo in zip(names, echoes[opens_step], strict=True) if not echo]
        opens_step &= ~echoes
    step = np.cumsum(opens_step, dtype=np.intp)

    failing_exit = marks(runners.FAILING_EXIT)
    after_script = marks(runners.AFTER_SCRIPT)
    # GitLab states the result last, but what fails a job is its script, which ended where `after_script` began.
    if after_script.any() and failing_exit[after_script.argmax() :].any():
        failing_exit = after_script
    # An action that fails has no exit line: its last annotation ends it.
    for index in np.flatnonzero(annotated)[::-1] if not failing_exit.any() else ():
        failing_exit[index] = not failing_exit[step == step[index]].any()
    closing = b"\n".join([b"", *excerpt.lines[-_CLOSING_LINES:]])
    # A stated result overrules a step that was allowed to fail.
    stated_pass = bool(runners.JOB_PASSED.search(closing))
    failed = bool(runners.JOB_FAILED.search(closing)) or (bool(failing_exit.any()) and not stated_pass)
    ended = b"\n##[" in text and bool(runners.JOB_ENDED.search(closing))
    fold_end = marks(runners.FOLD_END)
    after_gap = np.diff(excerpt.numbers, prepend=0) > 1
    skipped_so_far = np.array(excerpt.numbers, np.intp) - np.arange(1, len(excerpt.numbers) + 1)
    inputs = latest(marks(runners.ACTION_INPUTS)) > latest(fold_end | after_gap | annotated)
    set_up = np.arange(len(texts)) <= latest(marks(runners.SET_UP_ENDED)).max(initial=-1)

    return Layout(
        lines=[Line(n, text) for n, text in zip(excerpt.numbers, texts, strict=True) if text],
        numbers=np.array(excerpt.numbers, np.intp)[shown],
        blank_before=np.append(True, ~shown)[:-1][shown],
        skipped_before=np.diff(skipped_so_far[shown], prepend=0),
        step=step[shown],
        step_names=[None, *(name[1:-1] if name.startswith("(") and name.endswith(")") else name for name in names)],
        opens_step=opens_step[shown],
        failing_exit=failing_exit[shown],
        passing_exit=marks(runners.STEP_PASSED)[shown],
        annotated=annotated[shown],
        folded=(latest(marks(runners.FOLD_START)) > latest(fold_end))[shown],
        action_inputs=inputs[shown],
        never_a_cause=(inputs | set_up)[shown],
        runner_says_failed=failed,
        runner_says_passed=(stated_pass or ended) and not failed,
    )
