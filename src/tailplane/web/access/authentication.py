"""Finds who sent a request before it is routed, so that a stranger's body is never read."""

from hmac import compare_digest
from typing import Annotated, NamedTuple
from urllib.parse import quote, urlencode

from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer
from starlette.types import ASGIApp, Receive, Scope, Send

from tailplane.drivers.monitoring import LIVE, METRICS, READY, is_from_the_scraper
from tailplane.facts.errors import DiskFull, Forbidden, ServiceError
from tailplane.facts.people import Person
from tailplane.flights.access import local_person, person_of
from tailplane.store.accounts import Account, Accounts, hashed
from tailplane.web.errors import is_for_a_program, refusal
from tailplane.web.guards import RUNNERS, SAFE_METHODS


class Runner(NamedTuple):
    name: str
    environments: tuple[str, ...] = ()
    """Those that it is limited to, if it is."""

    def check_may_take(self, *wanted: str | None) -> None:
        """Raise `Forbidden` unless the runner may take these environments. None means flights that name none."""
        if self.environments and (barred := [name for name in wanted if name not in self.environments]):
            what = f"environment={barred[0]}" if barred[0] else "flights that name no environment"
            raise Forbidden(
                f"The runner {self.name} is limited to {', '.join(self.environments)}, so it cannot take {what}: "
                "change --label, or use another runner's token."
            )


def accounts_of(request: Request) -> Accounts:
    accounts: Accounts = request.app.state.site.store.accounts
    return accounts


def cookie_name(request: Request) -> str:
    """The session cookie's name. It holds the port, since browsers share cookies between a host's ports."""
    if is_https(request):
        return "__Host-tailplane"
    return f"tailplane-{(request.scope.get('server') or ('', 0))[1]}"


def is_https(request: Request) -> bool:
    public: str = request.app.state.site.settings.public_url or ""
    return public.startswith("https:")


def accepts_link_key(request: Request) -> bool:
    return request.app.state.link_key is not None and not accounts_of(request).has_users()


def is_link_key(request: Request, secret: str) -> bool:
    return same(secret, request.app.state.link_key or "") and accepts_link_key(request)


def token_holder(request: Request, token: str) -> Person | Runner | None:
    if account := accounts_of(request).holder(token):
        return _sender(account)
    return local_person() if is_link_key(request, token) else None


def session_holder(request: Request, cookie: str) -> Person | Runner | None:
    session = accounts_of(request).session(cookie)
    if session and session.account:
        return _sender(session.account)
    return local_person() if session and accepts_link_key(request) else None


def csrf_token(cookie: str) -> str:
    return hashed(f"csrf {cookie}")


def same(given: str, expected: str) -> bool:
    return compare_digest(hashed(given), hashed(expected))


def _sender(account: Account) -> Person | Runner:
    return Runner(account.name, account.environments) if account.kind == "runner" else person_of(account)


_OPEN_FILES = ("base.css", "sign-in.css", "mark.svg", "forms.js")
OPEN_PATHS = (LIVE, READY, "/sign-in", *(f"/static/{name}" for name in _OPEN_FILES))
WEBHOOKS = "/webhooks/"
FOR_PEOPLE = "That is a runner's token, and this is for people: use a user's token."


class Authentication:
    """Middleware that requires credentials on every path but the open ones, so a new route is closed by default."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = None
        if scope["type"] != "lifespan" and scope["path"] not in OPEN_PATHS and not scope["path"].startswith(WEBHOOKS):
            refused = await run_in_threadpool(_admit, Request(scope))
        await (refused or self._app)(scope, receive, send)


def _admit(request: Request) -> Response | None:
    if request.scope["path"] == METRICS and is_from_the_scraper(request):
        return None
    for_runners = request.scope["path"].startswith(RUNNERS)
    try:
        sender = sender_of(request)
    except (ServiceError, DiskFull):
        return refusal(request, 503, "The store cannot be read: run `tailplane doctor` on the server.")
    match sender:
        case None:
            return _ask_for_credentials(request)
        case Runner() if for_runners:
            request.state.runner = sender
        case Person() if not for_runners:
            request.state.person = sender
        case Runner() if RUNNERS in request.scope["path"]:
            return refusal(request, 404, "There is nothing at this address: take the path off TAILPLANE_URL.")
        case Runner():
            return refusal(request, 403, FOR_PEOPLE)
        case _:
            return refusal(request, 403, "This is for runners: use a token from `tailplane runners add`.")
    return None


def sender_of(request: Request) -> Person | Runner | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token_holder(request, token.strip())
    if (cookie := request.cookies.get(cookie_name(request))) and (sender := session_holder(request, cookie)):
        request.state.csrf = csrf_token(cookie)
        return sender
    return None


def _ask_for_credentials(request: Request) -> Response:
    if request.headers.get("authorization", "").lower().startswith("bearer"):
        command = "runners" if request.scope["path"].startswith(RUNNERS) else "users"
        sentence = f"The token is unknown or was revoked: get a new one with `tailplane {command} token NAME`."
    elif request.method in ("GET", "HEAD") and not is_for_a_program(request):
        path, query = quote(request.scope["path"]), request.scope["query_string"].decode(errors="replace")
        wanted = f"{path}?{query}" if query else path
        return RedirectResponse("/sign-in" if wanted == "/" else f"/sign-in?{urlencode({'next': wanted})}", 303)
    else:
        sentence = "This needs credentials: sign in, or send a token as `Authorization: Bearer TOKEN`."
    response = refusal(request, 401, sentence)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


# `Authentication` reads the header. This dependency only declares it in OpenAPI.
_Bearer = Annotated[object, Depends(HTTPBearer(auto_error=False, scheme_name="token"))]


async def signed(request: Request, _: _Bearer) -> Person:
    person: Person = request.state.person
    # Only a cookie is sent by a browser unasked, and only a session has a CSRF token.
    expected = getattr(request.state, "csrf", None)
    if expected and request.method not in SAFE_METHODS:
        given = request.headers.get("x-csrf-token") or (await request.form()).get("csrf")
        if not isinstance(given, str) or not same(given, expected):
            raise Forbidden("The CSRF token is missing or out of date: reload the page and try again.")
    return person


async def _signed_runner(request: Request, _: _Bearer) -> Runner:
    runner: Runner = request.state.runner
    return runner


Signed = Annotated[Person, Depends(signed)]
SignedRunner = Annotated[Runner, Depends(_signed_runner)]
"""For routes under `/api/runner/`."""
