import pytest

from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane, use
from tests.support.models import ScriptedModel, call, say
from tests.support.rules import apply_rules, human, kind, loop, root

A, B = "openai-chat:a", "openai-chat:b"
BY_HAND = kind(loop(executor="human"))


def fly(*words, intent="Fix the tax"):
    return "fly", intent, "--kind", "look", "--detach", *words


def refused(field, *words):
    """A refusal names the stage and the field, and opens no flight."""
    sentence = refusal(*words)
    assert f"at created, by `{field}`" in sentence
    assert as_json("flights") == []
    return sentence


@pytest.mark.parametrize(
    ("allowed", "named", "pinned"),
    [
        (None, True, "shop"),
        (None, False, None),
        (["acme/api", "Shop"], True, "shop"),
        (["acme/api", "shop"], False, None),
        ("acme/api", False, "acme/api"),
    ],
)
def test_the_repository_of_a_flight(tmp_path, repo, allowed, named, pinned):
    apply_rules(tmp_path, allowed and root(repositories=allowed), look=BY_HAND)

    assert as_json(*fly(*(["--repo", repo] if named else [])), code=3)["repository"] == pinned


def test_a_repository_off_the_list_is_refused(tmp_path, repo):
    apply_rules(tmp_path, root(repositories=["acme/api", "acme/web"]), look=BY_HAND)

    assert "shop is not allowed; the rules allow acme/api, acme/web" in refused("repositories", *fly("--repo", repo))


@pytest.mark.parametrize(
    ("allowed", "named", "advertised", "pinned"),
    [
        (None, "", "", None),
        (None, "gpu", "", "gpu"),
        ("dev", "", "", "dev"),
        ("dev", "", "ui", "dev"),
        (["dev", "ui"], "ui", "dev", "ui"),
        (["dev", "ui"], "", "ui", "ui"),
    ],
)
def test_the_environment_of_a_flight(tmp_path, monkeypatch, allowed, named, advertised, pinned):
    apply_rules(tmp_path, allowed and root(environments=allowed), look=BY_HAND)
    monkeypatch.setenv("TAILPLANE_ENVIRONMENT", advertised)

    assert as_json(*fly("--environment", named), code=3)["environment"] == pinned


@pytest.mark.parametrize("words", [["--environment", "gpu"], []])
def test_an_environment_must_be_on_the_list(tmp_path, words):
    apply_rules(tmp_path, root(environments=["dev", "ui"]), look=BY_HAND)

    assert "dev, ui" in refused("environments", *fly(*words))


def test_a_flight_waits_in_ready_until_a_machine_advertises_its_environment(tmp_path, monkeypatch):
    apply_rules(tmp_path, root(environments=["dev", "ui"]), look=kind(loop(executor="none")))

    waiting = tailplane("fly", SHOP_LOG, "--kind", "look", "--environment", "ui", code=3).out
    assert "Next: TAILPLANE_ENVIRONMENT=ui tailplane resume 1" in waiting
    assert as_json("resume", 1, code=3)["stage"] == "ready"

    monkeypatch.setenv("TAILPLANE_ENVIRONMENT", "ui")
    assert as_json("resume", 1)["ending"] == "landed"


@pytest.mark.parametrize(
    ("in_loop", "flag", "setting", "chosen"),
    [(None, A, B, A), (None, None, B, B), (A, None, B, A), (A, A, B, A)],
)
def test_the_model_of_a_flight(tmp_path, monkeypatch, in_loop, flag, setting, chosen):
    apply_rules(tmp_path, root(models=[A, B]), look=kind(in_loop and loop(model=in_loop)))
    monkeypatch.setenv("TAILPLANE_MODEL", setting)

    assert as_json(*fly(*(["--model", flag] if flag else [])), code=3)["model"] == chosen


@pytest.mark.parametrize(
    ("in_loop", "words", "field"),
    [(None, ["--model", B], "models"), (None, [], "models"), (A, ["--model", B], "loops.work.model")],
)
def test_a_model_that_the_rules_do_not_allow_is_refused(tmp_path, monkeypatch, in_loop, words, field):
    apply_rules(tmp_path, root(models=[A]), look=kind(in_loop and loop(model=in_loop)))
    monkeypatch.setenv("TAILPLANE_MODEL", B)

    assert A in refused(field, *fly(*words))


@pytest.mark.parametrize(
    ("accepts", "intent", "in_repo", "taken"),
    [
        (["log"], SHOP_LOG, False, True),
        (["log", "ci-run"], "Fix the tax", True, False),
        (["repository", "tracker"], "Fix the tax", True, True),
        (["repository"], "Fix the tax", False, False),
        (["repository"], SHOP_LOG, True, False),
    ],
)
def test_a_kind_takes_only_what_it_accepts(tmp_path, repo, accepts, intent, in_repo, taken):
    apply_rules(tmp_path, look=BY_HAND | {"accepts": accepts})
    words = fly(*(["--repo", repo] if in_repo else []), intent=intent)

    assert as_json(*words, code=3)["kind"] == "look" if taken else refused("accepts", *words)


def test_what_cannot_fly_says_why(tmp_path):
    apply_rules(tmp_path, look=kind(), base=kind(abstract=True))

    assert "needs a model" in refusal(*fly())
    assert "did you mean look?" in refusal("fly", "Fix it", "--kind", "lok")
    assert "abstract" in refusal("fly", "Fix it", "--kind", "base")
    assert "Say what the flight is for" in refusal(*fly(intent=" "))
    assert as_json("flights") == []


def test_a_flight_with_no_kind_uses_roots_loop(tmp_path):
    apply_rules(tmp_path, root(loops={"by-hand": loop(executor="human")}))

    flight = as_json("fly", "Fix the tax", code=3)

    assert (flight["kind"], flight["checkpoint"]["field"]) == (None, "loops.by-hand.executor")


def test_a_flight_goes_through_a_question_a_rejection_and_an_approval(tmp_path, monkeypatch, repo):
    apply_rules(tmp_path, look=kind(obligations={"review": human()}))

    def proposing(description):
        return call("propose_landing", title="Round the tax", description=description), say("Done.")

    def agent(request):
        if "Use banker's rounding" in request.text:
            steps = proposing("Round half to even.")
        elif "Down, always" in request.text:
            steps = proposing("Round down.")
        else:
            steps = call("ask", question="Round up or down?"), say("I will wait.")
        return steps[bool(request.results)]

    with ScriptedModel("openai", agent) as model:
        use(monkeypatch, model.env())
        asked = as_json("fly", "Fix the tax", "--kind", "look", "--repo", repo, "--model", model.name, code=3)
        assert (asked["outcome"], asked["waiting"], asked["reason"]) == ("blocked", "question", "Round up or down?")
        assert as_json("answer", 1, "Down, always.", code=3)["proposal"]["description"] == "Round down."
        tailplane("reject", 1, "review", "--reason", "Use banker's rounding.", code=3)
        assert as_json("resume", 1, code=3)["waiting"] == "gate"

    landed = as_json("approve", 1, "review")
    assert (landed["attempts"], landed["finding"]) == (3, "Round half to even.")
