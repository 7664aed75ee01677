"""The application on a socket."""

import uvicorn

from tailplane.drivers.monitoring import address_of, listen
from tailplane.facts.errors import BadInput
from tailplane.settings import metrics_token
from tailplane.store.accounts import new_secret
from tailplane.web.app import create_app
from tailplane.web.site import Site

# Open streams and long polls do not finish by themselves.
_DRAINING_SECONDS = 1


class Server:
    def __init__(self, site: Site, host: str, port: int) -> None:
        address = address_of(host)
        # Read now, so that a bad metrics token is refused at start-up and not at each scrape.
        metrics_token()
        if not address.is_loopback:
            _check_fit_for_a_network(site)
        self._socket = listen(address, port)
        named = f"[{address}]" if address.version == 6 else str(address)
        self.url = site.settings.public_url or f"http://{named}:{self._socket.getsockname()[1]}"
        key = new_secret() if address.is_loopback and not site.store.accounts.has_users() else None
        self.link = key and f"{self.url}/sign-in?key={key}"
        self.app = create_app(site, key)
        config = uvicorn.Config(
            self.app,
            lifespan="on",
            ws="none",
            log_config=None,
            # An access log would hold the sign-in link's key.
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_DRAINING_SECONDS,
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        with self._socket:
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _check_fit_for_a_network(site: Site) -> None:
    if not site.store.accounts.has_users():
        raise BadInput("A server that others can reach needs users: run `tailplane users add NAME --role admin`.")
    if not site.settings.public_url:
        raise BadInput(
            "A server that others can reach must know its address: run `tailplane config set public-url https://HOST`."
        )
