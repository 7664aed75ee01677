"""The lines that a runner puts around a job's own output, none of which is ever the cause of a failure."""

import re

import numpy as np
from numpy.typing import NDArray

from tailplane.logs.ranking import runners
from tailplane.logs.ranking.cues import Flags
from tailplane.logs.ranking.pages import Excerpt

_MARKUP = rb"(?:(?:travis_|section_)\S++ )*+"
_SET_UP_ENDED = re.compile(
    rb"\n(?:Complete job name: |##\[section\]Finishing: Initialize job|(?:section_\S++ )*+Executing \"step_script\""
    rb"|Step 1/\d+: |travis_fold:end:system_info)"
)
_POST_STEP = re.compile(
    rb"\n(?:Post job cleanup\.|Cleaning up orphan processes|##\[section\]Starting: (?:Finalize Job|Post-job: )"
    rb"|~~~ (?:Uploading artifacts|Running [^\n]*(?:post-command|pre-exit) hook))"
)
_LINES = re.compile(
    rb"\n%b(?:"
    # Echoed commands.
    rb"(?:##)?\[command\]|(?:\++ |/usr/bin/)docker (?:run|create|exec) | > git [^\n]* # timeout=\d"
    rb"|declare -x \w+=|##\[(?:debug\]|start-action |end-action |section\])|\[Pipeline\] "
    rb"|Generating script\.|=+ Starting Command Output|Starting: /\S+/custom_script|in directory: /"
    # Progress.
    rb"|(?:remote: )?(?:Counting|Compressing|Receiving|Resolving|Updating|Enumerating) (?:objects|deltas|files): "
    rb"|[0-9a-f]{12}: (?:Pull|Wait|Download|Verifying|Extracting|Already)|Progress(?: \(\d+\))?: "
    rb"|Received \d+ of \d+ \(|(?:\[INFO\] )?Download(?:ing|ed) from [\w.-]+: "
    # Closing words.
    rb'|Finished: (?:FAILURE|UNSTABLE|SUCCESS|NOT_BUILT)|Stage "[^\n]*" skipped due to |Failed in branch '
    rb"|Build step [^\n]* (?:is skipped because|marked build as|changed build result)|Step [^\n]*\) failed(?![^\n])"
    rb"|Build finished(?![^\n])|Publishing (?:internal )?artifacts|Finished [^\n]{1,40} with status "
    rb"|Done\. Your build exited|Your build has been stopped|CircleCI received exit code"
    rb"|Cleaning up (?:project directory|file based)|user command error: |\^\^\^ \+\+\+"
    rb"|(?:Also: +)?org\.jenkinsci\.plugins\.workflow\.actions\.ErrorAction"
    rb"|##\[error\](?:Executing the custom container implementation failed|Docker (?:build|run) failed with exit)"
    rb")" % _MARKUP
)
_BLOCKS = re.compile(
    rb"\n(?:"
    # GitHub's header of a step: its script or inputs, shell and environment.
    rb"##\[group\]Run [^\n]*+(?:\n(?!##\[)[^\n]*+)*+(?=\n##\[endgroup\])"
    # The same where the marks are gone, or the log starts in the middle of one.
    rb"|(?: *shell: [^\n]*\{0\}[^\n]*+\n)? *(?:env|with):(?:\n {2,}[\w.-]+:(?: [^\n]*+)?(?![^\n]))++"
    rb"|  [A-Z0-9]+_\w+: [^\n]*+(?:\n  [A-Z][A-Z0-9_]+:[^\n]*+){2,}+"
    # The output of `env`, and CircleCI's listing.
    rb"|(?: {0,2}[A-Za-z_]\w*+=[^\n]*+\n){5,}+(?<=\n)"
    # Azure's banner of a task, and its script.
    rb"|Task {9}: [^\n]*+(?:\n(?:Description|Version|Author|Help) +: [^\n]*+)++|Script contents:\n[^\n]*+"
    rb"|#!/bin/(?:ba)?sh (?:--login )?-eo pipefail\n[^\n]*+"  # CircleCI
    rb"|\[Pipeline\] sh\n\+ [^\n]*+"  # Jenkins
    rb"|(?:section_\S++ )*+Uploading artifacts for failed job(?:\n(?!(?:section_\S++ )*+ERROR: Job )[^\n]*+)*+"
    rb")"
)
_TRAVIS_AFTER = re.compile(rb"\n%btravis_fold:start:(?:after_script|after_success|cache\.2)" % _MARKUP)
# Travis quotes a script of several lines when it ends, which shows how many lines its echo took.
_TRAVIS_SCRIPT = re.compile(
    rb'The command "(?![^\n]*" failed\. Retrying)[^\n]*+\n((?:[^\n]*+\n){0,60}?[^\n]*)" (?:failed and )?exited with \d'
)
_HEADER_CUT = re.compile(
    rb"(?:\n(?!##\[)[^\n]*+){0,200}?\n(?:shell: |env:\n)[^\n]*+(?:\n(?!##\[)[^\n]*+)*+(?=\n##\[endg)"
)


