"""No request that the OpenAPI document suggests, valid or not, meets a fault in the server.

A longer run, on other seeds: `FUZZ_EXAMPLES=200 pytest tests/web/test_api_fuzz.py`.
"""

import json
import os
import socket
from collections import Counter
from urllib.parse import quote, urlsplit

import httpx
import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from tests.support.cli import SHOP_LOG, as_json, shop_in, use
from tests.support.forges.github import GitHubServer
from tests.support.rules import apply_rules, human, kind, loop, root
from tests.support.server import Idle, add_user, make_site, running_server

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "0"))
FLIGHTS = (1, 2, 3)
AWKWARD = ("\0", "a\0b", "\ud800", 2**63, -(2**63) - 1, "9" * 5000, "nan")


@pytest.fixture
def api(monkeypatch, tmp_path, outside_any_checkout):
    """A landed diagnosis, a queued flight and one at a gate. No flight runs, and no other host can be reached."""
    shop = shop_in(tmp_path)
    as_json("diagnose", SHOP_LOG, "--repo", shop)
    as_json("fly", SHOP_LOG, "--kind", "diagnose", "--detach", code=3)
    guard = {"ok": human("admin", when="envelope widens")}
    apply_rules(tmp_path, root(guard), look=kind())
    apply_rules(tmp_path, root(guard, loops={"work": loop("9h")}), code=3)
    with GitHubServer() as github:
        use(monkeypatch, github.env() | {"TAILPLANE_REPOS": str(shop), "GIT_ALLOW_PROTOCOL": "file"})
        site = make_site(Idle)
        headers = {"Authorization": f"Bearer {add_user(site, 'ann', 'admin')}"}
        with running_server(site) as server, httpx.Client(base_url=server.url, headers=headers, timeout=60) as client:
            ours, resolve = {("127.0.0.1", urlsplit(url).port) for url in (github.url, server.url)}, socket.getaddrinfo

            def resolve_ours(host, port, *more, **options):
                if (host, port) not in ours:
                    raise socket.gaierror(socket.EAI_NONAME, "Not one of the test's servers")
                return resolve(host, port, *more, **options)

            monkeypatch.setattr(socket, "getaddrinfo", resolve_ours)
            yield client


def test_no_request_meets_a_fault(api):
    document = api.get("/openapi.json").json()
    assert document["components"]["securitySchemes"]["token"] == {"type": "http", "scheme": "bearer"}
    faults, statuses = {}, Counter()

    def note(label, request, response):
        statuses[response.status_code // 100] += 1
        if response.status_code >= 500:
            faults[label, response.text[:80]] = ascii(request)[:300]

    send_awkward_values(api, document, note)
    with requests.Session() as session:
        session.trust_env = False
        for found in schemathesis.openapi.from_dict(document).get_all_operations():
            send_generated(api, session, found.ok(), note)

    print(statuses)
    assert faults == {}
    assert statuses[2] > 30
    assert statuses[4] > 30


def send_generated(api, session, operation, note):
    @settings(
        max_examples=EXAMPLES or 4,
        derandomize=not EXAMPLES,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.data())
    def send(data):
        case = data.draw(operation.as_strategy(mode))
        if "flight" in (case.path_parameters or {}) and (flight := data.draw(st.sampled_from([*FLIGHTS, None]))):
            case.path_parameters["flight"] = flight
        if "wait" in (case.query or {}):
            case.query["wait"] = 0
        headers = {"Authorization": api.headers["Authorization"]}
        response = case.call(base_url=str(api.base_url), session=session, headers=headers)
        note(operation.label, (case.path_parameters, case.query, case.body), response)

    for mode in GenerationMode if EXAMPLES else [GenerationMode.POSITIVE]:
        try:
            send()
        except (Unsatisfiable, pytest.skip.Exception, schemathesis.core.control.SkipTest):
            assert mode == GenerationMode.NEGATIVE, "Only an operation with no input has no wrong one."


def send_awkward_values(api, document, note):
    """Each in each place, among good values, since a generator seldom gets as far as the store with one."""
    good = {"flight": 3, "blob": "0" * 64, "digest": "0" * 64, "document": "root", "version": 1, "generation": 1}
    bodies = {"text": "Yes.", "obligation": "ok", "shown": "0" * 8, "reason": "Why.", "intent": "Look", "documents": {}}
    bodies |= {"name": "bo", "roles": ["member"], "tool": "confrontation"}
    for path, methods in document["paths"].items():
        for method, operation in methods.items() if path.startswith("/api/") else ():
            parameters = [one["name"] for one in operation.get("parameters", ())]
            shape = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            fields = document["components"]["schemas"][shape["$ref"].split("/")[-1]]["properties"] if shape else {}
            usual = {name: value for name, value in bodies.items() if name in fields}
            for value in AWKWARD:
                wrapped = [value, [value], {"name": value}, {"root": value}, {str(value): "a: b"}]
                changes = [({name: value}, {}) for name in parameters]
                changes += [({}, {name: one}) for name in fields for one in wrapped[: _forms(fields[name])]]
                for in_url, in_body in changes:
                    values = {name: good[name] for name in parameters if name in good} | in_url
                    values = ({"kind": "user"} if "{kind}" in path else {}) | values
                    spelt = {name: quote(str(one), errors="surrogatepass") for name, one in values.items()}
                    query = "&".join(f"{name}={one}" for name, one in spelt.items() if f"{{{name}}}" not in path)
                    response = api.request(
                        method,
                        f"{path.format(**spelt)}?{query}",
                        content=json.dumps(usual | in_body),
                        headers={"Content-Type": "application/json"},
                    )
                    note(f"{method} {path}", in_url | in_body, response)


def _forms(field):
    told = json.dumps(field)
    return 5 if '"object"' in told or "$ref" in told else 2 if '"array"' in told else 1
