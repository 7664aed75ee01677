"""What a call gave, as the model sees it and as the record keeps it."""

import json
from typing import NamedTuple, Self

from tailplane.agent.prompting.text import clip_tokens, fence, unfence
from tailplane.facts.loop import ToolCalled

RESULT_TOKENS = 2500
FAILED = "The call failed:"
_CUT = "\nThe result was cut here; ask for less to see the rest."


class Result(NamedTuple):
    """Redacted."""

    call: str
    """The tool and its arguments, on one line."""
    heading: str
    body: str
    refused: bool = False
    """The call broke a rule or a limit, and was not run."""
    failed: bool = False
    """The call could not be run as it was written."""

    @classmethod
    def of(cls, fact: ToolCalled, heading: str, body: str = "") -> Self:
        return cls(call_line(fact), heading, body, fact.refused is not None, heading == FAILED)

    @classmethod
    def recorded(cls, fact: ToolCalled, text: str) -> Self:
        """The reverse of `text`."""
        if fact.refused and text == f"Refused: {fact.refused}":
            return cls.of(fact, text)
        return cls.of(fact, text.partition("\n")[0], body_of(text))

    def text(self, tokens: int = RESULT_TOKENS) -> str:
        body = clip_tokens(self.body, tokens)
        return f"{self.heading}\n{fence(body)}{'' if body == self.body else _CUT}" if body else self.heading


def body_of(text: str) -> str:
    return unfence(text.removesuffix(_CUT).partition("\n")[2])


def call_line(fact: ToolCalled) -> str:
    return f"{fact.tool} {json.dumps(fact.arguments, ensure_ascii=False)}"
