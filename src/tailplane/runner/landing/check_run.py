"""The `check-run` destination: a result on the commit, and a run's diagnosis in the pull request's one comment too."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from tailplane.facts.changes import Landed
from tailplane.facts.ci import CiRun
from tailplane.facts.claim import Claim
from tailplane.facts.diagnosis import Citation
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.loop import TITLE_CHARS
from tailplane.forges.http import Forbidden, look_then_write
from tailplane.forges.protocols import Annotation, Check, Comment, Posted, Poster, Target, Thread
from tailplane.forges.registry import connect, home_of
from tailplane.forges.writing import post_result, poster_for
from tailplane.logs.redaction import for_a_forge
from tailplane.reports.comment import MARKER, Section, failed_section, passed_section, read_sections, write_comment
from tailplane.reports.doubts import both_causes
from tailplane.reports.escaping import one_line
from tailplane.reports.markdown import flight_as_markdown
from tailplane.reports.view import FlightView, view_facts
from tailplane.reports.wording import shortened
from tailplane.runner.journal import Journal

MESSAGE_CHARS = 1000
_PASSAGE_BREAK = re.compile(r"\n\s*\n|\n(?=[-*] |\d+\. )")


def land_check_run(claim: Claim, journal: Journal) -> Landed:
    view = view_facts(claim.flight, claim.opened_at, claim.earlier)
    run, proposed = view.run, view.proposal.headline if view.proposal else None
    result = _cause(view, TITLE_CHARS) or proposed
    if result is None or not (commit := run.commit if run else view.commit):
        raise BadInput(f"Flight {claim.flight} has no result to post on a commit: fly it again, in a checkout.")
    # The flight waits for this very post, which is no news to its readers.
    body = for_a_forge(flight_as_markdown(view.model_copy(update={"reason": None})))
    check = Check(shortened(_postable(result), TITLE_CHARS) or "No summary", body, _annotations(view))
    if run and view.diagnosis:
        poster = poster_for(run, journal.check_lease)
        return _post_each(lambda: poster.post_check(check), lambda: _comment(poster, run, failed_section(run, body)))
    home, identity = home_of(claim.intent, claim.repository), f"{claim.flight}/{claim.opened_at.timestamp()}"
    target = Target(home.project, commit, f"tailplane: {view.kind or 'flight'}", identity)
    return _post_each(lambda: post_result(home, target, check, journal.check_lease))


def resolve_check_run(run: CiRun) -> Landed:
    """Mark what was posted about this workflow as resolved. Where nothing was, nothing is posted."""
    poster, section = poster_for(run), passed_section(run)
    check = Check(f"Resolved: passed on attempt {run.attempt}", section.body)
    return _post_each(lambda: poster.retire_check(check), lambda: _comment(poster, run, section))


def _cause(view: FlightView, most: int) -> str:
    cause = view.diagnosis.root_cause if view.diagnosis else ""
    if not view.overruling:
        return cause
    # Masked first, since a secret that is cut in two is no longer recognised.
    return both_causes(_postable(view.overruling.root_cause), _postable(cause), most)


def _postable(text: str) -> str:
    return for_a_forge(one_line(text))


def _post_each(*steps: Callable[[], Posted | None]) -> Landed:
    """One refusal does not cost the other post, and is named beside it.

    Raises `ServiceError` if a post is worth trying again, and `BadInput` if the forge will take none.
    """
    posted, problems, may_pass = [], [], False
    for step in steps:
        try:
            if done := step():
                posted.append(done)
        except (BadInput, ServiceError) as error:
            problems.append(str(error))
            may_pass |= not isinstance(error, BadInput | Forbidden)
    if problems and not posted:
        raise (ServiceError if may_pass else BadInput)(" ".join(["Nothing could be posted.", *dict.fromkeys(problems)]))
    what = " and ".join(done.what for done in posted) or "nothing"
    summary = " ".join([f"Posted {what}.", *problems])
    if may_pass:
        raise ServiceError(summary)
    return Landed(summary=summary, url=posted[-1].url if posted else None)


def _comment(poster: Poster, run: CiRun, section: Section) -> Posted | None:
    # A push may have come while the run was being diagnosed.
    if run.pull_request is None or poster.superseded():
        return None
    comment = put_section(poster.thread(run.pull_request.number), section)
    return Posted("the comment", comment.url or run.pull_request.url) if comment else None


def _annotations(view: FlightView) -> tuple[Annotation, ...]:
    run, by_place = view.run, dict[tuple[str, int, int], Annotation]()
    for cited, message in _cited(view):
        annotation = Annotation(cited.source, cited.first, cited.last, shortened(_postable(message), MESSAGE_CHARS))
        if cited.is_of_a_file and (not run or view.commit == run.commit or _is_on_head(run, annotation, cited.quote)):
            by_place.setdefault(annotation[:3], annotation)
    return tuple(by_place.values())


def _cited(view: FlightView) -> Iterator[tuple[Citation, str]]:
    if view.diagnosis:
        yield from ((cited, _cause(view, MESSAGE_CHARS)) for cited in view.diagnosis.evidence)
    for failure in view.failures:
        yield from ((cited, failure.summary) for cited in failure.evidence)
    if proposal := view.proposal:
        passages = _PASSAGE_BREAK.split(proposal.description)
        for cited in proposal.citations:
            names = re.compile(rf"(?<![\w/-]){re.escape(cited.source)}:{cited.first}(?!\d)")
            yield cited, next(filter(names.search, passages), proposal.title)


def _is_on_head(run: CiRun, annotation: Annotation, quote: str) -> bool:
    """Whether the quote is at the same line on the branch as in the merge that CI built."""
    with suppress(BadInput, ServiceError):
        lines = connect(run.host).repository(run.repository, run.commit).read(annotation.path).split("\n")
        return one_line(quote).removesuffix("…") in one_line(" ".join(lines[annotation.first - 1 : annotation.last]))
    return False


# No forge can make an edit conditional, so a write is read back once a rival's has had time to arrive.
SETTLE_SECONDS = 1.0
ROUNDS = 5


def put_section(thread: Thread, section: Section) -> Comment | None:
    """Write the section and return its comment, or None for a pass that has no failure to resolve."""
    for _ in range(ROUNDS):
        settled, comment = look_then_write(lambda: _reconcile(thread, section))
        if settled:
            return comment
        time.sleep(SETTLE_SECONDS)
    raise ServiceError("Other runs kept rewriting the comment, so it may lack this one; rerun this job.")


def _reconcile(thread: Thread, section: Section) -> tuple[bool, Comment | None]:
    """Write the comment unless it is already right. Return whether it was, and the comment."""
    comments = [comment for comment in thread.own_comments() if comment.body.startswith(MARKER)]
    present = [one for comment in comments for one in read_sections(comment.body)]
    if section.result == "passed" and all(one.workflow != section.workflow for one in present):
        return True, None
    body = write_comment([*present, section])
    if not comments:
        thread.add(body)
        return False, None
    # Two workflows that both found no comment have made one each.
    kept, *doubles = comments
    current = read_sections(kept.body) == read_sections(body)
    if not current:
        thread.edit(kept, body)
    for double in doubles:
        thread.delete(double)
    return current and not doubles, kept
