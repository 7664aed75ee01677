"""Uploads and requests for flights, and what a request cannot make the server do."""

import gzip

import pytest
from sqlalchemy import select

from tailplane.facts.errors import BadInput
from tailplane.flights.requests.repositories import offering
from tailplane.settings import load_settings
from tailplane.store.schema import blobs
from tests.support.forges.git_folder import GitFolder
from tests.support.forges.git_hosting import ProposingGitHub
from tests.support.forges.github_http import Port, Reply
from tests.support.models import cite, diagnosis, say
from tests.support.server import Idle, add_user, client_for, make_site

LOG = "collected 1 item\nFAILED tests/test_cart.py::test_total - KeyError: 'currency'\n"
CANARY = "canary-7c1e0b"
JUNIT = '<testsuite><testcase name="test_total"><failure message="{}"/></testcase></testsuite>'


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = GitFolder(tmp_path_factory.mktemp("offered").resolve() / "shop")
    folder.commit("Add the cart", {"cart/total.py": "def total(cart):\n    return cart['currency']\n"})
    return folder


@pytest.fixture(autouse=True)
def github(monkeypatch, shop):
    with ProposingGitHub() as server:
        server.add_repository("acme/shop", shop.path)
        server.host_repository("acme/shop", shop.path / ".git")
        for name, value in (server.env() | {"TAILPLANE_REPOS": str(shop.path)}).items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def other():
    """A server that is not configured."""
    requests = []
    port = Port(lambda request: requests.append(request.path) or Reply(404))
    port.requests = requests
    yield port
    port.close()


def upload(client, content, **query):
    reply = client.post("/api/uploads", content=content, params=query)
    assert reply.status_code == 201, reply.text
    return reply.json()["upload"]


def fly(client, **asked):
    return client.post("/api/flights", json=asked)


def all_stored(site):
    """The bytes of the database, and the text of each blob."""
    with site.store.database.reading() as connection:
        texts = [b"".join(site.store.blobs.read(digest)) for digest in connection.scalars(select(blobs.c.hash)).all()]
    return b"\n".join([*texts, *(path.read_bytes() for path in site.store.home.rglob("*") if path.is_file())])


def test_an_uploaded_log_is_diagnosed_the_same_however_it_was_saved():
    client = client_for()
    keys = [
        upload(client, body) for body in (LOG, LOG.replace("\n", "\r\n").encode("utf-16"), gzip.compress(LOG.encode()))
    ]

    replies = [fly(client, kind="diagnose", logs=[key]) for key in keys]

    assert [reply.headers["Location"] for reply in replies] == [f"/api/flights/{n}" for n in (1, 2, 3)]
    assert "currency" in replies[0].json()["failures"][0]["summary"]
    assert len({client.site.store.records.opening(n).intent.key for n in (1, 2, 3)}) == 1


def test_a_run_is_diagnosed_from_its_url(github):
    run = github.add_run()
    run.add_job("test", LOG)

    flight = fly(client_for(), kind="diagnose", intent=run.url).json()

    assert flight["ending"] == "landed"
    assert "currency" in flight["failures"][0]["summary"]


@pytest.mark.parametrize("about", ["run", "log"])
def test_words_about_a_build_reach_the_model_or_are_said_to_be_unread(github, serve, about):
    (run := github.add_run()).add_job("test", LOG)
    model, words = (
        serve(say("Looked."), diagnosis(cite("log", 2, "KeyError: 'currency'"))),
        "Was it the numbat upgrade?",
    )
    client = client_for()
    asked = {"intent": f"{run.url} {words}"} if about == "run" else {"logs": [upload(client, LOG)], "goal": words}

    answered, unread = (fly(client, kind="diagnose", model=name, **asked).json() for name in (model.name, "none"))

    assert [words in request.text for request in model.requests] == [True, True]
    assert ["no account of what you wrote" in " ".join(one["notices"]) for one in (answered, unread)] == [False, True]


@pytest.mark.parametrize("name", ["shop", "acme/shop"], ids=["offered", "on the forge"])
def test_a_ticket_is_located_in_a_repository(name):
    client = client_for()
    ticket = upload(client, "The cart total has no currency", name="bug.md", holds="either", kind="investigate")

    reply = fly(client, kind="investigate", ticket=ticket, repository={"name": name})

    assert reply.json()["ending"] == "landed"
    assert "cart/total.py" in reply.text


