"""Checks an agent's cause against the log's own failure, which was found with no model, and against its proof."""

import re
from collections.abc import Iterator, Sequence

from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import OUTSIDE, Citation, Failure
from tailplane.facts.loop import Diagnosed
from tailplane.facts.proof import EXPERIMENT, Proof
from tailplane.reports.escaping import one_line
from tailplane.reports.proofs import is_proved, verdict_of
from tailplane.reports.wording import LOGGED, QUOTE_CHARS, place, shortened

_CHANGE = r"(?:your|this|the) (?:code )?(?:changes?|code|commits?|diff|patch|PR|MR|pull request|merge request|branch)"
_NOT = r"(?:\bnot|n['\u2019]t)"
_BASE = r"(?:the )?(?:main|master|trunk|base|default)(?: branch)?\b"
_CLEARS = re.compile(
    rf"(?:{_NOT}(?: (?:caused|introduced|broken|related|due|because|an? (?:problem|issue|bug|fault)))?"
    rf"|unrelated|nothing (?:to do|wrong|is wrong)|independent)(?: (?:by|to|of|with|in|from))? {_CHANGE}\b"
    rf"|{_CHANGE} (?:(?:is|are|looks?|seems?) (?:fine|ok|okay|good|correct|innocent|unrelated)\b"
    rf"|(?:is|are|did|does) ?{_NOT} (?:at fault|to blame|responsible|(?:the )?(?:cause|problem)|break))"
    rf"|{_NOT} your fault|no (?:code )?changes? (?:is |are )?(?:needed|required)|pre-?existing|already (?:broken|fail)"
    rf"|safe(?:ly)? (?:to|be) merge|also (?:fail(?:s|ed|ing)|broken) on {_BASE}"
    rf"|(?:fail(?:s|ed|ing)|broken) on {_BASE} (?:too|as well)",
    re.IGNORECASE,
)
_BLAMES_SURROUNDINGS = re.compile(
    r"\b(?:(?:is|was|were|went) (?:down|offline|unreachable)|outage|flak(?:y|e|iness)|transient"
    r"|(?:infrastructure|network) (?:problem|issue|failure|glitch|blip)|disk (?:is|was) full"
    r"|(?:runner|machine|host|worker) (?:ran|was|is) out of (?:memory|disk|space))\b",
    re.IGNORECASE,
)
_YOURS = r"(?:your|this|the) (?:changes?|diff|patch|PR|MR|pull request|merge request|branch)\b"
_BLAMES_THE_CHANGE = re.compile(
    rf"(?:caused|introduced|broken) (?:by|in) {_YOURS}|{_YOURS} (?:broke|breaks|introduce[ds]|cause[ds])\b",
    re.IGNORECASE,
)
_FLAKY = re.compile(r"\b(?:flak(?:y|e|iness)|transient)\b", re.IGNORECASE)
_COMMIT = re.compile(r"\bcommit `?([0-9a-f]{7,40})\b", re.IGNORECASE)
_PROOF = re.compile(r"\bprove[dn]\b", re.IGNORECASE)
_DENIAL = re.compile(rf"(?:{_NOT}|\bno|\bnor|rather than|rule[ds] out)\b[^.,;]{{0,30}}$", re.IGNORECASE)


def doubts_about(diagnosed: Diagnosed, first_pass: FirstPass | None) -> tuple[str, ...]:
    """Why a model's cause may not stand in for the log's own failure. Empty when nothing speaks against it."""
    if diagnosed.first_pass:
        return ()
    diagnosis, said = diagnosed.diagnosis, [misquote(words) for words in diagnosed.misquoted]
    if not diagnosis.evidence:
        said.append("No quote supports it.")
    proved = first_pass is not None and any(map(is_proved, first_pass.failures[:1]))
    if not proved and _asserts(_PROOF, diagnosis.root_cause):
        said.append("It claims proof, which a model's reading cannot give.")
    if first_pass and first_pass.failures:
        top = first_pass.failures[0]
        if diagnosis.evidence and not quotes_failure(diagnosis.evidence, first_pass):
            said.append("It quotes no line of the log's own failure.")
        outside = diagnosis.category in OUTSIDE and diagnosis.category != top.category
        said += excuses(f"{diagnosis.root_cause}\n{diagnosis.fix}", top, blames_surroundings=outside)
    return tuple(said)


