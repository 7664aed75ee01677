"""Asks the model, records what each request cost, and adapts to what the model turns out not to support."""

import json
import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pydantic_ai.messages import ModelResponse

from tailplane.agent.assignment import Assignment
from tailplane.agent.model import failures, ollama
from tailplane.agent.model.client import Client, cost_of, most_cost
from tailplane.agent.model.prose import ProseStream
from tailplane.agent.model.replies import Flaw, Unfinished, flaw_of
from tailplane.agent.model.spending import CapReached, Spending
from tailplane.agent.prompting.prompt import Abilities, Request
from tailplane.agent.prompting.text import estimate_tokens, template
from tailplane.facts.claim import RecordPort
from tailplane.facts.errors import DiskFull, ServiceError
from tailplane.facts.loop import ModelCalled, Notice

_MOST_ADAPTATIONS = 6
_SMALLEST_CONTEXT = 800
# With no cap, a reply may be this many times as long as was asked: some providers leave thinking out of the limit.
_MOST_OVERRUN = 8
# Thinking counts against the limit, and OpenAI advises leaving 25,000 tokens for it.
_THINKING_REPLY = 32_000
# The limits once a reply has been cut off. Many models that do not think refuse a limit over the first.
_WIDER_REPLY, _WIDER_THINKING_REPLY = 16_384, 64_000
_SHORTEST_REPLY = 200
BACK_OFF_SECONDS: tuple[float, ...] = (2, 4, 8, 16, 32)


class Conversation:
    def __init__(self, assignment: Assignment, model: str, client: Client) -> None:
        self.model = model
        self._assignment = assignment
        self._client = client
        self._context = assignment.options.context_tokens
        """Where it is known, a longer prompt is never sent, since the server may cut it silently."""
        if client.model.system == "ollama":
            self._context = ollama.context_of(client.model.base_url or "", client.model.model_name, self._context)
        self.able = Abilities(self._context)
        self._longest_reply = _THINKING_REPLY if client.thinks else 0
        self._adaptations = 0
        self._price = partial(most_cost, client.model, assignment.options)
        self._spending = Spending(assignment, model, self._price)
        self._coming: tuple[Request, int, int] | None = None
        """The request whose reply has begun, and the estimates of its size and of the reply's so far."""
        if retiring := failures.retirement(client.model):
            self._notice(f"The model {model} is not current: {retiring}.")
        if client.model.system == "ollama" and self.able.smaller_than(_WIDER_REPLY):
            self._notice(
                f"Ollama's context is taken as {self._context:,} tokens, so prompts are cut to fit; "
                "start Ollama with a larger OLLAMA_CONTEXT_LENGTH to show the model more."
            )

    def ask(
        self,
        build: Callable[[Abilities], Request],
        prose: ProseStream | None = None,
        *,
        second_try: bool = True,
        may_be_empty: bool = False,
    ) -> ModelResponse:
        """Return a finished reply, or raise `Unfinished`."""
        reminder = ""
        while True:
            response = self._get_reply(build, prose, reminder)
            flaw = flaw_of(response)
            if flaw is None or (flaw is Flaw.EMPTY and may_be_empty):
                return response
            if flaw is Flaw.CUT_OFF:
                self._longest_reply = _WIDER_THINKING_REPLY if self._client.thinks else _WIDER_REPLY
            if reminder or not second_try or flaw in (Flaw.REFUSED, Flaw.BROKEN_OFF):
                raise Unfinished(self.model, flaw, response.text or "")
            self._notice(f"The model's reply was not finished ({flaw.value}), so it is asked once more.")
            reminder = template("unfinished", problem=flaw.value)

    def _get_reply(
        self, build: Callable[[Abilities], Request], prose: ProseStream | None, reminder: str
    ) -> ModelResponse:
        """Send the request until the provider takes it and ends its reply, or there is no point in waiting."""
        waits = iter(BACK_OFF_SECONDS)
        while True:
            request = replace(build(self.able), reminder=reminder)
            estimate = request.size() + estimate_tokens(json.dumps(request.schema))
            request = replace(request, reply_tokens=self._reply_limit(request.reply_tokens, estimate))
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
                if not failures.may_pass(error):
                    self._adapt(request, error)
                elif not self._back_off(next(waits, None), getattr(error, "retry_after", None)):
                    raise failures.explain(error, self.model, self._assignment.redactor) from None
                continue
            flaw = flaw_of(response)
            if prose:
                prose.finish(whole=flaw is None)
            if flaw is Flaw.BROKEN_OFF and self._coming:
                self.record_unfinished(self._assignment.port)
            else:
                self._record(request, response, estimate)
            if self._context and self._context - 1 <= response.usage.input_tokens <= self._context:
                self._shrink_after_silent_cut(request, self._context)
            elif flaw is not Flaw.BROKEN_OFF or not self._back_off(next(waits, None)):
                return response

    def _reply_limit(self, usual: int, estimate: int) -> int:
        """Raise a request's usual limit as far as the model needs, and the context and the caps allow."""
        most = self._assignment.options.reply_tokens or max(usual, self._longest_reply)
        if self.able.context_tokens:
            most = min(most, max(usual, int(self.able.context_tokens * 0.9) - estimate))
        if self._context:
            if self._context - estimate < _SHORTEST_REPLY:
                raise self._context_too_small(self._context)
            most = min(most, self._context - estimate)
        return self._spending.affordable(estimate, min(usual, most), most)

    def _back_off(self, seconds: float | None, asked_for: float | None = None) -> bool:
        """Wait before another try, unless the tries or the wall clock would run out."""
        if seconds is None:
            return False
        # The jitter keeps flights that failed together from returning together.
        seconds = max(seconds * random.uniform(0.75, 1), asked_for or 0)
        if seconds >= self._assignment.seconds_left:
            return False
        self._notice(f"The provider was busy or broke off its reply, so it is asked again in {seconds:.0f} s.")
        self._client.pause(seconds)
        return True

    def _shrink_after_silent_cut(self, request: Request, context: int) -> None:
        """A prompt that filled the context was longer than its estimate, and has lost its start."""
        tokens = _smaller_context(request, self.able, None)
        if tokens < _SMALLEST_CONTEXT or self._adaptations == _MOST_ADAPTATIONS:
            raise self._context_too_small(context)
        self.able = self.able._replace(context_tokens=tokens)
        self._adaptations += 1
        self._notice("The prompt filled the model's context, so the reply is discarded and a shorter prompt is sent.")

    def _context_too_small(self, context: int) -> ServiceError:
        raise_it = "OLLAMA_CONTEXT_LENGTH" if self._client.model.system == "ollama" else "context-tokens"
        return ServiceError(
            f"The model {self.model} has too small a context (the prompt cannot be cut to fit {context:,} tokens); "
            f"give it a larger one and raise {raise_it}, or choose another with --model."
        )

    def _notice(self, text: str) -> None:
        self._assignment.port.report(Notice(text=text))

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
            retired = failures.retirement(self._client.model)
            raise failures.explain(error, self.model, self._assignment.redactor, retired) from None
        self.able = able
        self._adaptations += 1
        self._notice(notice)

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
