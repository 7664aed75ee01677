"""Random edits, judged by trying everything under the rules before and after."""

import random

import pytest
from wcmatch import glob

from tailplane.facts.changes import Manifest
from tailplane.facts.diagnosis import Citation
from tailplane.facts.intent import Intent
from tailplane.facts.lifecycle import Opened
from tailplane.facts.loop import Asked, LandingProposed, LoopEnded, ToolCalled
from tailplane.rules.compare import compare_narrowings, compare_rules
from tailplane.rules.compose import compose
from tailplane.rules.documents import Narrowing, Rules
from tailplane.rules.obligations import evaluate

PATHS = ["README.md", "src/a.py", "src/db/b.sql", "db/c.sql"]
MOVES = ["read", "edit", "write", "anything"]
REPOSITORIES = ["a/a", "a/b", "a/c"]
FACTS = ["change.manifest", "loop.outcome", "loop.question", "landing.proposal"]
HUMAN = {"check": "human", "approver": "lead"}
OBLIGATIONS = [
    None,
    {"check": "machine", "rule": "no-file-outside-scope"},
    {"check": "machine", "rule": "no-file-outside-scope", "evidence": ["landing.proposal"]},
    {"check": "machine", "rule": "loop-not-exhausted"},
    {"check": "machine", "rule": "citations-verified"},
    HUMAN | {"when": "change.manifest touches **/*.sql"},
    HUMAN | {"when": "change.manifest touches db/**"},
    HUMAN | {"when": "moves used include edit"},
    HUMAN | {"when": "loop asked for a decision"},
    HUMAN | {"when": "loop changed nothing"},
    HUMAN | {"evidence": ["preview.url"]},
]
CHOICES = {
    "repositories": [None, ["a/a"], ["a/b"], ["a/a", "a/b"]],
    "root scope": [None, "{src,db}/**", "src/**", "none"],
    "hidden": [None, ["db/**"], ["**/*.sql"], ["db/**", "src/db/*"]],
    "readable": [None, ["db/.env"], ["**/.env"], ["src/**", "db/.env"]],
    "scope": [None, "src/**", "src/*.py", "src/**/*.sql", "none"],
    "child scope": [None, "**", "src/*"],
    "moves": [["read"], ["read", "edit"], ["edit", "write"], ["anything"]],
    "root moves": [["read"], ["read", "edit"]],
    "abstract": [False, True],
    "remove": [[], ["obligations.own"]],
    **dict.fromkeys(("base", "own", "local"), OBLIGATIONS),
    **{f"requires {name}": [True, True, False] for name in ("base", "own")},
    **{fact: [True, True, False] for fact in FACTS},
}
CITED = LandingProposed(title="t", description="d", citations=(Citation(source="a", first=1, last=1, quote="q"),))
DONE, EDITED = LoopEnded(outcome="completed"), ToolCalled(tool="edit_file", arguments={}, move="edit")
RECORDS = [
    *([Manifest(paths=(path,)), CITED, DONE] for path in PATHS),
    [Manifest(paths=()), CITED, DONE],
    [EDITED, Manifest(paths=("src/a.py",)), CITED, DONE],
    [Asked(question="?"), Manifest(paths=("src/a.py",)), CITED, DONE],
    [Manifest(paths=("src/a.py",)), CITED, LoopEnded(outcome="exhausted")],
    [Manifest(paths=("src/a.py",)), LandingProposed(title="t", description="d"), DONE],
    [DONE],
]


def built(choice):
    def declared(name):
        return {"obligations": {name: choice[name]} if choice[name] else {}}

    def work(moves, *names):
        requires = [name for name in names if choice[name] and choice[f"requires {name}"]]
        return {
            "loops": {"l": {"executor": "frontier", "moves": moves, "budget": {"wall-clock": "1m"}}},
            "destinations": {"d": {"kind": "pull-request", "requires": requires}},
        }

    root = declared("base") | work(choice["root moves"], "base")
    root |= {"repositories": choice["repositories"], "context": {"scope": choice["root scope"]}}
    root["context"] |= {"hidden": choice["hidden"], "readable": choice["readable"]}
    parent = declared("own") | work(choice["moves"], "base", "own") | {"abstract": choice["abstract"]}
    parent |= {"produces": [fact for fact in FACTS if choice[fact]], "context": {"scope": choice["scope"]}}
    child = {"extends": "parent", "remove": choice["remove"], "context": {"scope": choice["child scope"]}}
    rules = Rules.model_validate({"root": root, "work_kinds": {"parent": parent, "child": child}})
    return rules, {"local": Narrowing.model_validate(declared("local"))}


def matches(patterns, path):
    return glob.globmatch(path, patterns, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX)


def permitted(rules, narrowings):
    found = set()
    for kind in [None, *(name for name, document in rules.work_kinds.items() if not document.abstract)]:
        envelope = compose(rules, kind, narrowings)
        found |= {("edit", kind, path) for path in PATHS if matches(envelope.scope, path)}
        found |= {("read", kind, path) for path in PATHS if not matches(envelope.hidden, path)}
        uncovered = (path for path in ("db/.env", "src/.env", "src/a.pem") if matches(envelope.readable, path))
        found |= {("read", kind, path) for path in uncovered if not matches(envelope.hidden, path)}
        found |= {("move", kind, move) for move in MOVES if envelope.loop.allows(move)}
        found |= {("repository", kind, name) for name in envelope.repositories or REPOSITORIES}
        opened = Opened(intent=Intent(text="work"), envelope=envelope)
        for number, record in enumerate(RECORDS):
            verdicts = evaluate([opened, *record])
            if all(verdicts[name].state in ("satisfied", "not-attached") for name in envelope.destination.requires):
                found.add(("land", kind, number))
    return found


@pytest.mark.parametrize("seed", [1, 2])
def test_only_a_loosening_permits_anything_new(seed):
    draw, tightenings, caught = random.Random(seed), 0, set()
    for _ in range(12):
        choice = {name: draw.choice(values) for name, values in CHOICES.items()}
        versions = [choice]
        for names in [*([name] for name in CHOICES), *(draw.sample(list(CHOICES), 3) for _ in range(4))]:
            versions.append(choice | {name: draw.choice(CHOICES[name]) for name in names})
        base, *edited = [(each, *built(each)) for each in versions if each is choice or each != choice]
        base_permits = permitted(*base[1:])
        for other in edited:
            pair = [(base, base_permits), (other, permitted(*other[1:]))]
            for (old, before), (new, after) in (pair, pair[::-1]):
                found = {compare_rules(old[1], new[1]).direction, compare_narrowings(old[2], new[2]).direction}
                assert "loosens" in found or after <= before, (old[0], new[0], after - before)
                assert found != {"same"} or after == before, (old[0], new[0], before - after)
                tightenings += "loosens" not in found and after < before
                caught |= {what for what, _, _ in after - before}
    assert tightenings > 30
    assert caught == {"edit", "read", "move", "repository", "land"}
