"""Signing in to the web pages, and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from tailplane.store.accounts import SESSION_LIFE
from tailplane.web.access.authentication import (
    Signed,
    accepts_link_key,
    accounts_of,
    cookie_name,
    is_https,
    is_link_key,
    session_holder,
)
from tailplane.web.errors import OWN_PATH
from tailplane.web.rendering import page

router = APIRouter(include_in_schema=False)


@router.get("/sign-in")
def sign_in_page(
    request: Request, key: str | None = None, wanted: Annotated[str, Query(alias="next")] = "/", stale: str = ""
) -> Response:
    if key is not None:
        # Either way a redirect, which takes the key out of the address bar.
        return _begin(request, None, wanted) if is_link_key(request, key) else RedirectResponse("/sign-in?stale=1", 303)
    if session_holder(request, request.cookies.get(cookie_name(request), "")):
        return RedirectResponse(_own(wanted), 303)
    return _form(request, 200, wanted, "That link no longer works." if stale else "")


@router.post("/sign-in")
def sign_in(
    request: Request, token: Annotated[str, Form()] = "", wanted: Annotated[str, Form(alias="next")] = "/"
) -> Response:
    token = token.strip()
    if is_link_key(request, key := token.rpartition("key=")[2]):
        return _begin(request, None, wanted)
    account = accounts_of(request).holder(key)
    if account is None:
        return _form(request, 401, wanted, "That is not known here, or was revoked.")
    if account.kind == "runner":
        return _form(request, 403, wanted, "That is a runner's token: use your own.")
    return _begin(request, key, wanted)


@router.post("/sign-out")
def sign_out(request: Request, _: Signed) -> Response:
    accounts_of(request).end_session(request.cookies.get(cookie_name(request), ""))
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(cookie_name(request), secure=is_https(request), httponly=True)
    return response


def _begin(request: Request, token: str | None, wanted: str) -> Response:
    response = RedirectResponse(_own(wanted), 303)
    response.set_cookie(
        cookie_name(request),
        accounts_of(request).begin_session(token),
        max_age=int(SESSION_LIFE.total_seconds()),
        secure=is_https(request),
        httponly=True,
        # Not strict, so that a link to a flight in a pull request opens it.
        samesite="lax",
    )
    return response


def _form(request: Request, status: int, wanted: str, problem: str) -> Response:
    return page(
        request, "sign_in.html", status, wanted=_own(wanted), problem=problem, by_link=accepts_link_key(request)
    )


def _own(wanted: str) -> str:
    return wanted if OWN_PATH.fullmatch(wanted) else "/"
