"""Compares earlier findings with the tree that this flight fetched, before its agent reads them."""

import re
from contextlib import suppress
from dataclasses import replace

from tailplane.agent.assignment import Assignment
from tailplane.code.staleness import Drift
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.findings import CitationNow, Consulted, Finding, FindingsConsulted, Tree
from tailplane.facts.record import newest
from tailplane.rules.scopes import hides
from tailplane.rules.secret_files import is_readable, is_secret_file
from tailplane.runner.hidden import HiddenFiles
from tailplane.runner.journal import Journal

_PATH = re.compile(r"[\w@+./-]+")


def with_findings(assignment: Assignment, journal: Journal) -> Assignment:
    claim = assignment.claim
    if not claim.findings or claim.envelope.loop.executor == "none":
        return assignment
    if not (told := newest(journal.facts, FindingsConsulted)):
        told = FindingsConsulted(findings=tuple(_consult(finding, assignment) for finding in claim.findings))
        journal.report(told)
    return replace(assignment, consulted=told.findings)


def _consult(finding: Finding, assignment: Assignment) -> Consulted:
    pinned, repository = assignment.claim.repository, assignment.repository
    trees: dict[str, Tree] = {}
    citations: tuple[CitationNow, ...] = ()
    withheld = _draws_on_hidden_files(finding, assignment)
    for name, then in finding.provenance.commits.items():
        if not (pinned and repository and pinned.name.lower() == name.lower()):
            trees[name] = "not-fetched"
            continue
        trees[name] = "same" if repository.commit == then else "moved"
        in_doubt = [one for one in finding.citations if one.is_of_a_file and (trees[name] == "moved" or one.edited)]
        if in_doubt and not withheld:
            # A forge that does not answer costs only this detail: the agent still hears that the tree has moved.
            with suppress(BadInput, ServiceError):
                drift = Drift(repository, then, assignment.redactor.redact)
                citations = tuple(map(drift.of, in_doubt))
    return Consulted(flight=finding.provenance.flight, trees=trees, citations=citations, withheld=withheld)


def _draws_on_hidden_files(finding: Finding, assignment: Assignment) -> bool:
    """Whether a finding cites or names a hidden file. It is then withheld whole, as prose can restate the file."""
    repository = assignment.repository
    newly_hidden = set(assignment.claim.envelope.hidden) - set(finding.hidden)
    named = {cited.source.removeprefix("./") for cited in finding.citations if cited.is_of_a_file}
    if any(is_secret_file(path) and not is_readable(assignment.claim.envelope.readable, path) for path in named):
        return True
    if newly_hidden:
        if any(cited.source == "diff" or cited.result_id for cited in finding.citations):
            return True
        said = " ".join([finding.title, finding.text, *finding.unproven, *finding.unverified]).replace("\\", "")
        words = {word.rstrip("./").removeprefix("./").lstrip("/") for word in _PATH.findall(said)}
        paths = {word for word in words if "/" in word or "." in word}
        if any(hides(newly_hidden, path) and not hides(finding.hidden, path) for path in named | paths):
            return True
    try:
        return isinstance(repository, HiddenFiles) and any(map(repository.is_hidden, named))
    except (BadInput, ServiceError):
        return True
