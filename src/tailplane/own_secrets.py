"""The redactor for this machine: the user's patterns, and the keys in its own environment."""

import os
import re
from urllib.parse import unquote

from tailplane.agent.model.options import provider_secrets
from tailplane.facts.errors import BadInput
from tailplane.facts.lifecycle import Opened
from tailplane.logs.redaction import Redactor
from tailplane.logs.secrets.names import named_spans
from tailplane.logs.secrets.values import is_random
from tailplane.settings import Settings

FORGE_TOKEN = re.compile(
    r"(GITHUB|GH|GITLAB|GITEA|FORGEJO|JIRA|TAILPLANE|CI)(_\w+)?_TOKEN|CI_(REGISTRY|DEPLOY|DEPENDENCY_PROXY)_PASSWORD"
    r"|TAILPLANE_\w+_(WEBHOOK_SECRET|API_KEY)|PGPASSWORD"
)
_PASSWORD_IN_A_URL = re.compile(r"://[^:/@]*:([^@]*)@|[?&](?:ssl)?password=([^&]*)")


def redactor_for(settings: Settings) -> Redactor:
    tokens = [value for name, value in os.environ.items() if FORGE_TOKEN.fullmatch(name)]
    return Redactor(settings.redact, [*tokens, *_random_secrets(), *_database_passwords(), *provider_secrets()])


def require_patterns(opened: Opened, redactor: Redactor) -> None:
    """The record holds no pattern, so whoever carries a flight on must bring those that it was opened with."""
    if not set(opened.redactions).issubset(redactor.marks):
        raise BadInput(
            "This flight was opened with a `redact` pattern that is not set here, so it may read nothing more: "
            "give the pattern again with --redact, or add it to the `redact` setting."
        )


def _random_secrets() -> list[str]:
    """A CI job's own variables. A plain word, such as a test database's password, is not worth hiding everywhere."""
    settings = (f"{name}={value}".encode(errors="replace") for name, value in os.environ.items())
    found = (setting[start:end] for setting in settings for start, end in named_spans(setting))
    return [secret.decode(errors="replace") for secret in found if is_random(secret)]


def _database_passwords() -> list[str]:
    found = _PASSWORD_IN_A_URL.finditer(os.environ.get("TAILPLANE_DATABASE_URL", "").strip())
    written = [one[1] or one[2] or "" for one in found]
    return [*written, *map(unquote, written)]
