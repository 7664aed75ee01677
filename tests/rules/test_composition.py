"""How root, a work kind's chain and narrowings make one envelope."""

import json
from operator import attrgetter
from typing import get_args

import pytest

from tailplane.facts.envelope import Product
from tailplane.facts.errors import BadInput
from tailplane.rules.compose import compose
from tailplane.rules.loading.parsing import parse_narrowings, parse_rules
from tests.support.rules import human, kind, loop, root

PARENT = kind(
    loop(discharges=["look"]), {"look": human()}, instructions="Parent.", accepts=["log"], context={"scope": "src/**"}
)
ROOT_ONLY = [
    ("repositories", ["acme/shop", "acme/api"], ["acme/shop"]),
    ("environments", ["dev", "ui"], ["dev"]),
    ("models", ["small", "large"], ["small"]),
    ("learned", {"dev": "Use make."}, {"dev": "Use just."}),
    ("mcp-servers", {"wiki": {"command": ["wiki"]}}, {"wiki": {"command": ["other"]}}),
    ("context", {"hidden": ["secrets/**"]}, {"hidden": ["keys/**"]}),
]


def envelope(base=None, narrowings=None, of="work", **kinds):
    documents = {"root": base or root()} | {f"work-kinds/{name}": one for name, one in kinds.items()}
    documents |= {f"narrowings/{name}": one for name, one in (narrowings or {}).items()}
    texts = {name: json.dumps(one) for name, one in documents.items()}
    rules = parse_rules(texts)
    return compose(rules, of, parse_narrowings(texts, rules))


def scoped(scope):
    return {"context": {"scope": scope}} if scope else {}


def adding(*names):
    return {"obligations": {name: human() for name in names}}


def chain(length):
    return {"k0": kind()} | {f"k{n}": {"extends": f"k{n - 1}"} for n in range(1, length + 1)}


@pytest.mark.parametrize(("field", "value", "other"), ROOT_ONLY)
def test_a_kind_may_repeat_what_only_root_sets_but_not_differ(field, value, other):
    base = root(**{field: value})
    repeated = envelope(base, work=kind(**{field: value[::-1] if isinstance(value, list) else value}))
    assert repeated == envelope(base, work=kind()) != envelope(work=kind())
    for against in (base, root()):
        with pytest.raises(BadInput, match=f"Only root may set `{field}"):
            envelope(against, work=kind(**{field: other}))


@pytest.mark.parametrize(
    ("written", "allowed"),
    [({}, None), ({"environments": "no"}, ("no",)), ({"environments": ["dev", "on"]}, ("dev", "on"))],
)
def test_root_gives_one_name_a_list_or_no_limit(written, allowed):
    assert envelope(root(**written), work=kind()).environments == allowed


@pytest.mark.parametrize(
    ("roots", "kinds", "overlap"),
    [
        ("**", "docs/**", "docs/**"),
        ("docs/**", "**", "docs/**"),
        ("src/**", "src/*.py", "src/*.py"),
        ("src/*.py", "src/**", "src/*.py"),
        ("src/**", None, "src/**"),
        (None, None, "**"),
        ("src/**", "none", "none"),
        ("none", "**", "none"),
    ],
)
def test_the_scope_is_the_overlap(roots, kinds, overlap):
    assert envelope(root(**scoped(roots)), work=kind(**scoped(kinds))).scope == overlap


def test_a_kind_replaces_roots_loop_and_destination_entirely():
    base = root(loops={"base": loop(model="large", budget={"tool-calls": 9})})
    composed = envelope(base, work=kind(loop(moves=["read"]), to="check-run", requires=[]))
    assert (composed.loop.moves, composed.loop.model, composed.loop.budget.tool_calls) == (("read",), None, None)
    assert (composed.destination.kind, composed.destination.requires) == ("check-run", ())


def test_a_flight_with_no_kind_uses_roots():
    composed = envelope(root(loops={"base": loop("5m")}), of=None)
    assert (composed.loop.name, composed.destination.requires) == ("base", ("finished",))
    assert set(get_args(Product)) - set(composed.produces) == {"loop.diagnosis", "loop.ledger"}


def test_obligations_add_up_and_a_narrowings_are_required():
    composed = envelope(narrowings={"db": adding("dba")}, work=kind(obligations={"look": human()}, requires=["look"]))
    assert list(composed.obligations) == ["finished", "look", "dba"]
    assert composed.destination.requires == ("look", "dba")


