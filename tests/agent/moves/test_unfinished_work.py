"""Through `tailplane fly`: work that a model did not finish reaches no gate."""

import pytest

from tests.support.cli import as_json
from tests.support.models import Reply, call, say
from tests.support.sandbox import use_sandbox


@pytest.mark.service
@pytest.mark.parametrize(
    "reply", [say("I will", cut=True), Reply(thinking="Hm."), Reply(ends="refused")], ids=["cut", "thinking", "refused"]
)
def test_implement_fails_and_opens_no_gate(serve, repo, monkeypatch, reply):
    use_sandbox(monkeypatch)
    serve(reply)
    flight = as_json("fly", "Lower the rate", "--kind", "implement", "--tests", "true", "--repo", repo, code=1)

    assert (flight["outcome"], flight["waiting"]) == ("failed", None)
    assert "did not finish its reply" in str(flight)


@pytest.mark.parametrize(
    "script",
    [[say("I am sorry, but I cannot help.")], [call("list_directory"), say("I will now edit the file.")]],
    ids=["declines", "promises"],
)
def test_words_alone_open_no_gate(serve, repo, script):
    serve(*script)
    words = ("--kind", "implement", "--tests", "true", "--unsandboxed", "--repo", repo)
    flight = as_json("fly", "Lower the rate", *words, code=1)

    assert (flight["outcome"], flight["waiting"]) == ("failed", None)
    assert "no file changed and no result handed in" in flight["reason"]
