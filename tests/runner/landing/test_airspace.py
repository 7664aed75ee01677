import pytest

from tests.support.cli import as_json, refusal, tailplane
from tests.support.forges.proposing import proposing, refusals, scripted
from tests.support.rules import apply_rules, human, root, write_rules

pytestmark = pytest.mark.usefixtures("outside_any_checkout")


def base(*environments):
    return root({"widen": human(when="envelope widens")}, repositories=["acme/shop"], environments=list(environments))


@pytest.fixture
def register(tmp_path, monkeypatch):
    def register(*names, obligations=None, code=0):
        apply_rules(tmp_path, base("dev"), chart=proposing("propose-document", "airspace-registration", obligations))
        calls = [("propose_document", {"name": name, "content": "It is new."}) for name in names]
        return scripted(monkeypatch, calls, "fly", "Chart them", "--kind", "chart", code=code)[0]

    return register


def listed():
    return [(one["category"], one["name"], one["flight"]) for one in as_json("airspace")]


def test_names_are_registered_once_and_root_is_no_wider(register):
    register("repositories/Acme/API", "environments/ui")
    again = register("repositories/acme/api")

    assert "already" in again["landing"]["summary"]
    assert not any("without handing in" in notice for notice in again["notices"])
    assert listed() == [("environment", "ui", 1), ("repository", "acme/api", 1)]
    assert "acme/api" in tailplane("airspace").out
    assert "ui is not allowed" in refusal("fly", "Go", "--kind", "chart", "--environment", "ui")


def test_a_gate_shows_the_names_and_holds_them_back(register):
    register("environments/ui", obligations={"ok": human()}, code=3)
    assert "To register: environments/ui" in tailplane("gates", 1).out
    assert listed() == []
    as_json("approve", 1, "ok")
    assert listed() == [("environment", "ui", 1)]


def test_what_is_no_name_is_refused(register):
    flight = register("ui", "environments/a b", "repositories/acme/../x", "repositories/", code=1)
    assert ["environments/NAME" in why for why in refusals(1)] == [True] * 4
    assert "nothing to register" in flight["reason"]


def test_once_an_environment_is_registered_root_gains_only_registered_ones(register, tmp_path):
    register("environments/ui")
    assert "adds gpu" in refusal("rules", "apply", write_rules(tmp_path / "rules", base("dev", "gpu")))
    assert apply_rules(tmp_path, base("dev", "ui"), code=3)["flight"] == 2