class Marks:
    """Finds the lines of an excerpt that match a pattern, which names a line's start by the newline before it."""

    def __init__(self, excerpt: Excerpt) -> None:
        self.lines = excerpt.lines
        self.text = b"\n".join([b"", *excerpt.lines])
        self.after_gap: Flags = np.diff(excerpt.numbers, prepend=0) > 1
        self._starts = np.cumsum([0, *(len(line) + 1 for line in excerpt.lines)])[:-1]

    def of(self, pattern: re.Pattern[bytes]) -> Flags:
        flags = np.zeros(len(self.lines), np.bool_)
        flags[np.searchsorted(self._starts, [match.start() for match in pattern.finditer(self.text)])] = True
        return flags

    def within(self, matches: list[re.Match[bytes]]) -> Flags:
        """Every line of each match, up to the first line that the excerpt lacks."""
        flags = np.zeros(len(self.lines), np.bool_)
        for match in matches:
            start, stop = np.searchsorted(self._starts, [match.start(), match.end() - 1])
            gaps = np.flatnonzero(self.after_gap[start + 1 : stop])
            flags[start : start + 1 + gaps[0] if len(gaps) else stop] = True
        return flags


def latest(flags: Flags) -> NDArray[np.intp]:
    """For each line, the last one flagged up to it, or -1."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), -1))


def find_runner_output(marks: Marks, step: NDArray[np.intp], failing_exit: Flags) -> Flags:
    rows = np.arange(len(step))
    ended = marks.of(_SET_UP_ENDED)
    # A log may hold several jobs, or quote one. Only what precedes any failure is set-up.
    set_up = rows <= (ended.argmax() if ended.any() and not failing_exit[: ended.argmax()].any() else -1)
    post = np.isin(step, step[marks.of(_POST_STEP)]) & ~np.isin(step, step[failing_exit])
    post |= latest(marks.of(_TRAVIS_AFTER)) > latest(marks.of(runners.FOLD_END) | failing_exit | marks.after_gap)
    blocks = [*_BLOCKS.finditer(marks.text), *filter(None, [_HEADER_CUT.match(marks.text)])]
    return np.asarray(set_up | post | marks.of(_LINES) | marks.within(blocks) | _travis_scripts(marks, failing_exit))


def _travis_scripts(marks: Marks, failing_exit: Flags) -> Flags:
    script: set[bytes] = set()
    for found in _TRAVIS_SCRIPT.finditer(marks.text):
        if not re.search(rb'" (?:failed and )?exited with ', found[0][: found.start(1) - found.start()]):
            script.update(found[1].split(b"\n"))
    return np.array([line in script for line in marks.lines], np.bool_) & ~failing_exit
