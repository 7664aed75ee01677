"""Errors as a page for a person, or as `{"detail": …}` for a program."""

import re
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tailplane.facts.errors import BadInput, Damaged, Forbidden, LeaseLost, NotFound, Pruned, TailplaneError
from tailplane.web.remedies import for_a_page
from tailplane.web.rendering import page

_STATUSES = (
    (Pruned, 410), (NotFound, 404), (Forbidden, 403), (BadInput, 400), (LeaseLost, 409), (TailplaneError, 503),
)  # fmt: skip
_HEADINGS = {
    401: "You are signed out",
    403: "That is not allowed",
    404: "Nothing is here",
    410: "That has been pruned",
    413: "That is too large",
    500: "Something went wrong",
    503: "A service did not answer",
}
_PLAINER = {404: "There is nothing at this address: check the link.", 405: "This address does not take that method."}
# For a person, by pydantic's type of error. The fields are those of its context.
_WHAT_IS_WRONG = {
    "int_parsing": "should be a whole number",
    "bool_parsing": "should be true or false",
    "date": "should be a date, such as 2026-01-31",
    "literal_error": "should be {expected}",
    "greater_than_equal": "should be {ge:,} or more",
    "less_than_equal": "should be {le:,} or less",
    "string_too_short": "is too short",
    "string_too_long": "should have at most {max_length:,} characters",
    "too_long": "should have at most {max_length:,} items",
    "string_pattern_mismatch": "has a character that it cannot hold: correct it",
    "value_error": "cannot be used: {error}",
}
_FAULTS_NAMED = 5
# A browser takes `//host` and `/\host` for another site, and drops tabs and line breaks before it looks.
OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_FORM_OF_A_FLIGHT = re.compile(r"/(?:inbox|flights)/(\d+)/")
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under `no-referrer` a browser would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Problem(BaseModel):
    detail: str
    """What went wrong, and what to do."""


def is_for_a_program(request: Request) -> bool:
    accepted = request.headers.get("accept", "")
    return (
        request.scope["path"].startswith(("/api/", "/webhooks/", "/openapi.json", "/metrics"))
        or accepted.startswith(("application/json", "text/event-stream"))
        or "x-csrf-token" in request.headers
    )


def is_for_a_person(request: Request) -> bool:
    """Whether a page will show the reply. Its scripts send a CSRF token, or read with the session's cookie."""
    reads_for_a_page = hasattr(request.state, "csrf") and not request.scope["path"].startswith("/api/")
    return "x-csrf-token" in request.headers or reads_for_a_page or not is_for_a_program(request)


def refusal(request: Request, status: int, *sentences: str, heading: str | None = None) -> Response:
    # A sentence may quote what was sent, and JSON can carry half of a surrogate pair.
    said = [sentence.encode(errors="replace").decode() for sentence in sentences]
    if is_for_a_person(request):
        said = [for_a_page(sentence) for sentence in said]
    if is_for_a_program(request):
        return JSONResponse({"detail": "\n".join(said)}, status)
    heading = heading or _HEADINGS.get(status, "That did not work")
    return page(request, "error.html", status, heading=heading, sentences=said, back=_way_back(request))


def _way_back(request: Request) -> str | None:
    """The page that the person came from. For one that a refused form drew, it is that form's flight."""
    host, _, rest = request.headers.get("referer", "").partition("://")[2].partition("/")
    if host != request.headers.get("host") or not OWN_PATH.fullmatch(back := f"/{rest}"):
        return None
    return f"/flights/{form[1]}" if (form := _FORM_OF_A_FLIGHT.match(back)) else back


def _is_in_the_path(error: RequestValidationError) -> bool:
    return any(one["loc"][:1] == ("path",) for one in error.errors())


def _fault(request: Request, error: dict[str, Any]) -> str:
    if not is_for_a_person(request):
        return f"{'.'.join(map(str, error['loc']))[:200]}: {error['msg']}."
    name = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "")[:200]
    if error["type"] == "missing":
        return f"Nothing was given for `{name}`: go back, and fill it in."
    where = "in the address" if error["loc"][0] == "query" else "that was sent"
    what = "What was sent" if error["loc"] == ("body",) else f"The `{name}` {where}"
    kind = "date" if error["type"].startswith("date_") else error["type"]
    return f"{what} {_WHAT_IS_WRONG.get(kind, 'cannot be read').format_map(error.get('ctx', {}))}."


def explain(request: Request, error: Exception) -> Response:
    match error:
        case Damaged():
            response = refusal(request, 503, str(error), heading="The store is damaged")
            # Unlike any other 503, this one will not pass by itself.
            response.headers["Tailplane-Fault"] = "damaged"
            return response
        case TailplaneError():
            status = next(status for kind, status in _STATUSES if isinstance(error, kind))
            return refusal(request, status, *map(request.app.state.site.redacted, error.sentences()))
        case HTTPException(status_code=status):
            bare = error.detail == HTTPStatus(status).phrase
            response = refusal(request, status, _PLAINER[status] if bare and status in _PLAINER else str(error.detail))
            response.headers.update(error.headers or {})
            return response
        case RequestValidationError() if is_for_a_person(request) and _is_in_the_path(error):
            return refusal(request, 404, _PLAINER[404])
        case RequestValidationError():
            faults = [_fault(request, one) for one in error.errors()]
            more = [f"And {len(faults) - _FAULTS_NAMED:,} more."] if len(faults) > _FAULTS_NAMED else []
            return refusal(request, 422, *faults[:_FAULTS_NAMED], *more)
        case ClientDisconnect():
            return refusal(request, 400, "The request was cut off: send it again.")
    response = refusal(request, 500, "tailplane met a fault of its own: the server's log has the details.")
    # A 500 is sent from outside every middleware, so `Guards` cannot add the headers.
    response.headers.update(SECURITY_HEADERS)
    return response


def handle_errors(app: FastAPI) -> None:
    for kind in (TailplaneError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, explain)