def test_uploads_are_redacted_before_they_are_stored(github):
    client = client_for(make_site(Idle))
    for holds, text in {"log": "{}", "ticket": "{}", "report": JUNIT}.items():
        upload(client, text.format(f"kept-{holds} {github.token}"), holds=holds, name=f"{github.token}.txt")

    stored = all_stored(client.site)

    assert all(f"kept-{holds} [redacted]".encode() in stored for holds in ("log", "ticket", "report"))
    assert github.token.encode() not in stored


def test_an_upload_is_only_its_senders():
    site = make_site(Idle)
    ann, bob = (client_for(site, add_user(site, name)) for name in ("ann", "bob"))
    key = upload(ann, LOG)

    assert "You have no upload" in fly(bob, kind="diagnose", logs=[key]).json()["detail"]
    assert fly(ann, kind="diagnose", logs=[key]).status_code == 201


def test_bad_uploads_and_requests_are_refused_with_their_cause(monkeypatch):
    monkeypatch.setenv("TAILPLANE_UPLOAD_MEGABYTES", "2")
    client, as_json = client_for(make_site(Idle)), {"Content-Type": "application/json"}
    log = upload(client, LOG * 20_000)

    def send(content, holds="log"):
        return client.post("/api/uploads", content=content, params={"holds": holds})

    for reply, status, cause in [
        (send(b"x" * (2**21 + 1)), 413, "limit of 2 MB"),
        (send(iter([b"x" * 2**20] * 3)), 413, "limit of 2 MB"),
        (send(b""), 400, "is empty"),
        (send(b"", "ticket"), 400, "no text"),
        (send(b"", "report"), 400, "is empty"),
        (send(bytes(range(1, 7)) * 50), 400, "binary"),
        (send(gzip.compress(LOG.encode())[:-12]), 400, "truncated"),
        (send(b"<testsuite", "report"), 400, "XML"),
        (send(LOG, "movie"), 422, "holds"),
        (client.post("/api/flights", content=b"{", headers=as_json), 422, "JSON"),
        (client.post("/api/flights", content=b'{"intent": "\\ud800"}', headers=as_json), 422, "intent"),
        (fly(client), 400, "Say what the flight is for"),
        (fly(client, kind="diagnos", logs=[log]), 400, "did you mean diagnose?"),
        (fly(client, intent="why", logs=[log]), 400, "one thing"),
        (fly(client, kind="diagnose", logs=[log], paths=["shop"]), 400, "not a log or a CI run"),
        (fly(client, ticket=log), 400, "uploaded as a log"),
    ]:
        assert reply.status_code == status, reply.text
        assert cause in reply.json()["detail"]
    assert not client.site.carrier.attended


def test_no_request_reads_a_local_path(tmp_path, monkeypatch):
    private = GitFolder(tmp_path / "private")
    private.commit("Keep a secret", {"canary.log": f"error: {CANARY}\n", "canary.xml": JUNIT.format(CANARY)})
    monkeypatch.chdir(private.path)
    client, file, shop = client_for(), str(private.path / "canary.log"), {"name": "shop"}
    build = {"kind": "diagnose", "logs": [upload(client, LOG)]}
    question = {"kind": "survey", "intent": "canary"}
    folders = (str(private.path), private.path.as_uri(), ".", "../private", "private")

    refused = [
        *(fly(client, kind="diagnose", intent=name) for name in (file, "canary.log", f"file://{file}", "-")),
        *(fly(client, **question, repository={"name": name}) for name in folders),
        *(fly(client, **question, repository=shop, paths=[name]) for name in (str(private.path), "../private")),
        fly(client, **question),
        fly(client, **question, repository=shop | {"path": str(private.path)}),
        fly(client, kind="diagnose", logs=[file]),
        fly(client, kind="survey", ticket=file),
        fly(client, kind="survey", intent=file, repository=shop),
        fly(client, **build, baseline=file),
        fly(client, **build, base_logs=[file]),
        fly(client, **build, reports=[str(private.path / "canary.xml")]),
        fly(client, **build, repository=shop, base=file),
    ]
    entity = f'<!DOCTYPE t [<!ENTITY e SYSTEM "file://{file}">]><testsuite><testcase name="t"><failure>&e;</failure>'
    report = client.post("/api/uploads?holds=report", content=f"{entity}</testcase></testsuite>")
    as_text = [
        fly(client, kind="survey", intent=f"Read {file}", repository=shop),
        fly(client, kind="diagnose", logs=[upload(client, f'File "{file}", line 1\n{LOG}', name=file)]),
    ]

    assert [reply.request.content for reply in refused if reply.status_code not in (400, 422)] == []
    assert [reply.status_code for reply in as_text] == [201, 201]
    assert not any(CANARY in reply.text for reply in (*refused, report, *as_text))
    assert CANARY.encode() not in all_stored(client.site)


