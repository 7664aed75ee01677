"""A diagnosis as Markdown, for `--markdown` and as the flight's finding."""

from collections.abc import Iterator, Sequence

from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Citation, Diagnosis, Failure, LeftOut
from tailplane.facts.loop import DESCRIPTION_CHARS, TITLE_CHARS, Diagnosed, LandingProposed
from tailplane.reports.doubts import both_causes, doubts_about
from tailplane.reports.escaping import CUT, code_block, code_span, markdown_text, one_line
from tailplane.reports.findings import caution_blocks
from tailplane.reports.ledger import caveat_blocks, ledger_blocks
from tailplane.reports.view import FlightView
from tailplane.reports.wording import (
    ADD_A_MODEL,
    IN_DOUBT,
    LOGGED,
    OR_ELSE,
    QUESTION_CHARS,
    VERDICTS,
    counted,
    history,
    more_causes,
    more_changed_lines,
    place,
    set_aside,
    shortened,
    some_of,
    subject,
    sureness,
    totals,
    unchecked,
)

CAUSES_SHOWN = 5
_NAME_CHARS = 200


def diagnosis_as_finding(diagnosed: Diagnosed, first_pass: FirstPass | None) -> LandingProposed:
    found = (first_pass.failures, first_pass.test_count, first_pass.left_out) if first_pass else ((), 0, None)
    doubts, cause = doubts_about(diagnosed, first_pass), diagnosed.diagnosis.root_cause
    overruling = first_pass.diagnosis if doubts and first_pass and first_pass.failures else None
    title = both_causes(overruling.root_cause, cause, TITLE_CHARS) if overruling else _title(cause)
    description, is_cut = "", False
    for block in _diagnosis(diagnosed, overruling, doubts, *found):
        if len(description) + len(block) + 2 <= DESCRIPTION_CHARS - len(CUT):
            description += block + "\n\n"
        else:
            is_cut = True
    return LandingProposed(title=title, description=description.strip() + (CUT if is_cut else ""))


def report_as_finding(text: str) -> LandingProposed:
    return LandingProposed(title=_title(text.strip().splitlines()[0]), description=text)


def flight_as_markdown(view: FlightView) -> str:
    blocks = [f"### {' · '.join(map(code_span, _heading(view)))}"]
    if view.reason:
        blocks.append(f"**{view.ending or 'waiting'}:** {markdown_text(view.reason)}")
    blocks += [f"> **Disputed** by {code_span(one.by)}: {markdown_text(one.reason)}" for one in view.disputes]
    blocks += caveat_blocks(view.ledger)
    if view.diagnosis:
        diagnosed = Diagnosed(
            diagnosis=view.diagnosis,
            rejected=view.rejected_citations,
            first_pass=view.first_pass,
            set_aside=view.set_aside_citations,
            unchecked=view.unchecked_citations,
        )
        blocks += _diagnosis(diagnosed, view.overruling, view.doubts, view.failures, view.failed_tests, view.left_out)
    elif view.proposal:
        blocks += caution_blocks(view.proposal)
        blocks += [f"**{markdown_text(view.proposal.title)}**", code_block(view.proposal.description, "markdown")]
        blocks += map(_citation, view.proposal.citations)
        blocks += [f"Did not check: {code_span(f'{one.source}: {one.reason}')}" for one in view.proposal.rejected]
    if view.ledger:
        blocks += ledger_blocks(view.ledger, view.rounds)
    if notes := [f"{code_span(job)} {markdown_text(note)}" for job, note in view.job_notes.items()]:
        blocks.append(f"**Jobs:** {some_of(notes, 10, ' · ')}")
    blocks += [f"> {markdown_text(notice)}" for notice in view.notices]
    if view.model:
        blocks.append(f"<sub>{code_span(view.model)} · {view.usage}</sub>")
    elif not view.ledger:
        blocks.append(f"<sub>Add a model: `{ADD_A_MODEL}`, or the Action's `model` input</sub>")
    return "\n\n".join(blocks)


def _title(text: str) -> str:
    line = one_line(text)
    return line if len(line) <= TITLE_CHARS else f"{line[: TITLE_CHARS - 1]}…"


def _heading(view: FlightView) -> list[str]:
    if view.ledger and not view.diagnosis:
        return [shortened(view.intent, QUESTION_CHARS)]
    top = view.failures[0] if view.failures else None
    parts = [subject(view.run, view.intent), top and top.job, top and top.step]
    return [shortened(part, 80) for part in parts if isinstance(part, str) and part]


