"""`.tailplane/known-failures.yaml`: a team's advice for failures that it has met before."""

from typing import Annotated, Self

import re2
from pydantic import AfterValidator, Field, model_validator

from tailplane.facts.diagnosis import Advice, Failure
from tailplane.rules.sections import Section

KNOWN_FAILURES = ".tailplane/known-failures.yaml"


def _compiles(pattern: str) -> str:
    if "\xa0" in pattern:
        raise ValueError("replace the no-break space in the pattern with a plain one")
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"not an RE2 pattern ({error.args[0].decode()})") from None
    return pattern


class KnownFailure(Section):
    pattern: Annotated[str, Field(min_length=1), AfterValidator(_compiles)] | None = None
    fingerprint: str | None = None
    advice: Annotated[str, Field(min_length=1, max_length=2000)]
    runbook: Annotated[str, Field(max_length=500)] | None = None

    @model_validator(mode="after")
    def _names_a_failure(self) -> Self:
        if not self.pattern and not self.fingerprint:
            raise ValueError("give each entry a `pattern` or a `fingerprint`")
        return self

    def matches(self, failure: Failure) -> bool:
        # An entry that gathers several causes answers to the fingerprint of each.
        if self.fingerprint and self.fingerprint in (failure.fingerprint, *(each.cause for each in failure.instances)):
            return True
        quotes = [line for cited in failure.evidence if cited.source == "log" for line in cited.quote.split("\n")]
        return bool(self.pattern) and any(
            re2.search(self.pattern, text) for text in (failure.summary, *failure.tests, *quotes)
        )


class KnownFailures(Section):
    failures: tuple[KnownFailure, ...]

    def advice_for(self, failure: Failure) -> Advice | None:
        known = next((known for known in self.failures if known.matches(failure)), None)
        return Advice(text=known.advice.strip(), runbook=known.runbook) if known else None
