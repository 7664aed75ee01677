"""Lays a result out as Markdown, for `--markdown`, comments, check runs and the flight's finding."""

from collections.abc import Iterator, Sequence

from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Citation
from tailplane.facts.loop import DESCRIPTION_CHARS, TITLE_CHARS, Diagnosed, LandingProposed
from tailplane.facts.text import clip, some_of
from tailplane.reports.causes import COMMENT, FIRST_PASS, Cause, Explanation, explain
from tailplane.reports.doubts import both_causes, doubts_about
from tailplane.reports.escaping import CUT, code_block, code_span, fold, markdown_text, one_line
from tailplane.reports.findings import caution_blocks
from tailplane.reports.ledger import caveat_blocks, ledger_blocks
from tailplane.reports.proofs import is_proved, run_lines
from tailplane.reports.repairs import repair_rows
from tailplane.reports.standing import ledger_as_it_stands, status_of
from tailplane.reports.view import FlightView
from tailplane.reports.wording import ADD_A_MODEL, QUESTION_CHARS, Row, place, shortened, subject


def diagnosis_as_finding(diagnosed: Diagnosed, first_pass: FirstPass | None) -> LandingProposed:
    found = (first_pass.failures, first_pass.test_count, first_pass.left_out) if first_pass else ((), 0, None)
    doubts, cause = doubts_about(diagnosed, first_pass), diagnosed.diagnosis.root_cause
    overruling = None
    if first_pass and first_pass.failures and not diagnosed.first_pass:
        overruling = first_pass.diagnosis if doubts or is_proved(first_pass.failures[0]) else None
    title = both_causes(overruling.root_cause, cause, TITLE_CHARS) if overruling and doubts else _title(cause)
    description, is_cut = "", False
    for block in _explanation(explain(diagnosed, overruling, doubts, *found, COMMENT)):
        if len(description) + len(block) + 2 <= DESCRIPTION_CHARS - len(CUT):
            description += block + "\n\n"
        else:
            is_cut = True
    return LandingProposed(title=title, description=description.strip() + (CUT if is_cut else ""))


def report_as_finding(text: str) -> LandingProposed:
    return LandingProposed(title=_title(text.strip().splitlines()[0]), description=text)


def flight_as_markdown(view: FlightView) -> str:
    blocks = [f"### {' · '.join(map(code_span, _heading(view)))}"]
    if view.reason and (status := status_of(view)):
        blocks.append(f"**{markdown_text(status.with_checkpoint)}** {markdown_text(status.reason)}".strip())
    blocks += [f"> **Disputed** by {code_span(one.by)}: {markdown_text(one.reason)}" for one in view.disputes]
    blocks += caveat_blocks(ledger_as_it_stands(view.ledger, view.outcome))
    if explanation := view.explanation(COMMENT):
        blocks += _explanation(explanation)
    elif view.proposal:
        blocks += caution_blocks(view.proposal)
        blocks += [f"**{markdown_text(view.proposal.title)}**", code_block(view.proposal.description, "markdown")]
        blocks += map(_citation, view.proposal.citations)
        blocks += [f"Did not check: {code_span(f'{one.source}: {one.reason}')}" for one in view.proposal.rejected]
    if view.repair and view.repair.patch and view.proposal:
        blocks += [f"**{markdown_text(view.proposal.title)}**", code_block(view.proposal.description, "markdown")]
        blocks += map(row_as_markdown, repair_rows(view.repair, with_proofs=False))
    if view.ledger:
        blocks += ledger_blocks(view.ledger, view.rounds)
    if notes := [f"{code_span(job)} {markdown_text(note)}" for job, note in view.job_notes.items()]:
        blocks.append(f"**Jobs:** {some_of(notes, 10, ' · ')}")
    blocks += [f"> {markdown_text(notice)}" for notice in view.notices]
    if explanation:
        blocks += _folded_runs(explanation)
    if view.model:
        blocks.append(f"<sub>{code_span(view.model)} · {view.usage}</sub>")
    elif not view.ledger:
        blocks.append(f"<sub>Add a model: `{ADD_A_MODEL}`, or the Action's `model` input</sub>")
    return "\n\n".join(blocks)


def _folded_runs(explanation: Explanation) -> Iterator[str]:
    for cause in (explanation.first, *explanation.others):
        if cause.proof:
            title = f"The runs for cause {cause.number}" if cause.number else "The runs"
            yield fold(title, code_block("\n".join(line for line, _ in run_lines(cause.proof.runs))))


def _title(text: str) -> str:
    return clip(one_line(text), TITLE_CHARS)


def _heading(view: FlightView) -> list[str]:
    if view.ledger and not view.diagnosis:
        return [shortened(view.intent, QUESTION_CHARS)]
    top = view.failures[0] if view.failures else None
    parts = [subject(view.run, view.intent), top and top.job, top and top.step]
    return [shortened(part, 80) for part in parts if isinstance(part, str) and part]


def _explanation(explanation: Explanation) -> Iterator[str]:
    yield from _cause(explanation.first, markdown_text(explanation.first.heading), explanation.in_all)
    if models := explanation.models:
        yield from _cause(models, markdown_text(models.heading))
    yield from map(row_as_markdown, explanation.unused_quotes)
    for cause in explanation.others:
        yield from _cause(cause, code_span(cause.heading))
    if explanation.unlisted:
        yield row_as_markdown(explanation.unlisted)


def _cause(cause: Cause, heading: str, in_all: Row | None = None) -> Iterator[str]:
    number = f"{cause.number} · " if cause.number and cause.number > 1 else ""
    label = cause.label or f"{number}{cause.verdict.capitalize() or 'Cause'}:"
    yield f"**{label}** {heading}" + (f" ({code_span(cause.job)})" if cause.job else "")
    if cause.confidence:
        yield f"_{FIRST_PASS} · {cause.confidence}_" if cause.first_pass else f"_{cause.confidence}_"
    yield from map(row_as_markdown, cause.preface)
    yield from map(_citation, _best_of(cause.evidence) if cause.first_pass or cause.proof else cause.evidence)
    yield from map(row_as_markdown, [*cause.rows, *cause.details, *([in_all] if in_all else [])])


def _best_of(evidence: Sequence[Citation]) -> list[Citation]:
    return [*evidence[:2], *(citation for citation in evidence[2:] if citation.is_of_a_file)]


def row_as_markdown(row: Row) -> str:
    label, note = row.label and f"**{row.label}**", row.note and f"({markdown_text(row.note)})"
    words = " ".join(filter(None, [markdown_text(row.text), ", ".join(map(code_span, row.names)), row.more, note]))
    blocks = [label, code_block("\n".join(row.diff), "diff"), words] if row.diff else [f"{label} {words}".strip()]
    return "\n\n".join(filter(None, [*blocks, "\n".join(f"- {row_as_markdown(item)}" for item in row.items)]))


def _citation(citation: Citation) -> str:
    job = f" in {code_span(citation.job)}" if citation.job else ""
    return f"{code_span(place(citation))}{job}\n{code_block(citation.quote)}"
