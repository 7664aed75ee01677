"""What an agent needs of a diagnosis, in a number of tokens that does not depend on how much failed."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from tailplane.agent.prompting.text import estimate_tokens
from tailplane.facts.diagnosis import Citation, Diagnosis, Failure
from tailplane.facts.proof import Hunk, Package, Proof
from tailplane.facts.text import clip
from tailplane.reports.proofs import is_proved
from tailplane.reports.view import FlightView
from tailplane.reports.wording import counted

# The promise is 1,500 by a real tokenizer, which may count a fifth more than the estimate.
_MOST_TOKENS = 1200
# How many causes, how many of each other list, and the characters of a text. The first that fits is used.
_SIZES = (
    (8, 3, 700), (5, 3, 500), (3, 3, 400), (3, 2, 300), (2, 2, 240), (1, 2, 200), (1, 1, 120), (1, 1, 50), (1, 1, 12),
)  # fmt: skip


def summary_of(view: FlightView) -> dict[str, Any]:
    """A part of the whole flight, under the same names, and `omitted`, which says what the rest is."""
    for size in _SIZES:
        summary = _Summary(*size).of(view)
        text = json.dumps(summary, ensure_ascii=False)
        # Some tokenizers spend a token on each digit, and on each byte outside ASCII.
        extra = sum(map(str.isdecimal, text)) * 2 // 3 + len(text.encode()) - len(text)
        if estimate_tokens(text) + extra <= _MOST_TOKENS:
            break
    return summary


class _Summary:
    def __init__(self, causes: int, items: int, chars: int) -> None:
        self._causes, self._items, self._chars = causes, items, chars
        self._omitted: Counter[str] = Counter()

    def of(self, view: FlightView) -> dict[str, Any]:
        listed, unlisted = view.failures[: self._causes], view.failures[self._causes :]
        parts = _present(
            waiting=view.waiting,
            reason=self._text(view.reason),
            questions=self._texts(view.questions[-1:], "question") if view.waiting else None,
            doubts=self._texts(view.doubts, "doubt"),
            first_pass_diagnosis=self._diagnosis(view.overruling),
            diagnosis=self._diagnosis(view.diagnosis),
            failed_tests=view.failed_tests,
            notices=self._texts(view.notices, "notice"),
        )
        failures = [self._failure(failure, in_detail=not at) for at, failure in enumerate(listed)]
        attributions = Counter(failure.attribution for failure in unlisted)
        attributions.update(view.left_out.attributions if view.left_out else {})
        omitted = [counted(count, noun) for noun, count in self._omitted.items() if count]
        if attributions:
            kinds = ", ".join(f"{count} {attribution}" for attribution, count in attributions.items())
            omitted.insert(0, f"{counted(attributions.total(), 'cause')} ({kinds})")
        omitted += ["other causes' details"] if failures[1:] else []
        omitted.append("the ends of texts that end in …, and the flight's other fields")
        return {
            "flight": view.flight,
            "ending": view.ending,
            "first_pass": view.first_pass,
            **parts,
            "failures": failures,
            "omitted": f"{'; '.join(omitted)}. For the whole, call diagnose with flight={view.flight} and whole=true.",
        }

    def _diagnosis(self, diagnosis: Diagnosis | None) -> dict[str, Any] | None:
        if diagnosis is None:
            return None
        self._omitted["quote"] += len(diagnosis.evidence[self._items :])
        self._omitted["candidate"] += len(diagnosis.candidates[self._items :])
        rivals = [{"summary": self._text(one.summary), "line": one.line} for one in diagnosis.candidates[: self._items]]
        return {
            "category": diagnosis.category,
            "root_cause": self._text(diagnosis.root_cause),
            "fix": self._text(diagnosis.fix),
            "confidence": diagnosis.confidence,
            "evidence": [self._citation(cited) for cited in diagnosis.evidence[: self._items]],
            **_present(candidates=rivals),
        }

    def _citation(self, cited: Citation) -> dict[str, Any]:
        quote = clip(cited.quote, self._chars)
        place = {"source": self._text(cited.source), "first": cited.first, "last": cited.first + quote.count("\n")}
        return {**place, "quote": quote, **_present(job=self._text(cited.job))}

    def _failure(self, failure: Failure, *, in_detail: bool) -> dict[str, Any]:
        brief = _present(
            summary=clip(failure.summary, self._chars if in_detail else self._chars // 2),
            attribution=failure.attribution,
            attribution_is=failure.attribution != "unknown" and ("proved" if is_proved(failure) else "likely"),
            count=failure.count,
            job=self._text(failure.job),
            proof=failure.proof and self._proof(failure.proof, in_detail=in_detail),
        )
        if not in_detail:
            return brief | _present(locations=[self._text(place) for place in failure.locations[:1]])
        # A command that is cut would run something else.
        fits = len(failure.reproduce or "") <= self._chars
        self._omitted["command"] += not fits
        self._omitted["test"] += max(failure.count - len(failure.tests), 0) if failure.tests else 0
        self._omitted["location"] += failure.more_locations
        self._omitted["changed line"] += failure.more_changed_lines
        return brief | _present(
            because=self._texts(failure.because, "reason"),
            tests=self._texts(failure.tests, "test"),
            locations=self._texts(failure.locations, "location"),
            changed_lines=self._texts(failure.changed_lines, "changed line", times=2),
            reproduce=failure.reproduce if fits else None,
            advice=failure.advice and {"text": self._text(failure.advice.text)},
        )

    def _proof(self, proof: Proof, *, in_detail: bool) -> dict[str, Any]:
        self._omitted["run"] += len(proof.runs)
        brief: dict[str, Any] = {"verdict": proof.verdict, "confirmed": proof.confirmed}
        brief |= _present(partly=proof.partly, commit=proof.commit, uncommitted=proof.uncommitted)
        if not in_detail:
            return brief
        packages = {"packages": proof.packages, "unlike_the_log": proof.unlike_the_log}
        self._omitted["package"] += sum(len(some[self._items :]) for some in packages.values())
        tallies = {"with_cause": proof.with_cause, "without_cause": proof.without_cause}
        return brief | _present(
            subject=self._text(proof.subject),
            hunks=self._hunks(proof.hunks),
            by_other_commits=proof.by_other_commits,
            other_hunks=self._hunks(proof.other_hunks),
            new_test=proof.new_test,
            polluter=self._text(proof.polluter),
            **{name: [self._package(each) for each in some[: self._items]] for name, some in packages.items()},
            **{name: tally.model_dump() for name, tally in tallies.items() if tally.total},
            established=None if proof.confirmed else self._texts(proof.established, "finding", times=2),
            obstacle=self._text(proof.obstacle),
        )

    def _package(self, package: Package) -> dict[str, Any]:
        return {"name": self._text(package.name), "good": self._text(package.good), "bad": self._text(package.bad)}

    def _hunks(self, hunks: Sequence[Hunk]) -> list[dict[str, Any]]:
        shown = hunks[: self._items]
        self._omitted["hunk"] += len(hunks) - len(shown)
        self._omitted["changed line"] += sum(hunk.more_lines for hunk in shown)
        return [
            {"path": self._text(hunk.path), "first": hunk.first, "last": hunk.last}
            | _present(file_edit=hunk.file_edit, renamed_to=hunk.renamed_to and self._text(hunk.renamed_to))
            | _present(lines=self._texts(hunk.lines, "changed line", times=2))
            for hunk in shown
        ]

    def _texts(self, texts: Sequence[str], noun: str, times: int = 1) -> list[str]:
        self._omitted[noun] += len(texts[self._items * times :])
        return [clip(text, self._chars) for text in texts[: self._items * times]]

    def _text(self, text: str | None) -> str | None:
        return text and clip(text, self._chars)


def _present(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