@pytest.mark.parametrize(
    ("child", "field", "value"),
    [
        ({}, "brief", "Look into it."),
        ({}, "chain", ("work", "parent")),
        ({"brief": "Mine."}, "brief", "Mine."),
        ({"accepts": ["ci-run"]}, "accepts", ("ci-run",)),
        ({"produces": []}, "produces", ()),
        (scoped("docs/**"), "scope", "docs/**"),
        ({"instructions": "Child."}, "instructions", ("Root.", "Parent.", "Child.")),
        ({"loops": {"work": loop()}}, "loop.discharges", ()),
        ({"loops": {"other": loop()}}, "loop.name", "other"),
        ({"destinations": {"ticket": {"kind": "work-item-tracker"}}}, "destination.kind", "work-item-tracker"),
        ({"remove": "obligations.look"}, "destination.requires", ("finished",)),
        ({"remove": "obligations.look"}, "loop.discharges", ()),
    ],
)
def test_what_a_child_inherits(child, field, value):
    composed = envelope(root(instructions="Root."), parent=PARENT, work={"extends": "parent", **child})
    assert attrgetter(field)(composed) == value


@pytest.mark.parametrize(
    ("child", "approvers"),
    [
        ({"obligations": {"look": human("owner")}}, {"look": "owner"}),
        (adding("more"), {"look": "lead", "more": "lead"}),
        ({"remove": ["obligations.look"]}, {}),
    ],
)
def test_a_childs_obligations_go_by_name(child, approvers):
    obligations = envelope(parent=PARENT, work={"extends": "parent", **child}).obligations
    assert {name: one.approver for name, one in obligations.items() if one.approver} == approvers


def test_extends_goes_three_deep():
    assert envelope(of="k3", **chain(3)).chain == ("k3", "k2", "k1", "k0")


def test_an_abstract_kind_may_be_incomplete():
    assert envelope(base_={"abstract": True, "accepts": "log"}, work=kind(extends="base_")).accepts == ("log",)


REFUSED = {
    "disjoint scopes": ({"base": root(**scoped("src/**")), "work": kind(**scoped("docs/**"))}, "contains the other"),
    "crossing scopes": ({"base": root(**scoped("src/**")), "work": kind(**scoped("**/*.py"))}, "contains the other"),
    "root's name in a kind": ({"work": kind(obligations={"finished": human()})}, "Root also declares"),
    "root's name in a narrowing": ({"narrowings": {"a": adding("finished")}}, "Root also declares"),
    "a kind's name in a narrowing": ({"work": PARENT, "narrowings": {"a": adding("look")}}, "kind work also declares"),
    "a name in two narrowings": ({"narrowings": {"a": adding("x"), "b": adding("x")}}, "narrowing a also declares"),
    "a narrowing with more": ({"narrowings": {"a": adding("x") | scoped("**")}}, "only adds obligations"),
    "extends itself": ({"work": kind(extends="work")}, "cycle (work > work)"),
    "cycle": ({"a": {"extends": "b"}, "b": {"extends": "a"}}, "cycle (a > b > a)"),
    "long cycle": (chain(6) | {"k0": {"extends": "k6"}}, "cycle (k0 > k6 >"),
    "four deep": (chain(4), "more than 3 deep"),
    "unknown parent": ({"parent": PARENT, "work": {"extends": "parnet"}}, "did you mean `parent`?"),
    "removing root's": ({"p": PARENT, "work": {"extends": "p", "remove": "obligations.finished"}}, "every kind"),
    "removing nothing": ({"p": PARENT, "work": {"extends": "p", "remove": "obligations.lok"}}, "`obligations.look`?"),
    "removing the loop": ({"p": PARENT, "work": {"extends": "p", "remove": "loops.work"}}, "has no `loops`"),
    "only root's loop": ({"work": {"produces": [], "destinations": {"n": {"kind": "none"}}}}, "has no `loops`"),
    "only root's destination": ({"work": {"produces": [], "loops": {"w": loop()}}}, "has no `destinations`"),
    "model not allowed": ({"base": root(models="small"), "work": kind(loop(model="large"))}, "does not allow `large`"),
    "unknown family": ({"work": kind(consults="audit")}, "no work kind `audit`"),
    "abstract stand-in": ({"a": {"abstract": True}, "work": kind(without_model="a")}, "cannot fly"),
    "stand-in with a model": ({"a": kind(), "work": kind(without_model="a")}, "needs a model too"),
    "unknown kind": ({"worker": kind()}, "did you mean `worker`?"),
}


@pytest.mark.parametrize(("documents", "said"), REFUSED.values(), ids=REFUSED)
def test_what_does_not_compose(documents, said):
    with pytest.raises(BadInput) as refusal:
        envelope(**documents)
    assert said in str(refusal.value)
