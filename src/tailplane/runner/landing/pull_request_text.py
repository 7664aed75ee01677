"""A change's branch name, title and description. Nothing that a model wrote can make the forge act."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from urllib.parse import quote

from tailplane.facts.claim import Claim
from tailplane.facts.intent import ItemSubject, RunSubject
from tailplane.facts.lifecycle import Evaluated
from tailplane.facts.loop import TITLE_CHARS, LandingProposed
from tailplane.facts.record import current_attempt, newest
from tailplane.facts.repairs import RepairChosen
from tailplane.facts.testing import TestsRan
from tailplane.reports.escaping import code_block, code_span, fit_markdown, markdown_text, one_line
from tailplane.reports.markdown import row_as_markdown
from tailplane.reports.prose import inert_markdown
from tailplane.reports.repairs import repair_rows
from tailplane.reports.wording import shortened

# GitHub takes 65,536 characters, and the checks must fit after the description.
_DESCRIPTION_BYTES = 45_000
_BODY_BYTES = 65_000
_TESTS_BYTES = 40_000
_REPAIR_BYTES = 12_000
_MOST_ITEMS = 50
_TICKET_CHARS = 40
# A title or a commit message has no code spans to hide in, so a word joiner breaks each mention, reference and order.
_ACTED_ON = re.compile(
    r"@(?=\w)|[#!](?=\d)|GH-(?=\d)|:(?=//)|^/|\[(?=(?:skip|no|ci|actions)[ _-])|^skip(?=-checks)", re.IGNORECASE
)


def branch_name(claim: Claim) -> str:
    template = claim.envelope.destination.branch.removeprefix("refs/heads/")
    ticket = re.sub(r"[^A-Za-z0-9_]+", "-", _ticket(claim))[:_TICKET_CHARS].strip("-") or "no-ticket"
    name = template.replace("{flight}", str(claim.flight)).replace("{ticket}", ticket)
    return re.sub(r"\.lock(?=/|$)", "-lock", name)


def title_of(claim: Claim) -> str:
    proposal = newest(current_attempt(claim.earlier), LandingProposed)
    written = proposal.title if proposal else claim.intent.headline
    title = shortened(one_line(written), TITLE_CHARS) or f"Flight {claim.flight}"
    return _ACTED_ON.sub("\\g<0>\u2060", title)


def body_of(claim: Claim) -> str:
    attempt = current_attempt(claim.earlier)
    proposal, evaluated, tests = newest(attempt, LandingProposed), newest(attempt, Evaluated), newest(attempt, TestsRan)
    description = inert_markdown(proposal.description) if proposal else "The agent gave no description."
    parts = ["---", *_link(claim)]
    if repair := newest(attempt, RepairChosen):
        parts.append(fit_markdown("\n\n".join(map(row_as_markdown, repair_rows(repair))), _REPAIR_BYTES))
    verdicts = evaluated.obligations if evaluated else {}
    for heading, check in (("Checks", "machine"), ("Approvals", "human")):
        rows = [
            f"- {'✓' if verdict.state == 'satisfied' else '✗'} {code_span(name)}: {markdown_text(verdict.why)}"
            for name, verdict in verdicts.items()
            if claim.envelope.obligations[name].check == check and verdict.state != "not-attached"
        ]
        parts += [f"**{heading}**", "\n".join(rows)] if rows else []
    if tests and tests.comparison:
        parts.append(fit_markdown("\n\n".join(_tests(tests, claim.flight)), _TESTS_BYTES))
    if tests and not tests.sandboxed:
        parts.append("The tests ran without a sandbox.")
    model = f" with {code_span(claim.model)}" if claim.model and (not repair or repair.by_model) else ""
    parts.append(f"Made by tailplane{model}. The record: `tailplane show {claim.flight}`.")
    checks = "\n\n".join(parts)
    room = min(_DESCRIPTION_BYTES, max(_BODY_BYTES - len(checks.encode()) - 2, 1000))
    return fit_markdown(f"{fit_markdown(description, room)}\n\n{checks}", _BODY_BYTES)


def _tests(tests: TestsRan, flight: int) -> Iterator[str]:
    yield "**Tests**"
    yield "\n".join(f"- {when}: {counts}" for when, counts in tests.before_and_after.items())
    for concern in tests.comparison.concerns if tests.comparison else ():
        yield f"⚠ **{concern.heading}**"
        for item in concern.items[:_MOST_ITEMS]:
            yield f"- {code_span(item.name)}"
            if item.lines:
                yield code_block("\n".join(item.lines), "diff")
        if more := concern.more + len(concern.items[_MOST_ITEMS:]):
            yield f"And {more:,} more: see `tailplane show {flight} --json`."


def _ticket(claim: Claim) -> str:
    match claim.intent.subject:
        case ItemSubject(address=address, is_mentioned=False):
            return address.id if address else PurePath(claim.intent.text).stem
        case RunSubject(run=run):
            return f"run-{run.id}"
    return ""


def _link(claim: Claim) -> list[str]:
    match claim.intent.subject:
        case ItemSubject(url=str(url), is_mentioned=False):
            return [f"Ticket: <{quote(url, safe=':/%')}>"]
        case RunSubject(run=run):
            return [f"Failed run: <{quote(run.url, safe=':/%')}>"]
    return [f"Asked for: {markdown_text(shortened(claim.intent.text, 500))}"]
