"""Says what a provider's failure means, in one sentence that tells the user what to do."""

import re
from datetime import UTC, datetime

from pydantic_ai import exceptions as errors
from pydantic_ai.models import Model

from tailplane.facts.errors import ServiceError
from tailplane.facts.text import clip
from tailplane.logs.redaction import Redactor

_OVERFLOW = re.compile(r"context[ _-]?(size|length|window)|prompt is too long|too many tokens", re.IGNORECASE)
_CONTEXT_SIZE = re.compile(r"(?:n_ctx\W+|context (?:size|length|window)(?: is| of)?(?: only)?\W+|tokens > )(\d{3,})")
_MEANINGS: tuple[tuple[type[Exception] | tuple[type[Exception], ...], str, str], ...] = (
    (errors.ModelAuthenticationError, "refused the key", "check the provider's API key and its access to this model"),
    (
        errors.ModelNotFoundError,
        "was not found",
        "check its name and the provider's base URL, or choose another with --model",
    ),
    (errors.ModelQuotaExceededError, "is out of quota", "add credit or choose another with --model"),
    (errors.ModelRateLimitError, "hit a rate limit", "wait and try again, or choose another with --model"),
    (
        (errors.ModelUnavailableError, errors.ModelServerError),
        "is down",
        "try again later or choose another with --model",
    ),
    (
        errors.ModelConnectionError,
        "could not be reached",
        "check the network and the provider's base URL, or choose another with --model",
    ),
    (TimeoutError, "did not answer in time", "try again later or choose another with --model"),
    (errors.ContentFilterError, "declined to answer", "choose another with --model"),
    (errors.ModelRequestRejectedError, "rejected the request", "check its settings or choose another with --model"),
    (Exception, "sent a malformed reply", "check the provider's base URL or choose another with --model"),
)


def explain(error: Exception, model: str, redactor: Redactor, retired: str = "") -> ServiceError:
    if overflowed(error):
        what, advice = "has too small a context", "give it a larger one or choose another with --model"
    else:
        what, advice = next((what, advice) for kind, what, advice in _MEANINGS if isinstance(error, kind))
    if retired and isinstance(error, errors.ModelNotFoundError):
        advice = retired
    # Redacted before it is cut, because half a key would no longer be recognised.
    said = clip(" ".join(redactor.redact(_provider_words(error)).split()), 200).rstrip(".")
    return ServiceError(f"The model {model} {what} ({said}); {advice}.")


def retirement(model: Model) -> str:
    """Say that the provider has retired the model, or will, and what to use. Empty for a current model."""
    notice = model.profile.get("deprecation")
    if notice is None:
        return ""
    day, today = notice.retirement_date, datetime.now(UTC).date()
    when = "has deprecated it" if day is None else f"{'retired' if day <= today else 'retires'} it on {day}"
    return f"its provider {when}, so choose {notice.replacement or 'another'} with --model"


def may_pass(error: Exception) -> bool:
    """Whether to wait and ask again. The SDKs retry a failed request briefly, and a failed stream not at all."""
    if isinstance(error, errors.ModelConnectionError):
        return error.phase == "read" and not isinstance(error, errors.ModelTimeoutError)
    passing = errors.ModelUnavailableError | errors.ModelServerError | errors.ModelRateLimitError
    return isinstance(error, errors.ModelOverloadedError) or (isinstance(error, passing) and error.in_stream)


def overflowed(error: Exception) -> bool:
    return isinstance(error, errors.ModelContextWindowExceededError) or (
        _rejected(error) and bool(_OVERFLOW.search(str(error)))
    )


def stated_context(error: Exception) -> int | None:
    match = _CONTEXT_SIZE.search(str(error))
    return int(match[1]) if match else None


def refused_tools(error: Exception) -> bool:
    # OpenRouter says so with a 404 and older llama.cpp with a 500, so only the words tell.
    words = _provider_words(error).lower()
    return isinstance(error, errors.ModelAPIError) and bool(
        re.search(r"\btool|function[ _]call", words) and re.search(r"support|requires|not (enabled|allowed)", words)
    )


def refused_schema(error: Exception) -> bool:
    named = re.search(r"response_format|schema|grammar|output_config|structured", _provider_words(error), re.IGNORECASE)
    return _rejected(error) or (isinstance(error, errors.ModelAPIError) and bool(named))


def _rejected(error: Exception) -> bool:
    """Whether the request was refused for its content, and not for its credentials or address."""
    return isinstance(error, errors.ModelRequestRejectedError) and not isinstance(
        error, errors.ModelAuthenticationError | errors.ModelNotFoundError
    )


def _provider_words(error: Exception) -> str:
    body = getattr(error, "body", None)
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    words = body if isinstance(body, str) else str(error) or type(error).__name__
    return f"HTTP {error.status_code}: {words}" if isinstance(error, errors.ModelHTTPError) else words
