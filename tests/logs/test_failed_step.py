"""Which step failed the job, and which lines are the runner's own. Every sample is typed, not captured."""

import pytest

from tailplane.logs.ranking.layout import lay_out
from tailplane.logs.ranking.pages import read_excerpt
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan

EXIT = "##[error]Process completed with exit code 1.\n"
LINT = "src/a.c:3:1: error: unused thing\n"
STALE = "frob: the index is stale\n"


def step(script, output=""):
    return f"##[group]Run {script}\n{script}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}"


def blocks(text):
    return clean([text.encode()], Redactor())


def steps_listed(text, **forge):
    return [failure.step for failure in scan(blocks(text), **forge).first_pass().failures]


@pytest.mark.parametrize(
    "forge",
    [
        {"failed_step": "Run ./frob"},
        {"failed_step": "Frob the index"},
        {"failed_step": "Second", "steps_run": ("Set up job", "First", "Second", "Complete job")},
    ],
)
def test_the_forge_overrules_a_step_that_was_allowed_to_fail(forge):
    log = step("./style", LINT + EXIT) + step("./frob", STALE + EXIT)
    assert steps_listed(log, **forge) == ["Run ./frob"]
    assert scan(blocks(log), **forge).step == "Run ./frob"


def test_with_no_forge_the_step_that_stopped_the_work_leads():
    log = step("./style", "style: cannot read rules\n" + EXIT) + step("make check", "frob: cannot open index\n" + EXIT)
    assert steps_listed(log) == ["Run make check", "Run ./style"]


@pytest.mark.parametrize(
    "first", [step("./frob", STALE + EXIT), f"##[group]Run a/frob@v1\n##[endgroup]\n##[error]{STALE}"]
)
def test_an_upload_that_failed_afterwards_is_not_blamed(first):
    (listed,) = steps_listed(first + step("./upload-results", LINT + EXIT))
    assert "frob" in listed


def test_a_composite_actions_tolerated_step_is_not_blamed():
    tolerated = step("./style", LINT + EXIT) + "##[end-action id=a;outcome=failure;conclusion=success;duration_ms=1]\n"
    assert steps_listed(tolerated + step("./frob", STALE + EXIT)) == ["Run ./frob"]
    assert steps_listed(tolerated + "Cleaning up orphan processes\n") == []


@pytest.mark.parametrize(
    ("log", "name"),
    [
        (
            f"[Pipeline] {{ (Index)\n[Pipeline] sh\n+ ./frob\n{STALE}[Pipeline] }}\n[Pipeline] {{ (Ship)\n"
            'Stage "Ship" skipped due to earlier failure(s)\n[Pipeline] { (Declarative: Post Actions)\n'
            "Error: no mail\n[Pipeline] End of Pipeline\nERROR: script returned exit code 1\nFinished: FAILURE",
            "Index",
        ),
        (
            f"Step 1/2: Index (Command Line) (3s)\n{STALE}Process exited with code 1\n"
            "Step Index (Command Line) failed\nStep 2/2: Ship (Command Line)\n"
            "Build step Ship (Command Line) is skipped because the previous step has failed",
            "Index (Command Line)",
        ),
        (f"#!/bin/bash -eo pipefail\n./frob\n{STALE}Exited with code exit status 1", "./frob"),
        (
            f"$ ./frob\n{STALE}Running after_script\n$ ./mail\nError: cannot send\nERROR: Job failed: exit code 1",
            "./frob",
        ),
    ],
)
def test_each_systems_failed_step_is_found(log, name):
    (failure,) = scan(blocks(log)).first_pass().failures
    assert (failure.step, failure.summary) == (name, STALE.strip())


@pytest.mark.parametrize(
    "scenery",
    [
        "Image: ubuntu\nComplete job name: all\n",
        '##[group]Run if x; then\nif x; then\n  echo "Error: no"\nfi\nshell: bash\nenv:\n  HOME: /h\n##[endgroup]\n',
        '  echo "Error: no"\nshell: bash\n##[endgroup]\n',
        "  PNPM_HOME: /h\n  CI: true\n  ON_ERROR: fail\n##[endgroup]\n",
        "A=1\nB=2\nC=3\nD=4\nON_ERROR=fail\n",
        "[command]/usr/bin/tool --fail\n/usr/bin/docker run --rm image\n",
        "Task         : Bash\nDescription  : Fail on errors\nScript contents:\n./frob --fail\n",
        'Running with gitlab-runner 18\nExecuting "step_script" stage of the job script\n$ ./frob\n',
        "Receiving objects:  10% (1/10)\n",
    ],
)
def test_only_the_jobs_own_output_can_be_a_cause(scenery):
    layout = lay_out(read_excerpt(blocks(scenery + STALE)))
    assert [line.text for line, never in zip(layout.lines, layout.never_a_cause, strict=True) if not never] == [
        STALE.strip()
    ]


def test_a_post_step_is_a_cause_only_when_it_failed_the_job():
    post = "Post job cleanup.\nError: cannot save the cache\n"
    assert steps_listed(step("./frob", STALE + EXIT) + post) == ["Run ./frob"]
    assert "cannot save" in scan(blocks(step("./frob") + post + EXIT)).first_pass().diagnosis.root_cause
