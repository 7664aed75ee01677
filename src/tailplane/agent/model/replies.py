"""Whether a reply is finished. Only a finished one may end a loop or have its calls run."""

from enum import Enum

from pydantic_ai.messages import ModelResponse

from tailplane.facts.errors import ServiceError

# What some Chat Completions servers send for `stop`.
_OTHER_STOPS = ("eos", "eos_token")
# pydantic-ai does not always keep these providers' own word for why a reply ended.
_WORD_NOT_KEPT = ("xai", "openrouter")


class Flaw(Enum):
    CUT_OFF = "it was cut off at the token limit"
    REFUSED = "the model or its provider declined to answer"
    BROKEN_OFF = "it ended with no sign that it was whole"
    ALL_THINKING = "it was all thinking"
    EMPTY = "it was empty"


class Unfinished(ServiceError):
    def __init__(self, model: str, flaw: Flaw, text: str = "") -> None:
        advice = "raise reply-tokens with `tailplane config set`" if flaw is Flaw.CUT_OFF else "try again"
        super().__init__(
            f"The model {model} did not finish its reply ({flaw.value}); {advice} or choose another with --model."
        )
        self.flaw = flaw
        self.text = text
        """What there was of the reply, unredacted."""


def flaw_of(response: ModelResponse) -> Flaw | None:
    if response.finish_reason == "length":
        return Flaw.CUT_OFF
    if response.finish_reason == "content_filter":
        return Flaw.REFUSED
    # pydantic-ai says `stop` of a Chat Completions stream that merely ends, so the provider's own word is needed too.
    stated = (response.provider_details or {}).get("finish_reason")
    stopped = response.finish_reason in ("stop", "tool_call") and (stated or response.provider_name in _WORD_NOT_KEPT)
    if not stopped and stated not in _OTHER_STOPS:
        return Flaw.BROKEN_OFF
    if response.tool_calls or response.text:
        return None
    return Flaw.ALL_THINKING if response.parts else Flaw.EMPTY