def _diagnosis(
    diagnosed: Diagnosed,
    overruling: Diagnosis | None,
    doubts: Sequence[str],
    failures: Sequence[Failure],
    failed_tests: int,
    left_out: LeftOut | None,
) -> Iterator[str]:
    diagnosis, first_pass = overruling or diagnosed.diagnosis, diagnosed.first_pass or overruling is not None
    top = failures[0] if failures else None
    yield f"**{_verdict(top) or 'Cause'}:** {markdown_text(diagnosis.root_cause)}"
    if first_pass:
        yield f"_First pass, no model · {diagnosis.category} · {sureness(diagnosis, first_pass)}_"
    else:
        yield f"_{diagnosis.category} · {sureness(diagnosis, first_pass)}_"
        if top and top.summary not in diagnosis.root_cause:
            yield f"**{LOGGED}** {code_span(top.summary)}"
    yield from map(_citation, _best_of(diagnosis.evidence) if first_pass else diagnosis.evidence)
    if diagnosis.candidates:
        yield f"**{OR_ELSE}**"
        yield "\n".join(f"- {code_span(rival.summary)} (log {rival.line})" for rival in diagnosis.candidates)
    if top and (failures[1:] or failed_tests > 1):
        first = f" This cause fails {_tests(top)}." if top.tests else ""
        yield f"**In all:** {totals(failed_tests, failures, left_out)}.{first}"
    yield from _background(top) if top else ()
    if diagnosis.fix:
        yield f"**Fix:** {markdown_text(diagnosis.fix)}"
    if top and top.reproduce:
        yield f"**Reproduce:** {code_span(top.reproduce)}"
    if overruling:
        yield f"**{IN_DOUBT}** {markdown_text(diagnosed.diagnosis.root_cause)}"
        yield markdown_text(" ".join(doubts))
        yield from map(_citation, diagnosed.diagnosis.evidence)
        if diagnosed.diagnosis.fix:
            yield f"Its fix: {markdown_text(diagnosed.diagnosis.fix)}"
    if diagnosed.set_aside:
        yield set_aside(diagnosed.set_aside)
    if diagnosed.unchecked:
        yield unchecked(diagnosed.unchecked)
    if diagnosed.rejected:
        yield f"{counted(len(diagnosed.rejected), 'quote')} dropped as not found in the source named."
    for number, failure in enumerate(failures[1:CAUSES_SHOWN], start=2):
        tests = f" ({_tests(failure)})" if failure.tests else ""
        yield f"**{number} · {_verdict(failure) or 'Cause'}:** {code_span(failure.summary)}{tests}"
        yield from map(_citation, failure.evidence[:1])
        yield from _background(failure)
    if more := more_causes(failures[CAUSES_SHOWN:], left_out):
        yield f"And {more}."


def _tests(failure: Failure) -> str:
    names = [code_span(shortened(test, _NAME_CHARS)) for test in failure.tests[:3]]
    return f"{counted(failure.count, 'test')}: {some_of(names, total=failure.count)}"


def _verdict(failure: Failure | None) -> str:
    return VERDICTS.get(failure.attribution, "").capitalize() if failure else ""


def _best_of(evidence: Sequence[Citation]) -> list[Citation]:
    return [*evidence[:2], *(citation for citation in evidence[2:] if citation.is_of_a_file)]


def _background(failure: Failure) -> Iterator[str]:
    if failure.changed_lines:
        more = [more_changed_lines(failure.more_changed_lines)] if failure.more_changed_lines else []
        yield code_block("\n".join([*failure.changed_lines, *more]), "diff")
    if sentences := [*failure.because, *([history(failure.seen)] if failure.seen else [])]:
        yield markdown_text(" ".join(sentences))
    if failure.owners:
        yield f"**Owner:** {some_of([code_span(owner) for owner in failure.owners])}"
    if failure.advice:
        runbook = f" Runbook: {code_span(failure.advice.runbook)}" if failure.advice.runbook else ""
        yield f"**Known failure:** {markdown_text(failure.advice.text)}{runbook}"


def _citation(citation: Citation) -> str:
    job = f" in {code_span(citation.job)}" if citation.job else ""
    return f"{code_span(place(citation))}{job}\n{code_block(citation.quote)}"
