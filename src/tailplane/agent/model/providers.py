"""From a model's name to a provider that is ready to be asked."""

import re
import time
from functools import partial
from typing import TYPE_CHECKING

from tailplane.agent.model.options import EXAMPLES, ModelOptions, provider_secrets, qualify
from tailplane.facts.errors import BadInput
from tailplane.facts.text import clip
from tailplane.logs.redaction import Redactor

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_PING_SECONDS = 30


def load_model(name: str) -> "Model":
    from urllib.request import getproxies

    from pydantic_ai.providers import infer_provider_class

    from tailplane.forges.proxies import exempt_from_proxies

    name, proxies = qualify(name), getproxies()
    provider = name.partition(":")[0]
    try:
        try:
            infer_provider_class(provider)
        except ValueError:
            raise BadInput(f"There is no model provider {provider!r}; name a model {EXAMPLES}.") from None
        model = _infer_model(name)
        # Only a provider knows its address, and by then it has read the proxy variables.
        exempt_from_proxies(model.base_url or "")
        return model if getproxies() == proxies else _infer_model(name)
    except BadInput:
        raise
    except ImportError as error:
        extra = re.search(r"pydantic-ai(?:-slim)?\[([\w,-]+)\]", str(error))
        package = f"pydantic-ai-slim[{extra[1] if extra else provider}]"
        raise BadInput(f"The provider {provider} is not installed; install '{package}' beside tailplane.") from None
    # Each provider's SDK has its own exception for missing credentials.
    except Exception as error:
        raise BadInput(f"The model {name} is not set up; {_what_is_missing(error)}.") from None


def _infer_model(name: str) -> "Model":
    from pydantic_ai.models import infer_model

    if not name.startswith("ollama:"):
        return infer_model(name)
    from pydantic_ai.providers.ollama import OllamaProvider

    from tailplane.agent.model.ollama import api_address

    return infer_model(name, lambda _: OllamaProvider(api_address()))


def check_price(name: str, options: ModelOptions) -> None:
    """Refuse a model whose cost could not be capped. One that is not set up here is left to whoever runs it."""
    from tailplane.agent.model.client import most_cost
    from tailplane.agent.model.spending import require_a_price

    try:
        model = load_model(name)
    except BadInput:
        return
    require_a_price(name, partial(most_cost, model, options))


def ping_model(name: str, options: ModelOptions) -> str:
    """Make one tiny request, and say how it went or raise `ServiceError`."""
    from tailplane.agent.deadline import Cancellation
    from tailplane.agent.model.client import Client, cost_of
    from tailplane.agent.model.failures import explain, retirement
    from tailplane.agent.prompting.prompt import Request

    name = qualify(name)
    with Client(load_model(name), Cancellation()) as client:
        started = time.monotonic()
        try:
            response = client.send(Request("Reply with one word.", "Ready?", reply_tokens=16), seconds=_PING_SECONDS)
        except Exception as error:
            raise explain(error, name, _redactor(), retirement(client.model)) from None
        answered = f"{name} answered in {time.monotonic() - started:.1f} s"
        if retiring := retirement(client.model):
            answered += f"; {retiring}"
    if cost_of(response, options) is None:
        return f"{answered}; its price is unknown, so set both input-price and output-price to see costs"
    return answered


def _what_is_missing(error: Exception) -> str:
    """pydantic-ai's own advice is for programmers, so only the variables that it names are passed on."""
    message = _redactor().redact(str(error))
    if variables := dict.fromkeys(re.findall(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b", message)):
        return f"set {' or '.join(variables)} in the environment"
    return f"check its provider's settings ({clip(' '.join(message.split()), 200).rstrip('.')})"


def _redactor() -> Redactor:
    return Redactor((), provider_secrets())
