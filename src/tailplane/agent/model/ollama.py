"""Ollama's address, and the context that it really gives a model. It cuts a longer prompt and reports no error."""

import os
from contextlib import suppress
from urllib.parse import urlsplit

import httpx

from tailplane.forges.proxies import direct_mounts

_USUAL_CONTEXT = 4096
_SECONDS_TO_LOAD = 300


def api_address() -> str | None:
    """Return the address of Ollama's Chat Completions API, from its plain address or that one."""
    written = os.environ.get("OLLAMA_BASE_URL", "").strip().rstrip("/")
    if not written:
        return None
    address = written if "://" in written else f"http://{written}"
    return address.removesuffix("/api").removesuffix("/v1") + "/v1"


def context_of(address: str, model: str, declared: int | None) -> int | None:
    """Return the context to keep within. `context-tokens` can lower Ollama's figure, or stand in for it."""
    if model.endswith(("-cloud", ":cloud")) or urlsplit(address).hostname == "ollama.com":
        return declared
    served = _served_context(address.rstrip("/").removesuffix("/v1"), model)
    return min(served, declared or served) if served else declared or _USUAL_CONTEXT


def _served_context(root: str, model: str) -> int | None:
    """Only the list of loaded models has the figure, and a request with no prompt loads one."""
    key = os.environ.get("OLLAMA_API_KEY", "").strip()
    headers = {"authorization": f"Bearer {key}"} if key else {}
    names = {model.lower(), f"{model.lower()}:latest"}
    # The request that follows meets the same fault, and explains it.
    with (
        suppress(httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError),
        httpx.Client(base_url=root, headers=headers, mounts=direct_mounts(root), timeout=_SECONDS_TO_LOAD) as http,
    ):
        http.post("/api/generate", json={"model": model, "stream": False})
        for loaded in http.get("/api/ps").json()["models"]:
            if loaded["name"].lower() in names:
                return int(loaded["context_length"])
    return None
