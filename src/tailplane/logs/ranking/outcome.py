"""Whether a log holds a failure at all."""

from typing import Literal

import numpy as np

from tailplane.logs.ranking.cues import Flags
from tailplane.logs.ranking.layout import Layout

Outcome = Literal["failed", "doubtful", "clean"]

_LAST_WORDS = 80
_PLAIN = ("headline", "exception", "crash", "refusal", "error_level", "absent", "failed_test", "column")
_VAGUE = ("error", "fail", "unable", "wrong", "assertion", "location", "diff", "demand")


def outcome_of(layout: Layout, cues: dict[str, Flags]) -> Outcome:
    """Judge by the runner, then by tools' verdicts. Other errors count unless a later summary says all passed."""
    if layout.runner_says_passed or not layout.lines:
        return "clean"
    if layout.runner_says_failed:
        return "failed"

    def any_of(*groups: str) -> Flags:
        return np.asarray(np.any([cues[group] for group in groups], axis=0) & ~cues["echo"])

    worded = any_of("error", "fail")
    # A passing test may well log "connection failed". A test runner uses capitals or a sign.
    shouts = np.array(["FAIL" in line.text for line in layout.lines])
    verdict = (any_of("failed_test") & (shouts | ~worded)) | any_of("aftermath") | (any_of("failure_list") & worded)
    if (verdict & ~cues["skip"] & ~cues["success"]).any() or (cues["tally"] & worded).any():
        return "failed"

    passed = np.flatnonzero(cues["all_passed"] & ~worded)
    unexcused = np.arange(len(worded)) > passed.max(initial=-1)
    serious = unexcused & ~cues["warning"] & ~cues["success"]
    if (any_of(*_PLAIN) & serious)[-_LAST_WORDS:].any():
        return "failed"
    if len(passed):
        # Passing tests do not excuse what a linter or compiler said before them.
        diagnostic = cues["location"] & cues["column"] & ~any_of("frame", "warning", "excerpt", "success")
        return "doubtful" if ((any_of(*_PLAIN, *_VAGUE) & serious) | diagnostic).any() else "clean"
    # Some checks fail with warnings alone, and then those are their last words.
    return "doubtful" if any_of(*_PLAIN, *_VAGUE).any() or cues["warning"][-1] else "clean"
