"""Decides whose failure it is. A wrong "not your change" is the worst answer, so every doubt gives `unknown`."""

from collections.abc import Sequence

from tailplane.attribution.counterevidence import against_base, against_flake, is_often_outside
from tailplane.attribution.environment import describe_drift, judge_drift, suspects
from tailplane.attribution.evidence import RERUN_THE_FLAKE, Evidence, Verdict, doubted
from tailplane.attribution.links import Link, link_between, shown
from tailplane.attribution.ordering import NOT_THE_CHANGE
from tailplane.attribution.sameness import is_covered_by, is_generic, new_part, twin_among
from tailplane.facts.diagnosis import OUTSIDE, Failure

# These stay broken once they break, so a pass before the failure says nothing of a rerun.
_LASTING = ("permission", "config", "dependency")
_TELL_THE_BASE = "Tell whoever owns the base branch, and rebase once it is mended."


def judge(failure: Failure, evidence: Evidence) -> Verdict:
    verdict = _weigh(failure, evidence)
    # A pass of the same commit clears the change whatever the cause. Other verdicts need the cause to be right.
    is_rerun = evidence.rerun is not None and verdict.attribution == "flaky"
    if verdict.attribution in NOT_THE_CHANGE and not failure.is_sure and not is_rerun:
        return doubted(" ".join(verdict.because), "But that error may not be what failed the job.")
    return verdict


def _weigh(failure: Failure, evidence: Evidence) -> Verdict:
    rerun, base, drift = evidence.rerun, evidence.base, evidence.drift
    bearing = suspects(failure, evidence)
    if rerun:
        passed = f"The same commit passed this job on {rerun.where}."
        is_unchanged = drift is not None and not drift.versions and failure.category not in _LASTING
        if rerun.is_later or is_unchanged:
            return Verdict("flaky", (passed,), fix=RERUN_THE_FLAKE)
        if not (drift and bearing):
            versions = f" {describe_drift(drift, ())}" if drift and drift.versions else ""
            return doubted(passed, f"That was earlier, so something outside may have broken since.{versions}")
    elif base and (twin := twin_among(base.failures, failure)) and is_covered_by(twin, failure):
        same = f"{_what_fails(failure)} the same way on {base.where}."
        if doubt := against_base(failure, twin, (evidence.edits if base.edits is None else base.edits) or ()):
            return doubted(same, doubt)
        because = (same, describe_drift(drift, bearing)) if drift and bearing else (same,)
        return Verdict("base-broken", because, fix=_TELL_THE_BASE)
    if drift and bearing:
        return judge_drift(failure, evidence, drift, bearing)

    link = link_between(evidence.edits or (), failure, evidence.failing_source, evidence.failing_line)
    context = _comparisons(failure, evidence)
    for retried in evidence.base_retried:
        if is_covered_by(twin_among(retried.failures, failure), failure):
            flaked = f"{retried.where} failed the same way, then passed on retry."
            if doubt := against_flake(failure, evidence):
                return doubted(flaked, doubt)
            return Verdict("flaky", (flaked, "The diff does not touch the failing code."), fix=RERUN_THE_FLAKE)
    if base and (twin := twin_among(base.failures, failure)) and (new := new_part(failure, twin)):
        tie = link_between(evidence.edits or (), new)
        if tie and tie.by == "line" and failure.category not in OUTSIDE:
            return Verdict("this-change", (tie.reason, *context), shown(tie.lines), more_changed_lines=tie.unshown)
    if link and _blames_the_change(link, failure, evidence):
        return Verdict("this-change", (link.reason, *context), shown(link.lines), more_changed_lines=link.unshown)
    return Verdict("unknown", (*_doubts(link, failure, evidence), *context))


def _blames_the_change(link: Link, failure: Failure, evidence: Evidence) -> bool:
    base = evidence.base
    # A diff since the last green run also holds whatever broke the base.
    if base and not base.passed and (not base.failures or twin_among(base.failures, failure)):
        return False
    if failure.category in OUTSIDE:
        return False
    if link.by == "line":
        return True
    if is_generic(failure) or is_often_outside(failure):
        return False
    # A weaker link needs the job to have passed without the change. Giving --base asserts that it did.
    # Nearly any test imports something that was edited, so that needs the base's own result.
    return base.passed if base else link.by != "import"


def _comparisons(failure: Failure, evidence: Evidence) -> list[str]:
    base, drift, said = evidence.base, evidence.drift, []
    if base and base.passed:
        said.append(f"This job passes on {base.where}.")
    elif base and base.spared_job:
        said.append(f"This job also fails on {base.where}, but {base.spared_job} passes there and fails here.")
    elif base and base.unmatched_job:
        said.append(f"The same error is on {base.where}, but was not found there in {base.unmatched_job}.")
    elif base and (twin := twin_among(base.failures, failure)) and not is_generic(failure):
        said.append(f"The same error is on {base.where}, but {_beyond(twin, failure)}.")
    elif base and _is_worded_alike_elsewhere(base.failures, failure):
        said.append(f"The same message is on {base.where}, but not in {failure.tests[0]}.")
    elif base and base.failures and not is_generic(failure):
        said.append(f"This job also fails on {base.where}, but with another error.")
    elif base:
        said.append(f"This job also fails on {base.where}, but nothing shows that the cause is the same.")
    elif drift:
        said.append(f"This job passed on {drift.where}.")
    return [*said, describe_drift(drift, ())] if drift else said


def _is_worded_alike_elsewhere(others: Sequence[Failure], failure: Failure) -> bool:
    """Whether other tests fail with these words, and this one does not."""
    alike = [other for other in others if other.summary == failure.summary]
    return bool(alike and failure.tests) and all(failure.tests[0] not in other.tests for other in alike)


def _doubts(link: Link | None, failure: Failure, evidence: Evidence) -> Sequence[str]:
    if is_generic(failure):
        return ["The log does not name a cause that could be compared."]
    said = [link.reason] if link else []
    if evidence.edits is None:
        said.append("There is no diff to compare with.")
    elif not link:
        said.append("Nothing in the diff is tied to this error.")
    if is_often_outside(failure):
        said.append("An error of this kind often comes from outside the code, but no rerun has shown that.")
    return said


def _beyond(twin: Failure, failure: Failure) -> str:
    old = set(twin.tests)
    new = [test for test in failure.tests if test not in old]
    if not new and failure.count <= twin.count:
        return "not everything that is reported here is reported there"
    if not new:
        return f"its count there is {twin.count} and here {failure.count}"
    return f"not in {new[0]}" + (f" or {len(new) - 1} more that fail here" if len(new) > 1 else "")


def _what_fails(failure: Failure) -> str:
    if len(failure.tests) > 1:
        return "These tests fail"
    return f"This {'test' if failure.tests else 'job'} fails"
