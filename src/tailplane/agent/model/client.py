"""One streamed request to any provider that pydantic-ai has."""

import asyncio
import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from threading import Event
from typing import NamedTuple, Self

from pydantic_ai import messages
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import DeprecatedModelWarning
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from tailplane.agent.deadline import Cancellation
from tailplane.agent.model.options import ModelOptions
from tailplane.agent.prompting.prompt import Request
from tailplane.agent.prompting.text import encodable, estimate_tokens
from tailplane.agent.toolbox import Arguments


class Call(NamedTuple):
    name: str
    arguments: Arguments | None


class Client:
    """A blocking client for one model. It lets the provider's own exceptions through."""

    def __init__(self, model: Model, cancellation: Cancellation) -> None:
        self.model = model
        self._cancellation = cancellation
        self._runner = asyncio.Runner()
        # `failures.retirement` says the same in words that are meant for a user.
        warnings.filterwarnings("ignore", category=DeprecatedModelWarning)

    @property
    def thinks(self) -> bool:
        """Whether the model is known to think without being asked to."""
        profile = self.model.profile
        return bool(profile.get("thinking_enabled_by_default") or profile.get("thinking_always_enabled"))

    def __enter__(self) -> Self:
        self._runner.run(self.model.__aenter__())
        return self

    def __exit__(self, *_: object) -> None:
        with self._runner:
            self._runner.run(self.model.__aexit__(None, None, None))

    def send(
        self,
        request: Request,
        on_text: Callable[[str], None] | None = None,
        seconds: float | None = None,
        on_tokens: Callable[[int], None] = lambda _: None,
    ) -> messages.ModelResponse:
        """`on_tokens` is told the estimated size of each piece of the reply, and may raise to hang up."""
        return self._runner.run(
            asyncio.wait_for(self._stream(request, on_text or (lambda _: None), on_tokens), seconds)
        )

    def pause(self, seconds: float) -> None:
        """Wait, unless the work is cancelled first."""
        woken = Event()
        with self._cancellation.aborted_by(woken.set):
            woken.wait(seconds)
        self._cancellation.check()

    async def _stream(
        self, request: Request, on_text: Callable[[str], None], on_tokens: Callable[[int], None]
    ) -> messages.ModelResponse:
        task = asyncio.current_task()
        assert task is not None
        with self._cancellation.aborted_by(lambda: task.get_loop().call_soon_threadsafe(task.cancel)):
            async with model_request_stream(
                self.model,
                list(_history(request, signed=bool(self.model.profile.get("anthropic_binds_thinking_blocks")))),
                model_settings={"max_tokens": request.reply_tokens, "cache": request.cache},
                model_request_parameters=self._parameters(request),
            ) as stream:
                async for event in stream:
                    on_tokens(_tokens_in(event))
                    match event:
                        case messages.PartStartEvent(part=messages.TextPart(content=text)):
                            on_text(encodable(text))
                        case messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=text)):
                            on_text(encodable(text))
                response = _repeatable(stream.get())
        # A reminder is not sent again, so the thinking that followed one never fits a later request.
        response.metadata = {**(response.metadata or {}), "after": None if request.reminder else _opening(request)}
        return response

    def _parameters(self, request: Request) -> ModelRequestParameters:
        if request.schema and self.model.profile.get("supports_json_schema_output"):
            output = OutputObjectDefinition(request.schema, name="diagnosis")
            return ModelRequestParameters(output_mode="native", output_object=output)
        tools = [
            ToolDefinition(name=name, description=description, parameters_json_schema=parameters, strict=False)
            for name, description, parameters in request.tools
        ]
        return ModelRequestParameters(function_tools=tools)


def text_of(response: messages.ModelResponse) -> str:
    return response.text or ""


def calls_of(response: messages.ModelResponse) -> Iterator[Call]:
    for part in response.tool_calls:
        try:
            arguments = part.args_as_dict(raise_if_invalid=True)
        except (ValueError, AssertionError):
            arguments = None
        yield Call(part.tool_name, arguments)


def cost_of(response: messages.ModelResponse, options: ModelOptions) -> float | None:
    usage = response.usage
    if usage.unmeasured_requests:
        return None
    if options.input_price is not None and options.output_price is not None:
        return (usage.input_tokens * options.input_price + usage.output_tokens * options.output_price) / 1e6
    if usage.cost is not None:
        return float(usage.cost)
    with suppress(LookupError, ValueError):
        return float(response.cost().total_price)
    return None


def most_cost(model: Model, options: ModelOptions, sent: int, received: int) -> float | None:
    """Return the most that a request can cost, which is when all its input is written to the cache."""
    usage = RequestUsage(input_tokens=sent, cache_write_tokens=sent, output_tokens=received)
    response = messages.ModelResponse(
        [], usage=usage, model_name=model.model_name, provider_name=model.system, provider_url=model.base_url
    )
    return cost_of(response, options)


def _tokens_in(event: messages.ModelResponseStreamEvent) -> int:
    """Estimate a streamed piece's tokens, at least one. Text, thinking and a tool's arguments all count."""
    if isinstance(event, messages.PartStartEvent):
        said = [getattr(event.part, name, None) for name in ("content", "tool_name", "args")]
    elif isinstance(event, messages.PartDeltaEvent):
        said = [getattr(event.delta, name, None) for name in ("content_delta", "tool_name_delta", "args_delta")]
    else:
        return 0
    return max(sum(estimate_tokens(str(one)) for one in said if one), 1)


def _history(request: Request, *, signed: bool) -> Iterator[messages.ModelMessage]:
    """`signed` is whether the provider rejects thinking that is sent back once anything before it has changed."""
    # The point lets a round read the briefing from the cache, though what follows it is new.
    cached: list[messages.UserContent] = [request.message, messages.CachePoint(), *filter(None, [request.latest])]
    parts: list[messages.ModelRequestPart] = [
        messages.SystemPromptPart(request.instructions),
        messages.UserPromptPart(cached if request.cache else request.message),
    ]
    opening = _opening(request)
    for turn in request.turns:
        reply = turn.response
        assert reply, "A turn from the record goes as plain text."
        if signed and (reply.metadata or {}).get("after") != opening:
            reply = replace(reply, parts=[part for part in reply.parts if not isinstance(part, messages.ThinkingPart)])
        yield messages.ModelRequest(parts)
        yield reply
        parts = [
            messages.ToolReturnPart(call.tool_name, result.text(request.result_tokens), tool_call_id=call.tool_call_id)
            for call, result in zip(reply.tool_calls, turn.results, strict=True)
        ]
        if turn.then:
            parts.append(messages.UserPromptPart(turn.then))
    yield messages.ModelRequest([*parts, *([messages.UserPromptPart(request.reminder)] if request.reminder else [])])


def _opening(request: Request) -> int:
    """Hash all that can differ between two requests of one conversation, other than the turns that were added."""
    tools = json.dumps(request.tools)
    return hash((request.instructions, tools, request.message, request.latest, request.result_tokens))


def _repeatable(response: messages.ModelResponse) -> messages.ModelResponse:
    """Make a reply fit to send back in the next request: Anthropic refuses a block of blank text."""
    response.parts = [p for p in response.parts if not isinstance(p, messages.TextPart) or p.content.strip()]
    for part in response.parts:
        if isinstance(part, messages.TextPart):
            part.content = encodable(part.content)
        elif isinstance(part, messages.ToolCallPart):
            part.tool_name = encodable(part.tool_name)
            part.args = encodable(part.args) if isinstance(part.args, str) else part.args
    return response