def test_a_link_among_words_that_is_not_followed_is_named(github, other):
    client = client_for(make_site(Idle))
    first, second = (github.add_issue("acme/shop", "Tax", "Too high.", number=n) for n in (1, 2))
    for links, said in {
        f"[this]({first}), {first} or {second}": "Only the first of the 2 linked tickets",
        f"{github.url}/acme/shop/issues/3": "The linked ticket was not read",
        f"{other.url}/acme/shop/issues/1": "is not a configured tracker",
    }.items():
        reply = fly(client, kind="survey", intent=f"Is it {links}?", repository={"name": "shop"})
        assert said in " ".join(client.site.store.records.opening(reply.json()["flight"]).intent.caveats)

    both = fly(client, kind="diagnose", intent=f"{github.add_run().url} and {github.add_run().url}")
    assert "links to 2 runs" in both.json()["detail"]


def test_no_request_calls_a_host_that_is_not_configured(github, other):
    client, shop, there = client_for(), {"name": "shop"}, f"{other.url}/acme/shop"
    runs = (f"{there}/actions/runs/1", f"{there}/-/pipelines/1", f"http://{github.host}@{other.host}/a/b/pull/1")
    remotes = ({"name": "acme/shop", "host": other.host}, {"name": f"{there}.git"}, shop | {"host": other.host})

    refused = [
        *(fly(client, kind="diagnose", intent=url) for url in runs),
        *(fly(client, kind="survey", intent="total", repository=remote) for remote in remotes),
        fly(client, kind="diagnose", repository=remotes[0] | {"branch": "main"}),
        fly(client, kind="review", intent=f"{there}/pull/1", repository=shop),
        fly(client, kind="diagnose", logs=[upload(client, LOG)], baseline=f"{other.url}/passing.log"),
        fly(client, kind="diagnose", logs=[upload(client, LOG)], model="ollama:not-offered"),
    ]
    as_text = fly(client, kind="survey", intent=f"{there}/issues/1", repository=shop)

    assert [reply.request.content for reply in refused if reply.status_code not in (400, 422)] == []
    assert "not a configured forge" in refused[0].text
    assert "does not offer the model" in refused[-1].text
    assert "The link was not fetched" in as_text.text
    assert other.requests == []


@pytest.mark.parametrize("token", [True, False], ids=["with a token", "with none"])
def test_a_redirect_does_not_take_git_or_an_api_call_to_another_host(github, other, monkeypatch, token):
    if not token:
        monkeypatch.delenv("GITHUB_TOKEN")
    client, run = client_for(make_site(Idle)), github.add_run()
    github.fail(status=302, headers={"Location": f"{other.url}/acme/shop.git/info/refs?service=git-upload-pack"})

    by_api = fly(client, kind="diagnose", intent=run.url)
    by_git = fly(client, kind="survey", intent="total", repository={"name": "acme/shop"})

    assert "not configured, so it was not contacted" in by_api.text
    assert "git could not" in by_git.text
    assert other.requests == []


def test_no_request_names_a_test_command_or_lifts_the_sandbox(tmp_path, monkeypatch):
    monkeypatch.setenv("TAILPLANE_MODEL", "openai-chat:never-called")
    client, command = client_for(make_site(Idle)), f"touch {tmp_path / 'ran'}"
    asked = {"kind": "implement", "intent": "Mend the total", "repository": {"name": "acme/shop"}}

    for extra in ({"tests": command}, {"unsandboxed": True}, {"running": {"tests": command, "unsandboxed": True}}):
        reply = fly(client, **asked, **extra)
        assert reply.status_code == 422
        assert next(iter(extra)) in reply.json()["detail"]
    assert "loops.implement.tests" in fly(client, **asked).json()["detail"]
    assert not client.site.carrier.attended


def test_the_operators_checkouts_are_checked_at_the_start(shop, tmp_path):
    assert offering(load_settings(), [shop.path / "cart"]).repos == (str(shop.path),)
    with pytest.raises(BadInput, match="not a git checkout"):
        offering(load_settings(), [tmp_path / "missing"])
    with pytest.raises(BadInput, match="both named shop"):
        offering(load_settings(), [GitFolder(tmp_path / "shop").path])
