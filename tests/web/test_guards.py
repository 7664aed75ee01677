"""What every request passes, whoever sends it."""

import pytest
from fastapi.testclient import TestClient

from tailplane.web.errors import SECURITY_HEADERS
from tests.support.server import BASE_URL, KEY, Idle, client_for, make_site, stranger_for

PUBLIC = "https://tailplane.invalid"
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def client():
    return client_for(make_site(Idle))


def test_a_host_that_is_not_this_server_is_refused(client):
    for host in ("a.invalid", "127.0.0.1.a.invalid", "localhost@a.invalid", "[", "localhost:x", ""):
        for path, words in (("/api/me", "Host header"), ("/sign-in", "that address")):
            refused = client.get(path, headers={"Host": host})
            assert (refused.status_code, words in refused.text) == (400, True)
    for host in ("localhost:8245", "127.0.0.1:9", "[::1]:8245"):
        assert client.get("/api/me", headers={"Host": host}).status_code == 200
    assert client.get("/health", headers={"Host": "balancer.invalid"}).status_code == 200


def test_a_form_from_another_origin_is_refused(client):
    def status(origin):
        return client.post("/sign-in", data={"token": KEY}, headers={"Origin": origin}).status_code

    assert [status(origin) for origin in (PUBLIC, "null", f"{BASE_URL}:3000", BASE_URL)] == [403, 403, 403, 303]


def test_behind_tls_the_public_name_is_taken_and_the_cookie_is_secure(monkeypatch):
    monkeypatch.setenv("TAILPLANE_PUBLIC_URL", f"{PUBLIC}/")
    browser = stranger_for(make_site(Idle), PUBLIC)

    cookie = browser.post("/sign-in", data={"token": KEY}, headers={"Origin": PUBLIC}).headers["set-cookie"]

    assert cookie.startswith("__Host-")
    assert "; Secure" in cookie
    assert browser.get("/api/me").status_code == 200


def test_a_stray_slash_does_not_redirect_a_proxied_request_to_plain_http(client):
    assert [client.get("/flights/").status_code, client.post("/webhooks/gitlab/").status_code] == [404, 404]


def test_every_kind_of_response_has_the_security_headers(client, monkeypatch):
    stranger = stranger_for(client.site)
    responses = [
        stranger.get("/sign-in"),
        stranger.get("/static/base.css"),
        stranger.get("/"),
        stranger.get("/", headers={"Host": "a.invalid"}),
        stranger.get("/api/me"),
        client.get("/nowhere"),
        client.delete("/api/me"),
        client.post("/api/flights", content=bytes(2 << 20)),
        client.get("/api/flights/x"),
    ]
    monkeypatch.setattr(client.site.store.accounts, "holder", lambda _: 1 / 0)
    responses.append(TestClient(client.app, BASE_URL, raise_server_exceptions=False).get("/", headers=client.headers))

    assert [one.status_code for one in responses] == [200, 200, 303, 400, 401, 404, 405, 413, 422, 500]
    for response in responses:
        assert {name: response.headers.get(name) for name in SECURITY_HEADERS} == SECURITY_HEADERS
    policy = responses[0].headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert set(policy.replace(";", "").split()[1::2]) == {"'none'", "'self'"}
    assert "ZeroDivision" not in responses[-1].text


def test_a_malformed_body_is_refused_with_its_cause(client):
    bodies = (b"{", b"[]", b"\xff\xfe{", b"\x80", b"[" * 100_000, b"9" * 5000, b'{"\\ud800": NaN}', b"")
    for body in bodies:
        refused = client.post("/api/rules/diff", content=body, headers=JSON)
        assert (refused.status_code in (400, 422), "body" in refused.json()["detail"]) == (True, True), body[:9]
    for kind in ("multipart/form-data", "multipart/form-data; boundary=x", "application/x-www-form-urlencoded"):
        refused = client.post("/sign-in", content=b"--x\r\n\xff\0=%ff", headers={"Content-Type": kind})
        assert refused.status_code in (400, 401)


def test_an_upload_may_be_larger_than_other_bodies(client):
    assert client.post("/api/uploads", content=(b"ok " * 400 + b"\n") * 900).status_code == 201