def quotes_failure(cited: Sequence[Citation], first_pass: FirstPass) -> bool:
    top = first_pass.failures[0]
    own = (*top.evidence, *first_pass.diagnosis.evidence[:1])
    return any(
        (one.source == "log" and top.summary in one.quote)
        or one.source == f"{one.result_id} ({EXPERIMENT})"
        or any(_overlap(one, other) for other in own)
        for one in cited
    )


def excuses(text: str, failure: Failure, blames_surroundings: bool = False) -> Iterator[str]:
    """Doubts about a text that clears the change without evidence, since a wrong "not your change" is worst."""
    if failure.proof and failure.proof.confirmed:
        yield from _against(failure.proof, text, blames_surroundings)
        return
    if failure.attribution not in ("this-change", "unknown"):
        return
    blamed = blames_surroundings or (failure.category not in OUTSIDE and _asserts(_BLAMES_SURROUNDINGS, text))
    if failure.attribution == "this-change" and (blamed or _asserts(_CLEARS, text)):
        yield "It puts the fault outside your change, but the log and the diff point to your change."
    elif _asserts(_CLEARS, text):
        yield "It clears your change, and nothing that tailplane compared shows that."
    elif blamed:
        yield "It blames the build's surroundings, and the log's own failure does not show that."


def _against(proof: Proof, text: str, blames_surroundings: bool) -> Iterator[str]:
    # A test that fails after another is often called flaky, and rightly.
    comes_and_goes = proof.verdict in ("flaky", "order")
    blamed = blames_surroundings or (not comes_and_goes and _asserts(_BLAMES_SURROUNDINGS, text))
    if proof.attribution == "this-change" and (blamed or _asserts(_CLEARS, text)):
        yield "It puts the fault outside your change, but the experiments show that it is in your change."
    elif proof.attribution == "unknown" and _asserts(_CLEARS, text):
        yield "It clears your change, and the experiments do not show that."
    elif proof.attribution not in ("this-change", "unknown") and _asserts(_BLAMES_THE_CHANGE, text):
        yield "It blames your change, but the experiments show the same failure at the base."
    elif not comes_and_goes and _asserts(_FLAKY, text):
        yield "It calls the failure flaky, but in the experiments it came only with its cause."
    named = [found.lower() for found in _COMMIT.findall(text)]
    if proof.commit and named and not any(map(proof.commit.startswith, named)):
        yield f"It names commit {named[0][:7]}, but the experiments found commit {proof.commit[:7]}."


def misquote(words: str) -> str:
    return f"It quotes “{shortened(one_line(words), QUOTE_CHARS)}”, which is not in the log."


def logged_failure(failure: Failure) -> str:
    notes = [*map(place, failure.evidence[:1]), *filter(None, [verdict_of(failure)])]
    return f"{LOGGED} {one_line(failure.summary)}" + (f" ({', '.join(notes)})" if notes else "")


def both_causes(summary: str, cause: str, most: int) -> str:
    """A title for a cause in doubt. The log's failure goes first, where no listing cuts it off."""
    logged = f"{shortened(one_line(summary), most // 2)} · in doubt, from the model: "
    return logged + shortened(one_line(cause), most - len(logged))


def _asserts(claim: re.Pattern[str], text: str) -> bool:
    return any(not _DENIAL.search(text[max(found.start() - 50, 0) : found.start()]) for found in claim.finditer(text))


def _overlap(one: Citation, other: Citation) -> bool:
    same_log = one.job == other.job or None in (one.job, other.job)
    return one.source == other.source and same_log and one.first <= other.last and other.first <= one.last
