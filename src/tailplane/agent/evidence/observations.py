"""Checks an observation that an agent states against the source that it names."""

import posixpath
import re
from pathlib import PurePosixPath
from typing import NamedTuple

from tailplane.agent.evidence.citations import DraftCitation, check_citation, is_no_evidence, results_named
from tailplane.agent.evidence.sources import Sources
from tailplane.facts.diagnosis import PASSING_LOG, RejectedCitation
from tailplane.ledger import Refused
from tailplane.reports.wording import NO_EVIDENCE
from tailplane.rules.scopes import hides
from tailplane.rules.secret_files import is_secret_file

_LINES = re.compile(r"(?::L?|#L|[,:]? \(?(?:(?:at )?lines? |L))(\d{1,9})(?:(?:[-:]| to )L?\d{1,9})?\)?\Z", re.I)


class Seen(NamedTuple):
    source: str = ""
    quote: str = ""
    verified: bool = True


def observe(source: str, quote: str, sources: Sources) -> Seen:
    source = source.strip()
    if not source:
        raise Refused("An observation needs a source: give log, diff or a file's path, and a quote from it.")
    if re.fullmatch(r"E\d+", source):
        raise Refused(f"{source} is evidence already: cite it, in a decision or a derivation.")
    named = source.replace("`", "")
    lines = _LINES.search(named)
    name = named[: lines.start()] if lines else named
    if sources.checkout:
        name = name.removeprefix(f"{sources.checkout.rstrip('/')}/")
    if sources.takes_reports and not _is_readable_source(name, sources):
        return Seen(sources.redact(source), sources.redact(quote), verified=False)
    if not quote.strip():
        raise Refused("An observation needs a quote: copy the line that shows it from its source.")
    near = int(lines[1]) if lines else 1
    found = check_citation(DraftCitation(source=name, first=near, last=near, quote=quote), sources)
    if isinstance(found, RejectedCitation):
        raise Refused(f"{found.reason} Quote log, diff or a file exactly, or cite a tool's result by its id.")
    if is_no_evidence(found, sources):
        raise Refused(f"{NO_EVIDENCE} Quote a line that shows what went wrong.")
    place = f"{found.first}" if found.first == found.last else f"{found.first}-{found.last}"
    return Seen(f"{found.source}:{place}", found.quote)


def _is_readable_source(name: str, sources: Sources) -> bool:
    """Whether the source is, or would be taken for, one that tailplane can read."""
    if name.lower() in ("log", "diff"):
        return bool(sources.logs if name.lower() == "log" else sources.diff_lines())
    if name.lower() == PASSING_LOG:
        return any(log.passing for log in sources.logs)
    if name.lower() == "ticket" and sources.has_ticket:
        return True
    if results_named(name, sources):
        return True
    path, paths = posixpath.normpath(name), sources.paths()
    if path in paths or hides(sources.hidden, path) or is_secret_file(path):
        return True
    if re.search(r"[\s:]|\A(/|~|\.\./)", path):
        return False
    folder, suffix = path.partition("/")[0] + "/", PurePosixPath(path).suffix
    return any(("/" in path and real.startswith(folder)) or (suffix and real.endswith(suffix)) for real in paths)
