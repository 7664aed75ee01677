"""A real llama.cpp server on loopback, from what .ci/fetch-llama installs."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

CACHE = Path(__file__).parents[3] / ".cache" / "llama"
SERVER = CACHE / "server" / "bin" / "llama-server"
WEIGHTS = CACHE / "model.gguf"


@contextmanager
def llama_server(context_tokens, log):
    """Yields the base URL of its Chat Completions API. The server's output goes to the file `log`."""
    if not (SERVER.exists() and WEIGHTS.exists()):
        pytest.skip("llama.cpp and its model are not installed: run .ci/fetch-llama")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [SERVER, "--model", WEIGHTS, "--host", "127.0.0.1", "--port", port, "--ctx-size", context_tokens]
    # One thread is barely slower for so small a model, and far faster when the other cores are busy.
    command += ["--parallel", 1, "--threads", 1, "--jinja", "--temp", 0, "--seed", 1]
    # Writing is what takes the time, so a reply ends with its first paragraph.
    command += ["--reverse-prompt", "\n\n"]
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    with (
        log.open("wb") as output,
        subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=env) as process,
    ):
        try:
            _wait_until_ready(process, f"http://127.0.0.1:{port}/health", log)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def _wait_until_ready(process, url, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(url).is_success:
                return
        time.sleep(0.1)
    pytest.fail(f"llama-server did not start:\n{log.read_text(errors='replace')[-2000:]}")
