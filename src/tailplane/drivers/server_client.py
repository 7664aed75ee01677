"""The HTTP connection to a tailplane server, which the CLI and the fleet's runners share."""

import httpx
from pydantic import BaseModel, ValidationError

from tailplane.facts.errors import BadInput
from tailplane.forges.http import trouble
from tailplane.forges.proxies import is_direct


class _Problem(BaseModel):
    detail: str


class ServerClient:
    """For the routes under `path`. It follows no redirect, so the token goes nowhere else."""

    def __init__(self, url: str, path: str, token: str, timeout: httpx.Timeout) -> None:
        self.url = url
        try:
            self.http = httpx.Client(
                base_url=url + path,
                headers={"Authorization": f"Bearer {token}", "Accept": "application/json", "User-Agent": "tailplane"},
                timeout=timeout,
                limits=httpx.Limits(max_connections=None),
                trust_env=not is_direct(url),
                verify=httpx.create_ssl_context() if url.startswith("https:") else False,
            )
        except (OSError, ValueError, ImportError):
            raise BadInput(f"No connection to {url} can be set up: check SSL_CERT_FILE and any proxy.") from None

    def no_answer(self, error: httpx.RequestError) -> str:
        return f"No answer from TAILPLANE_URL, {self.url}: {trouble(error)}."

    def unexpected_reply(self) -> str:
        return (
            f"The reply from {self.url} is not in the expected form: "
            "check TAILPLANE_URL, and that the server runs the same version of tailplane."
        )


def refusal_detail(response: httpx.Response) -> str:
    """The server's reason for a refusal. It is empty if something else answered, such as a proxy."""
    try:
        return _Problem.model_validate_json(response.read()).detail
    except ValidationError:
        return ""
