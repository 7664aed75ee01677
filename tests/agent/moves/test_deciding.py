import pytest

from tests.support.cli import as_json, tailplane
from tests.support.models import call, say
from tests.support.rules import IN_SCOPE, apply_rules, human, kind, loop


def test_an_answer_is_shown_under_its_own_question(fly):
    asking = call("ask", question="Which shop?"), call("ask", question="Which rate?")
    fly(*asking, say("Done."), look=kind(obligations={"ok": human()}), code=3)

    answers = as_json("answer", 1, "Use 0.19.", code=3)["answers"]

    assert [answer and answer["text"] for answer in answers] == [None, "Use 0.19."]
    for command in ("gates", "show"):
        shown = " ".join(tailplane(command, 1).out.split())
        assert f"Which rate? {answers[1]['by']} answered: │ Use 0.19." in shown


@pytest.mark.parametrize(
    ("report", "requires", "warned"),
    [
        (["--changed", "db/a.sql"], ["scope", "ok"], True),
        ([], ["scope", "ok"], True),
        (["--changed", "db/a.sql"], ["ok"], False),
        (["--changed", "src/a.py"], ["scope", "ok"], False),
    ],
)
def test_a_gate_says_when_approval_cannot_land_the_work(tmp_path, outside_any_checkout, report, requires, warned):
    checks, produces = {"scope": IN_SCOPE, "ok": human()}, ["change.manifest", "loop.outcome"]
    mend = kind(loop(executor="human"), checks, requires, produces=produces, context={"scope": "src/**"})
    apply_rules(tmp_path, mend=mend)
    tailplane("fly", "Mend it", "--kind", "mend", code=3)
    tailplane("answer", 1, "Done.", *report, code=3)

    assert ("does not meet scope, so an approval does not land it" in tailplane("gates", 1).out) == warned
    tailplane("approve", 1, "ok", code=3 if warned else 0)


def test_a_gate_says_that_nothing_was_proposed(fly):
    fly(say("Done."), look=kind(obligations={"ok": human()}), code=3)

    assert "Proposal: none was handed in" in tailplane("gates", 1).out
