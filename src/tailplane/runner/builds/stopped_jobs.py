"""Explains a job that the forge stopped. Its reason outranks the log, which may be missing or cut short."""

import hashlib
import re

from tailplane.facts.diagnosis import Category, Citation, Diagnosis, Failure
from tailplane.logs.fingerprint import stable
from tailplane.runner.builds.job_logs import Reading

_CONFIDENCE = 0.95
# The forge's words, the category and the fix.
_KINDS: tuple[tuple[str, Category, str], ...] = (
    (r"payments|spending limit|billing|budget|quota", "resource", "Settle the account's billing or raise its limit."),
    (r"awaiting a runner|not acquired|No runner|not support", "config", "Bring a runner with the job's labels online."),
    (r"execution time|timed out", "resource", "Find what hung or slowed down, or raise the job's time limit."),
    (r"lost comm|shutdown|system failure", "resource", "Rerun it. If it recurs, check the runner's memory and disk."),
    (r"depends on|prerequisites|deploy", "config", ""),
    (r"", "resource", ""),
)  # fmt: skip
# How a first pass words an ending that the log shows.
_TELLS_OF_AN_ENDING = re.compile(r"(?:The job|The log|A process) ")
_RUNNING = re.compile(r" while (.+?) was running")


def ended_by_the_forge(reading: Reading, ending: str, url: str | None) -> Reading:
    """Put the forge's reason first. If the log shows that ending too, keep its account, which may name a test."""
    log, found = reading
    category, fix = next((category, fix) for words, category, fix in _KINDS if re.search(words, ending))
    others = list(found.failures)
    if others and (others[0].summary in ending or _TELLS_OF_AN_ENDING.match(others[0].summary)):
        shown = others.pop(0)
    else:
        # Every time-out has the same words, so the job and its step tell one from another.
        identity = "\0".join([stable(ending), log.job or "", log.step or ""])
        last = [line for line in log.window if line.text.strip()][-1:]
        shown = Failure(
            job=log.job,
            step=log.step,
            category=category,
            summary=ending,
            fingerprint=hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:12],
            url=url,
            evidence=tuple(Citation(source="log", first=n, last=n, quote=text, job=log.job) for n, text in last),
        )
    running = _RUNNING.search(shown.summary)
    summary = f"{ending.rstrip('.')}, while {running[1]} was running" if running else ending
    first = shown.model_copy(update={"summary": summary, "category": category, "confidence": _CONFIDENCE})
    diagnosis = Diagnosis(
        category=category, root_cause=summary, fix=fix, confidence=_CONFIDENCE, evidence=first.evidence
    )
    return Reading(log, found.model_copy(update={"diagnosis": diagnosis, "failures": (first, *others)}))
