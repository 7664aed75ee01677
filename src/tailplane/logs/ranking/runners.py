"""What CI runners write around a job's own output: where steps start, and how they and the job ended."""

import re

STEP = re.compile(
    rb"\n(?:"
    # GitHub. A container hook, `Run '…/index.js'`, carries out the step that is already open.
    rb"##\[group\](?=Run (?!'/[^\n']+\.js'))|(?=Post job cleanup\.)|(?=Cleaning up orphan processes)"
    rb"|##\[section\]Starting: "  # Azure
    rb"|\[Pipeline\] \{ (?=\()"  # Jenkins
    rb"|(?:(?:travis_|section_)\S++ )*+\$ "  # Travis, GitLab
    rb"|~~~ "  # Buildkite
    rb"|Step \d+/\d+: "  # TeamCity
    rb"|(?=#!/bin/(?:ba)?sh (?:--login )?-eo pipefail)"  # CircleCI
    rb")([^\n]{1,300})"
)

FAILING_EXIT = re.compile(
    rb"\n(?:"
    rb"##\[error\](?:Process completed with exit code|The (?:process|operation|job|runner|action|task) |[\w.]+ exited)"
    rb"|##\[error\](?:Error: The process |The (?:self-)?hosted runner|We stopped hearing from agent|Script failed with)"
    rb"|Process exited with code -?[1-9]\d*(?: \(Step: [^\n]*)?(?=\n[^\n]*(?:\(Step: |Step [^\n]* failed))"
    # Travis quotes the command, which may span lines. npm-run-all's `ERROR: "lint" exited with 1.` ends no step.
    rb'|(?!ERROR: )[^\n]*" (?:failed and )?exited with [1-9]\d*(?:\.(?![^\n])| during )'
    rb"|No output has been received in the last|The job exceeded the maximum|The log length has exceeded"
    rb"|(?:section_\S++ )*+ERROR: Job failed"
    rb"|ERROR: script returned exit code|Build step [^\n]{1,80} marked build as failure"
    rb"|Exited with code (?:exit status )?[1-9]|Exited with status -?[1-9]"
    rb'|Received "killed" signal|Too long with no output'
    rb"|(?:\xf0\x9f\x9a\xa8 )?Error: (?:The command exited with status|Process completed with exit code)"
    rb")"
)

AFTER_SCRIPT = re.compile(rb"\n(?:section_\S++ )*+Running after_script")
ANNOTATION = re.compile(rb"\n##\[error\]")
JOB_FAILED = re.compile(
    rb"\n(?:Finished: (?:FAILURE|UNSTABLE|ABORTED)|Done\. Your build exited with [1-9]|Build was canceled)"
)
JOB_PASSED = re.compile(rb"\n(?:Finished: SUCCESS|Done\. Your build exited with 0|(?:section_\S++ )*+Job succeeded)")
# GitHub and Azure state no result, but annotate every failure.
JOB_ENDED = re.compile(rb"\n(?:Cleaning up orphan processes|##\[section\]Finishing: Finalize Job)")
STEP_PASSED = re.compile(rb'\n[^\n]*" exited with 0\.')
FOLD_START = re.compile(rb"\n(?:##\[group\]|(?:travis_\S+ )*travis_fold:start:)")
ACTION_INPUTS = re.compile(rb"\n##\[group\]Run \S+(?=\nwith:\n)")
FOLD_END = re.compile(rb"\n(?:##\[endgroup\]|(?:travis_\S+ )*travis_fold:end:)")
ECHO = re.compile(rb"\n\$ ")
JOB_BEGAN = re.compile(
    rb"\n(?:Current runner version: |Running with gitlab-runner |\[Pipeline\] Start of Pipeline"
    rb"|##\[section\]Starting: Initialize job|travis_fold:start:worker_info)"
)
JOB_CLOSING = re.compile(rb"\n(?:Post job cleanup|\[Pipeline\] End of Pipeline|Finished: [A-Z]|Done\. Your build)")
OUTPUT_DROPPED = re.compile(rb"\nJob's log exceeded limit of ")
# TeamCity states the result first.
OPENS_FAILED = re.compile(rb"\nFinished [^\n]{1,40} with status (?:FAILURE|ERROR)")
OPENS_PASSED = re.compile(rb"\nFinished [^\n]{1,40} with status (?:SUCCESS|NORMAL)")
# A step of a composite action that failed under `continue-on-error`.
TOLERATED = re.compile(rb"\n##\[end-action [^\n]*outcome=failure;conclusion=success")
SKIPPED_STAGE = re.compile(rb'\nStage "[^\n]*" skipped due to ')
POST_STAGE = re.compile(rb"\n\[Pipeline\] \{ \(Declarative: Post Actions\)")
# TeamCity adds it to a step's name.
DURATION = re.compile(r"(?<=\)) \((?:\d+[hms]:?)+\)$")
PIPELINE_ENDED = re.compile(rb"\n\[Pipeline\] End of Pipeline")
GITLAB_RESULT = re.compile(rb"\n(?:section_\S++ )*+ERROR: Job failed")
