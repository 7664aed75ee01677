"""What can be said about a model without loading any provider."""

import os
import re
from dataclasses import dataclass

from tailplane.facts.errors import BadInput

EXAMPLES = "such as anthropic:claude-sonnet-5-5, openai:NAME, ollama:NAME or, for a local server, openai-chat:NAME"
_IMPLIED_PROVIDERS = {"claude-": "anthropic", "gpt-": "openai"}
_KEY_VARIABLE = re.compile(
    r".*_(API_KEY|API_TOKEN|AUTH_TOKEN|INFERENCE_KEY)"
    r"|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)"
    r"|(HF|SNOWFLAKE|VERCEL_OIDC|AZURE_OPENAI_AD|GITHUB_COPILOT)_TOKEN"
)
# Local servers take placeholders such as "none" or "ollama", and hiding those would garble ordinary text.
_SHORTEST_KEY = 8


@dataclass(frozen=True)
class ModelOptions:
    input_price: float | None = None
    """US dollars for a million tokens."""
    output_price: float | None = None
    context_tokens: int | None = None
    reply_tokens: int | None = None
    """The longest reply, thinking included. By default it is sized by the model."""


def qualify(name: str) -> str:
    """The name with its provider, where a bare name implies one."""
    name = name.strip()
    for prefix, provider in _IMPLIED_PROVIDERS.items():
        if name.startswith(prefix) and ":" not in name:
            return f"{provider}:{name}"
    provider, _, model = name.partition(":")
    if not provider or not model:
        raise BadInput(f"The model {name!r} is not PROVIDER:NAME; give both, {EXAMPLES}.")
    return name


def provider_secrets() -> list[str]:
    """The values of the environment's key variables, for the redactor."""
    values = (value.strip() for name, value in os.environ.items() if _KEY_VARIABLE.fullmatch(name))
    return [value for value in values if len(value) >= _SHORTEST_KEY]
