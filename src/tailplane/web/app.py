"""The web pages and the API as one application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi.staticfiles import StaticFiles

from tailplane.web import monitoring
from tailplane.web.access import sign_in
from tailplane.web.access.authentication import Authentication, signed
from tailplane.web.errors import Problem, handle_errors
from tailplane.web.guards import Guards
from tailplane.web.monitoring import Latencies, Timed
from tailplane.web.site import Site

# Modules of this package, each with a `router`.
PAGES: list[str] = [
    "pages.flight",
    "pages.flights_list",
    "pages.inbox",
    "pages.decisions",
    "pages.outcomes",
    "pages.next_steps",
    "pages.trends",
    "pages.rules",
    "pages.start",
    "viewer.routes",
    "pages.export",
]
API: list[str] = [
    "api.opening",
    "api.records",
    "api.steering",
    "api.rules",
    "api.overview",
    "api.accounts",
    "api.hosting",
]
# These check their own senders: by a signature under /webhooks/, or with `SignedRunner` under /api/runner/.
NOT_FOR_PEOPLE: list[str] = [
    "api.runners",
    "webhooks.routes",
]


def create_app(site: Site, link_key: str | None = None) -> FastAPI:
    """`link_key` signs the local user in for as long as nobody is registered."""
    app = FastAPI(
        title="tailplane",
        version=version("tailplane"),
        docs_url=None,
        redoc_url=None,
        # Behind a proxy that ends TLS, it would send the request again over plain HTTP.
        redirect_slashes=False,
        lifespan=_carrying,
        responses={"4XX": {"model": Problem, "description": "Refused"}},
    )
    app.state.site, app.state.link_key, app.state.latencies = site, link_key, Latencies()
    handle_errors(app)
    app.add_middleware(Authentication)
    app.add_middleware(Guards)
    app.add_middleware(Timed, app.state.latencies)
    app.include_router(monitoring.router)
    app.include_router(sign_in.router)
    # Routes are tried in order, and runners send the most requests.
    for name in (*NOT_FOR_PEOPLE, *PAGES, *API):
        app.include_router(
            import_module(f"tailplane.web.{name}").router,
            dependencies=[] if name in NOT_FOR_PEOPLE else [Depends(signed)],
            include_in_schema=name not in PAGES,
        )
    app.mount("/static", StaticFiles(packages=[("tailplane.web", "static")]))
    return app


@asynccontextmanager
async def _carrying(app: FastAPI) -> AsyncIterator[None]:
    site: Site = app.state.site
    site.carrier.start()
    try:
        yield
    finally:
        await run_in_threadpool(site.carrier.close)
