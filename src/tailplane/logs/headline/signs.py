"""What is known of each candidate before any is judged: who reports it, what it says, and where it stands."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from tailplane.logs.formats.endings import ENDING
from tailplane.logs.headline.candidates import STAGE, Candidate
from tailplane.logs.headline.region import Region
from tailplane.logs.ranking.cues import find_cues
from tailplane.logs.ranking.features import template
from tailplane.logs.sightings.page import compiled
from tailplane.logs.sightings.wording import outside_cause, states_error

Signs = dict[str, float]

_ALARMS = (
    "headline", "exception", "failed_test", "assertion", "absent", "unable", "wrong", "demand", "crash", "refusal",
)  # fmt: skip
_CUES = (
    *_ALARMS, "location", "tally", "aftermath", "boilerplate", "success", "skip", "progress", "warning", "frame",
    "excerpt",
)  # fmt: skip
# Words that any failure could be told in.
_GENERIC = (
    "a an the this that there some one more with of in on for to and or is are was were has have had been be it its "
    "error errors err fail fails failed failure failures failing fatal exception runtimeerror unexpected unknown "
    "occurred encountered found while during when run running ran exit exited code status non zero returned command "
    "process step task job build test tests suite script check checks execution executing compilation completed "
    "finished not did successfully please aborting aborted stopped due previous above below following"
)
_POINTS_ELSEWHERE = (
    r"(?i)\b(?:see|look|check|refer to)\b.{0,30}\b(?:above|below|logs?|report|output|details)\b|for (?:more )?details"
    r"|\brefer to \S+ for\b"
    r"|there (?:were|are) (?:failing|test fail)|encountered an error|following errors? occurred|errors? occurred"
)
_EXIT_STATUS = (
    r"(?i)exit(?:ed)?(?: with)? (?:code|status)|non-?zero|returned (?:an )?error code|recipe for target"
    r"|did not complete successfully|command failed|failed with (?:code|status)"
)
_GOES_ON = r"(?i)\b(?:ignor(?:ed|ing)|retrying|will retry|falling back|continuing|skipping|non-?fatal|optional)\b"
_HOUSEKEEPING = (
    r"(?i)\b(?:upload|sav|restor|reserv|clean)\w*\b.*\b(?:artifacts?|cache|reports?|coverage|logs|results)\b"
    r"|\b(?:artifacts?|cache|reports?)\b.*\b(?:upload|sav)|^wrote |telemetry"
)
_CODE = (
    r"(?:if|for|while|def|return|raise|throw|echo|const|let|var)\b.*[(=\"]"
    r"|[#{}]|\(\w[\w-]* .*\)\)|[-+](?![-+ ]*[A-Z])|\d+ +\||.*[;{]$|[a-z][\w-]*\(.*\)$"
)
_EVEN_OF_A_VERDICT = ("says_nothing", "points_elsewhere")
_NEAR = 2
_LOOKED_BACK = 600


def signs_of(region: Region, candidates: Sequence[Candidate]) -> list[Signs]:
    page = region.page
    headlines = [each.first.shown for each in candidates]
    cues = find_cues(headlines)
    start = max(0, region.end - _LOOKED_BACK)
    tail = find_cues(page.texts[start : region.end] or [""])
    work = (tail["success"] | tail["progress"] | tail["all_passed"]) & ~tail["error"] & ~tail["fail"]
    work_at = [start + at for at, flag in enumerate(work) if flag]
    has_verdict = any(each.first.is_full for each in candidates)
    is_cut_short = any(each.first.tool == ENDING for each in candidates)
    last_lines = [each.first.at for each in candidates if each.first.at < region.end]
    copies = Counter(map(template, page.texts[start : region.end]))
    every = []
    for index, (candidate, headline) in enumerate(zip(candidates, headlines, strict=True)):
        first = candidate.first
        is_line = first.tool == "unknown"
        # A verdict fails the step wherever it stands, and says what it says in any words.
        doubt = 0.0 if first.is_full else 1.0
        last = max((each.at for each in candidate.sightings if each.at <= region.end), default=first.at)
        last = last if is_line else max([last, *(at for at in candidate.lines if at <= region.end)])
        is_alarming = first.at in region.annotated or any(
            cues[name][index] for name in (*_ALARMS, "error", "fail", "location")
        )
        signs = {
            **_reporter(candidate),
            **{
                name: value * (1.0 if name in _EVEN_OF_A_VERDICT else doubt)
                for name, value in _wording(headline).items()
            },
            **{f"cue_{name}": float(cues[name][index]) * is_line for name in _CUES},
            "calm": float(is_line and not is_alarming),
            "last_words": float(is_line and first.at >= max(last_lines, default=0) - _NEAR),
            "repeated": math.log(copies[template(page.text(first.at))] or 1) * doubt,
            "chance": math.log(candidate.chance + 0.002),
            "chance_of_a_verdict": math.log(candidate.chance + 0.002) * first.is_full,
            "in_another_step": float(not region.has_failed),
            "annotated": float(first.at in region.annotated),
            "lines_to_exit": math.log1p(abs(region.end - last)) * doubt,
            "after_exit": float(first.at > region.end),
            "work_went_on": math.log1p(len(work_at) - bisect_left(work_at, last + 1)) * doubt,
            "follows_an_error": float(is_line and any(states_error(page.text(first.at - by)) for by in (1, 2, 3))),
            "indented": float(is_line and page.texts[first.at][:3].isspace()),
            "beside_a_verdict": float(has_verdict) * doubt,
            "before_an_ending": float(is_cut_short and first.tool != ENDING) * doubt,
        }
        every.append(signs)
    return every


def _reporter(candidate: Candidate) -> Signs:
    first = candidate.first
    return {
        "verdict": float(first.is_full),
        "failed_test": float(bool(first.test)),
        "outline": float(first.outline),
        "loose_report": float(not first.firm and first.tool not in ("unknown", "gate")),
        "gate": float(first.tool == "gate"),
        "ending": float(first.tool == ENDING),
        "stops_the_build": float(first.is_full and first.category in STAGE),
        "exhausted": float(first.category == "resource"),
    }


def _wording(headline: str) -> Signs:
    words = compiled(r"[A-Za-z]{2,}").findall(headline[:240])
    telling = set(map(str.lower, words)).difference(_GENERIC.split())
    plain = compiled(r"(?<!\S)[A-Za-z][a-z']*[.,:!]?(?!\S)").findall(headline[:240])
    return {
        "says_nothing": float(len(telling) < 2),
        "points_elsewhere": float(bool(compiled(_POINTS_ELSEWHERE).search(headline))),
        "exit_status": float(bool(compiled(_EXIT_STATUS).search(headline))),
        "states_error": float(states_error(headline)),
        "outside_cause": float(outside_cause(headline) is not None),
        "goes_on": float(bool(compiled(_GOES_ON).search(headline))),
        "housekeeping": float(bool(compiled(_HOUSEKEEPING).search(headline))),
        "is_code": float(bool(compiled(_CODE).match(headline))),
        "is_prose": float(len(plain) >= 3),
        "names_something": float(
            bool(compiled(r"['\"`\u2018][^'\"`]+['\"`\u2019]|\w\.\w{1,4}\b|\w/\w").search(headline))
        ),
    }
