"""The one comment on a pull request: a section for each workflow, which only that workflow's runs may replace."""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from tailplane.facts.ci import CiRun
from tailplane.facts.text import clip
from tailplane.reports.escaping import code_span, fit_markdown

MARKER = "<!-- tailplane -->"
# GitHub allows 65,536 characters, and GitLab more.
_BODIES_BYTES = 60_000
_SECTION_MARK = re.compile(r"^<!-- tailplane (\w+) (\d{1,19})/(\d{1,9}) (failed|passed) -->$", re.MULTILINE)


class Section(NamedTuple):
    workflow: str
    run: tuple[int, int]
    """The run's id and attempt. A later run has a greater pair."""
    result: str
    body: str

    @property
    def mark(self) -> str:
        return f"<!-- tailplane {self.workflow} {self.run[0]}/{self.run[1]} {self.result} -->"


def failed_section(run: CiRun, diagnosis: str) -> Section:
    return _section(run, "failed", f"{_heading(run, 'failed')}\n\n{diagnosis}")


def passed_section(run: CiRun) -> Section:
    return _section(run, "passed", f"Resolved: {_heading(run, 'passed')}")


def read_sections(comment: str) -> list[Section]:
    # A comment that was edited in a browser comes back with CRLF.
    pieces = iter(_SECTION_MARK.split(comment.replace("\r\n", "\n"))[1:])
    return [
        Section(workflow, (int(run), int(attempt)), result, body.strip())
        for workflow, run, attempt, result, body in zip(*[pieces] * 5, strict=True)
    ]


def write_comment(sections: Iterable[Section]) -> str:
    """Join sections into a comment. Each workflow keeps its latest run's section; on a tie, the last one given."""
    latest = {section.workflow: section for section in sorted(sections, key=lambda section: section.run)}
    shown = sorted(latest.values(), key=lambda section: (section.result, section.workflow))
    red = sum(section.result == "failed" for section in shown)
    share = (_BODIES_BYTES - 600 * (len(shown) - red)) // max(red, 1) - 80
    title = "## tailplane: why CI failed" if red else "## tailplane: resolved"
    return "\n\n".join([MARKER, title, *(f"{one.mark}\n\n{fit_markdown(one.body, share)}" for one in shown)])


def _section(run: CiRun, result: str, body: str) -> Section:
    # A push's run can pass while the run of its merge with the base fails.
    workflow = hashlib.sha256(f"{run.workflow_id} {run.event}".encode()).hexdigest()[:16]
    # A log may quote a section's mark, and must not speak for another workflow.
    return Section(workflow, (run.id, run.attempt), result, _SECTION_MARK.sub(r" \g<0>", body).strip())


def _heading(run: CiRun, verb: str) -> str:
    workflow = f"{code_span(clip(run.workflow, 100))} ({code_span(run.event)})"
    return f"{workflow} [{verb}](<{run.url}>) at {code_span(run.commit[:7])}."
