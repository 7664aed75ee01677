"""Asks the model, records what each request cost, and adapts to what the model turns out not to support."""

import json
import re
from collections.abc import Callable
from functools import partial
from itertools import takewhile
from operator import eq
from threading import Lock

from pydantic_ai.messages import ModelResponse

from tailplane.agent.assignment import Assignment
from tailplane.agent.model import failures
from tailplane.agent.model.client import Client, cost_of, most_cost
from tailplane.agent.model.spending import CapReached, Spending
from tailplane.agent.prompting.prompt import Abilities, Request
from tailplane.agent.prompting.text import estimate_tokens
from tailplane.facts.claim import RecordPort
from tailplane.facts.errors import DiskFull, ServiceError
from tailplane.facts.loop import ModelCalled, Notice, Prose
from tailplane.logs.redaction import Redactor

# A secret is recognised only once enough of it has come, so the end of an unfinished line waits.
_HELD_BACK = 64
_MAY_BE_HALF_A_SECRET = re.compile(r"(?<!\S)\S{12,}\Z")


class ProseStream:
    """Reports a reply's text as it streams, redacted. One thread adds text while another reports it."""

    def __init__(self, port: RecordPort, redactor: Redactor) -> None:
        self._port = port
        self._redactor = redactor
        self._lock = Lock()
        self._text = ""
        self._sent = ""
        self._closed = False

    def add(self, text: str) -> None:
        with self._lock:
            if not self._closed:
                self._text += text

    def flush(self) -> None:
        """Report the text so far, except an end that later text could turn into a secret."""
        with self._lock:
            redacted = self._redactor.redact(self._text)
            settled = max(redacted.rfind("\n"), redacted.rfind(" ", 0, max(len(redacted) - _HELD_BACK, 0))) + 1
            self._send(redacted[:settled])

    def finish(self, *, whole: bool) -> None:
        """Send the rest of the reply, and make ready for the next."""
        with self._lock:
            redacted = self._redactor.redact(self._text)
            self._text = ""
            self._send(redacted if whole else _MAY_BE_HALF_A_SECRET.sub("…", redacted))
            self._sent = ""

    def close(self) -> None:
        """Send what there is of an interrupted reply, and take no more."""
        self._closed = True
        self.finish(whole=False)

    def _send(self, settled: str) -> None:
        already_sent = sum(takewhile(bool, map(eq, settled, self._sent)))
        if batch := settled[already_sent:]:
            self._sent = settled
            self._port.report(Prose(text=batch))


_MOST_ADAPTATIONS = 6
_SMALLEST_CONTEXT = 800
# With no cap, a reply may be this many times as long as was asked: some providers leave thinking out of the limit.
_MOST_OVERRUN = 8


class Conversation:
    def __init__(self, assignment: Assignment, model: str, client: Client) -> None:
        self.model = model
        self._assignment = assignment
        self._client = client
        self.able = Abilities(assignment.options.context_tokens)
        self._adaptations = 0
        self._price = partial(most_cost, client.model, assignment.options)
        self._spending = Spending(assignment, model, self._price)
        self._coming: tuple[Request, int, int] | None = None
        """The request whose reply has begun, and the estimates of its size and of the reply's so far."""

    def ask(self, build: Callable[[Abilities], Request], prose: ProseStream | None = None) -> ModelResponse:
        while True:
            request = build(self.able)
            estimate = request.size() + estimate_tokens(json.dumps(request.schema))
            self._spending.allow(estimate, request.reply_tokens)
            try:
                response = self._client.send(
                    request, prose.add if prose else None, on_tokens=partial(self._receive, request, estimate)
                )
            except DiskFull:
                raise
            # Each provider's SDK has its own ways to fail on a reply that is not in its protocol.
            except Exception as error:
                if prose:
                    prose.finish(whole=False)
                self.record_unfinished(self._assignment.port)
                if isinstance(error, CapReached | ServiceError):
                    raise
                self._adapt(request, error)
            else:
                if prose:
                    prose.finish(whole=response.finish_reason != "length")
                self._record(request, response, estimate)
                return response

    def record_unfinished(self, port: RecordPort) -> None:
        """Record a cut-off reply with estimated usage, since providers charge for it and give no figures."""
        coming, self._coming = self._coming, None
        if coming:
            request, sent, received = coming
            call = ModelCalled(
                model=self.model,
                tools=tuple(tool.name for tool in request.tools),
                input_tokens=sent,
                output_tokens=received,
                cost=self._price(sent, received),
            )
            port.report(call, Notice(text="A reply was cut off, so its tokens and cost are estimates.", caveat=True))
            self._spending.count(call, sent, received)

    def _receive(self, request: Request, estimate: int, tokens: int) -> None:
        received = tokens + (self._coming[2] if self._coming else 0)
        self._coming = request, estimate, received
        if received <= request.reply_tokens:
            return
        if self._spending.is_capped:
            self._spending.allow_more(received)
        elif received > _MOST_OVERRUN * request.reply_tokens:
            raise ServiceError(
                f"The model {self.model} was cut off after about {received:,} tokens, when {request.reply_tokens:,} "
                "were the limit; check the provider or choose another with --model."
            )

    def _adapt(self, request: Request, error: Exception) -> None:
        """Ask for less next time, or give up with the reason."""
        able, notice = self.able, None
        if failures.overflowed(error):
            tokens = _smaller_context(request, able, failures.stated_context(error))
            if tokens >= _SMALLEST_CONTEXT:
                able = able._replace(context_tokens=tokens)
                notice = f"The prompt did not fit the model's context, so it is cut to fit {tokens:,} tokens."
        elif request.tools and failures.refused_tools(error):
            able, notice = able._replace(tools=False), "The model cannot call tools, so it works from the prompt alone."
        elif request.schema and failures.refused_schema(error):
            able, notice = able._replace(schema=False), "The model takes no JSON schema, so it is asked for plain JSON."
        if notice is None or self._adaptations == _MOST_ADAPTATIONS:
            raise failures.explain(error, self.model, self._assignment.redactor) from None
        self.able = able
        self._adaptations += 1
        self._assignment.port.report(Notice(text=notice))

    def _record(self, request: Request, response: ModelResponse, estimate: int) -> None:
        call = ModelCalled(
            model=self.model,
            tools=tuple(tool.name for tool in request.tools),
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
            cached_tokens=response.usage.cache_read_tokens,
            cost=cost_of(response, self._assignment.options),
        )
        self._assignment.port.report(call)
        coming, self._coming = self._coming, None
        self._spending.count(call, estimate, coming[2] if coming else 0)


def _smaller_context(request: Request, able: Abilities, stated: int | None) -> int:
    """Choose a smaller context: the provider's figure if that is new, or else well under our own estimate."""
    asked = request.size() + request.reply_tokens
    if stated and stated < asked and not able.smaller_than(stated + 1):
        return stated
    return int(min(asked, stated or asked) * 0.7)
