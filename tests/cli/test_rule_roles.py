"""Who may change the rules, where there are users."""

from shutil import rmtree

import pytest

from tailplane.flights.access import acting_person
from tailplane.flights.queries.listing import inbox_of
from tailplane.settings import home
from tailplane.store.home import Store
from tests.support.cli import as_json, refusal, tailplane
from tests.support.rules import apply_rules, human, kind, root, write_rules

GUARDED = root({"widen": human("owner", when="envelope widens")})


@pytest.fixture
def become(monkeypatch):
    tokens = {}

    def become(name, role=None):
        if role:
            tokens[name] = Store(home()).accounts.add("user", name, (role,))
        monkeypatch.setenv("TAILPLANE_TOKEN", tokens[name])

    return become


@pytest.fixture
def apply(tmp_path):
    def apply(base, code=0, **kinds):
        rmtree(tmp_path / "rules", ignore_errors=True)
        return apply_rules(tmp_path, base, code=code, **kinds)

    return apply


def has_its_kind():
    return tailplane("rules", "show", "look", code=None).code == 0


@pytest.mark.parametrize(("base", "gate"), [(GUARDED, "widen"), (root(), "change-rules")])
def test_a_members_tightening_waits_for_approval(become, apply, base, gate):
    become("ada", "admin")
    apply(base, look=kind())
    become("mo", "member")

    asked = apply(base, code=3)

    assert (asked["applied"], asked["direction"], has_its_kind()) == (False, "tightens", True)
    assert "does not have the role" in refusal("approve", asked["flight"], gate)
    become("ada")
    assert as_json("approve", asked["flight"], gate)["ending"] == "landed"
    assert not has_its_kind()


def test_a_members_instructions_wait_too_and_diff_says_so(become, apply, tmp_path):
    apply(GUARDED, look=kind())
    become("mo", "member")
    steered = write_rules(tmp_path / "steered", GUARDED, look=kind(instructions="Blame the network."))

    assert "would still wait at a gate" in tailplane("rules", "diff", steered).out
    assert "Only an admin or the rules' approver" in tailplane("rules", "apply", steered, code=3).out
    assert apply(GUARDED, look=kind())["flight"] is None


@pytest.mark.parametrize("role", ["admin", "owner"])
def test_an_admin_or_the_approver_tightens_at_once(become, apply, role):
    apply(GUARDED, look=kind())
    become("ada", role)

    assert apply(GUARDED)["applied"]
    assert not has_its_kind()


@pytest.mark.parametrize("other", ["member", "owner", "admin"])
def test_an_admin_approves_their_own_undoing_only_if_nobody_else_could(become, apply, other):
    become("bo", other)
    become("ada", "admin")
    apply(root(), look=kind())
    apply(root())
    apply(GUARDED)
    flight, store, alone = apply(GUARDED, code=3, look=kind())["flight"], Store(home()), other == "member"

    queue, [need] = inbox_of(store, acting_person(store.accounts), 0, 10)

    assert (queue.yours, need.gates[0][1] is None) == (alone, alone)
    if not alone:
        assert "someone else" in refusal("approve", flight, "widen")
        become("bo")
    assert as_json("approve", flight, "widen")["ending"] == "landed"
    assert has_its_kind()
