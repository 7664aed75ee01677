"""Which of the steps that logged a failure failed the job."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

_POST = re.compile(r"Post[ -]|Cleaning up orphan|Finalize Job|Complete job|Stop containers", re.IGNORECASE)
_SET_UP = ("Set up job", "Set up runner", "Initialize containers", "Pre ", "Build container for action", "Pull ")
# What workflows run under `if: always()` or `if: failure()`.
_WRAP_UP = re.compile(
    r"upload|artifact|report|codecov|coveralls|junit|publish.{0,20}(?:test|result|coverage)|test.?results?|summary"
    r"|slack|notif|comment|github-script|clean.?up|tear.?down|credentials|compose (?:\S+ ){0,4}(?:down|logs)"
    r"|(?:docker|kubectl) (?:logs|rm|stop|describe)|^(?:Run )?(?:cat|tail|ls|tar|zip|rm|df) ",
    re.IGNORECASE,
)
_WORK = re.compile(
    r"(?:^|[\s/])(?:pytest|tox|nox|unittest|jest|vitest|mocha|rspec|phpunit|ctest|mvnw?|gradlew?|make|cmake|bazel|tsc"
    r"|(?:npm|yarn|pnpm|bun|cargo|go|dotnet|mix|swift|rake|playwright) (?:run )?(?:test|build|check|ci|install)"
    r"|[\w-]*(?:tests?|build)\.(?:sh|py))(?![\w./-])|^(?:Run )?(?:unit |integration )?(?:tests?|build)$",
    re.IGNORECASE | re.MULTILINE,
)
_PLAIN_WORDS = {"run", "the", "and", "with", "for", "action"}


class ForgeSteps(NamedTuple):
    failed_step: str
    steps_run: Sequence[str] = ()


class Step(NamedTuple):
    name: str
    script: str


class Blame(NamedTuple):
    """Which steps failed the job, and which did not. Steps are given by their index in the log."""

    failed_the_job: Sequence[int]
    also_failed: Sequence[int] = ()
    """Their failures are listed after the cause."""
    cleared: Collection[int] = ()
    """Known not to hold the cause."""
    is_chosen: bool = False
    """Whether the forge, or the order of the steps, singles out `failed_the_job`."""


def lay_blame(steps: Sequence[Step], failed: list[int], forge: ForgeSteps | None, tolerated: set[int]) -> Blame:
    named = _named_by(forge, steps, failed) if forge else None
    if named is not None:
        later = [each for each in failed if each > named and not is_wrap_up(steps[each])]
        return Blame([named], later, set(range(len(steps))) - {named, *later}, is_chosen=True)
    if len(failed) < 2:
        return Blame(failed, cleared=tolerated if failed else ())
    cleared = {each for each in failed[1:] if is_wrap_up(steps[each])}
    own = [each for each in failed if each not in cleared]
    work = [at for at, step in enumerate(steps) if _is_work(step)]
    if work and work[-1] > own[-1]:
        # The job went on after every failure, so its steps do not wait on each other.
        return Blame(own, (), cleared | tolerated)
    # A job goes on to build or test only after a failure that was allowed. Other steps may run because of one.
    chosen = next(each for each in own if not work or each >= work[-1])
    return Blame([chosen], [each for each in own if each != chosen], cleared | tolerated, is_chosen=True)


def is_wrap_up(step: Step) -> bool:
    """Whether a step only reports on the job's work, or tidies up after it."""
    return bool(_POST.match(step.name) or (_WRAP_UP.search(step.name) and not _is_work(step)))


def _is_work(step: Step) -> bool:
    return any(_WORK.search(line) and not _WRAP_UP.search(line.split(" -")[0]) for line in _commands(step))


def _commands(step: Step) -> list[str]:
    lines = (line.strip() for line in (step.script or step.name).split("\n"))
    return [line for line in lines if not line.startswith(("#", "echo "))]


def _named_by(forge: ForgeSteps, steps: Sequence[Step], failed: list[int]) -> int | None:
    """The step by its name, else by its place, else the one failed step whose script has most words of the name."""
    name = forge.failed_step
    if _POST.match(name):
        return next((each for each in failed if _POST.match(steps[each].name)), None)
    logged = [at for at, step in enumerate(steps) if step.name.startswith("Run ")]
    listed = [each for each in forge.steps_run if not (each.startswith(_SET_UP) or _POST.match(each))]
    # A composite action logs a header for each of its own steps, and then the two lists do not line up.
    if len(logged) == len(listed) and listed.count(name) == 1 and logged[listed.index(name)] in failed:
        return logged[listed.index(name)]
    if same := [each for each in failed if steps[each].name == name]:
        return same[-1]
    shared = [len(_words(name) & _words(f"{steps[each].name} {steps[each].script}")) for each in failed]
    if len(failed) > 1 and sorted(shared)[-2] == 0 < max(shared):
        return failed[shared.index(max(shared))]
    return None


def _words(text: str) -> set[str]:
    words = re.findall(r"[a-z]{3,}", text.lower().replace("pytest", "pytest test").replace("eslint", "eslint lint"))
    return {word.removesuffix("s") for word in words} - _PLAIN_WORDS
