"""Keeps tailplane's one comment on a pull request up to date while other workflows write to it too."""

import time

from tailplane.facts.errors import ServiceError
from tailplane.forges.http import look_then_write
from tailplane.forges.posting import Comment, Thread
from tailplane.reports.comment import MARKER, Section, read_sections, write_comment

# No forge can make an edit conditional, so a write is read back once a rival's has had time to arrive.
SETTLE_SECONDS = 1.0
ROUNDS = 5


def put_section(thread: Thread, section: Section) -> Comment | None:
    """The comment that now holds the section, or None for a pass that has no failure to resolve."""
    for _ in range(ROUNDS):
        settled, comment = look_then_write(lambda: _reconcile(thread, section))
        if settled:
            return comment
        time.sleep(SETTLE_SECONDS)
    raise ServiceError("Other runs kept rewriting the comment, so it may lack this one; rerun this job.")


def _reconcile(thread: Thread, section: Section) -> tuple[bool, Comment | None]:
    """Say whether all was as it should be, having written if it was not."""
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
