import json
from copy import deepcopy

import pytest

from tailplane.facts.envelope import Budget, Destination, Envelope, Loop, McpServer, Obligation
from tailplane.rules.compare import compare_narrowings, compare_rules
from tailplane.rules.loading.parsing import parse_narrowing, parse_rules

IN_SCOPE = {"check": "machine", "rule": "no-file-outside-scope"}
REVIEW = {"check": "human", "approver": "lead"}
WIDEN = REVIEW | {"when": "envelope widens"}
BASE = {
    "root": {
        "obligations": {"finished": {"check": "machine", "rule": "loop-not-exhausted"}},
        "mcp-servers": {"docs": {"command": ["docs"]}},
    },
    "fix": {
        "produces": ["change.manifest", "loop.outcome"],
        "obligations": {"in-scope": IN_SCOPE, "review": REVIEW},
        "loops": {"l": {"executor": "frontier", "moves": ["read", "edit"], "budget": {"wall-clock": "20m"}}},
        "destinations": {"d": {"kind": "pull-request", "requires": ["finished", "in-scope"]}},
    },
    "look": {
        "produces": [],
        "loops": {"l": {"executor": "none", "budget": {"wall-clock": "1m"}}},
        "destinations": {"d": {"kind": "none"}},
    },
}
LOOP, BUDGET, LANDING, CHECK = "fix:loops:l:", "fix:loops:l:budget:", "fix:destinations:d:", "fix:obligations:review:"
TRACKER, PLAN = {LANDING + "kind": "work-item-tracker"}, {LANDING + "kind": "flight"}
AGENT, CHILD = {LOOP + "on-exhaustion": "handoff-to-agent"}, {"hotfix": {"extends": "fix"}}
PRODUCES = BASE["fix"]["produces"]


def rules(edits):
    documents = deepcopy(BASE)
    for path, value in edits.items():
        *parents, key = path.split(":")
        section = documents
        for parent in parents:
            section = section.setdefault(parent, {})
        section.pop(key, None)
        if value is not None:
            section[key] = deepcopy(value)
    return parse_rules({(n if n == "root" else f"work-kinds/{n}"): json.dumps(d) for n, d in documents.items()})


def edit(path, old, new, given=None):
    return rules((given or {}) | {path: old}), rules((given or {}) | {path: new})


def said(old, new):
    return [(change.field, change.direction, change.why) for change in compare_rules(old, new).changes]


T, L, S = "tightens", "loosens", "same"
# The envelope's field; the edit; its direction; the direction of undoing it; words of its reason; other edits.
CASES = [
    ("repositories", "root:repositories", ["a/a"], ["a/a", "a/b"], L, T, "allows the repository `a/b`"),
    ("repositories", "root:repositories", ["a/a"], None, L, T, "any repository"),
    ("repositories", "root:repositories", ["a/a", "a/b"], "a/a", T, L, "names none now gets `a/a`"),
    ("repositories", "root:repositories", ["a/a", "a/b"], ["A/B", "a/a"], S, S, ""),
    ("environments", "root:environments", "dev", "ui", L, L, "names none now gets `ui`"),
    ("models", "root:models", ["m"], None, L, T, "any model"),
    ("learned", "root:learned", None, {"dev": "Use make."}, L, L, "advice"),
    ("mcp_servers", "root:mcp-servers:db", None, {"command": ["db"]}, L, T, "adds the MCP server `db`"),
    ("server.command", "root:mcp-servers:docs:command", ["docs"], ["docs", "-w"], L, L, "`command`"),
    ("server.url", "root:mcp-servers:docs", {"url": "https://a.test"}, {"url": "https://b.test"}, L, L, "`url`"),
    ("server.env", "root:mcp-servers:docs:env", None, ["KEY"], L, L, "`env`"),
    ("scope", "fix:context:scope", "src/**", None, L, T, "now allows editing `db/migrate.sql`"),
    ("scope", "fix:context:scope", "src/**", "docs/**", L, L, "editing `docs/"),
    ("scope", "fix:context:scope", "none", "*.md", L, T, "editing `migrate.md`"),
    ("scope", "fix:context:scope", "**", "**/*", S, S, "no new file"),
    ("scope", "fix:context:scope", "src/**", "**", S, S, "", {"root:context:scope": "src/a/**"}),
    ("scope", "root:context:scope", "src/**", "**", L, T, "editing", {"fix:context:scope": "none"}),
    ("hidden", "root:context:hidden", ["keys/**"], ["keys/*.pem"], L, T, "now allows reading `keys/"),
    ("hidden", "root:context:hidden", ["{a,b}/**"], ["a/**", "b/**"], S, S, ""),
    ("readable", "root:context:readable", None, [".env.test"], L, T, "now lets tools read the secret files"),
    ("readable", "root:context:readable", ["a/*.pem"], ["**/*.pem"], L, T, "`**/*.pem`"),
    ("readable", "root:context:readable", ["{a,b}/*.pem"], ["a/*.pem", "b/*.pem"], S, S, ""),
    ("brief", "fix:brief", "Fix it.", "Mend it.", S, S, "brief"),
    ("instructions", "root:instructions", None, ["Be brief."], S, S, "instructions"),
    ("accepts", "fix:accepts", ["log"], None, L, T, "any subject"),
    ("consults", "fix:consults", None, ["look"], L, T, "findings of `look`"),
    ("consults", "fix:consults", None, ["fix"], S, S, ""),
    ("chain", "fix:extends", None, "look", L, T, "consult `look`"),
    ("chain", "fix:extends", None, "base", S, S, "", {"base": {"abstract": True}}),
    ("produces", "fix:produces", PRODUCES, ["loop.outcome"], L, T, "switches off"),
    ("produces", "fix:produces", PRODUCES, [*PRODUCES, "loop.question"], L, L, "`ask`"),
    ("produces", "fix:produces", PRODUCES, [*PRODUCES, "loop.ledger"], L, L, "ledger's tools"),
    ("produces", "fix:produces", PRODUCES, [*PRODUCES, "loop.diagnosis"], L, L, "model call"),
    ("without_model", "fix:without-model", None, "look", L, T, "`look` now flies"),
    ("loop.name", "look:loops", BASE["look"]["loops"], {"m": BASE["look"]["loops"]["l"]}, S, S, "renames"),
    ("loop.executor", LOOP + "executor", "frontier", "human", L, L, "executor"),
    ("loop.model", LOOP + "model", None, "m", L, L, "from the default to `m`"),
    ("loop.tests", LOOP + "tests", "pytest", "true", L, L, "the test command"),
    ("loop.moves", LOOP + "moves", ["read"], ["read", "edit"], L, T, "the move `edit`"),
    ("loop.moves", LOOP + "moves", ["read", "edit"], ["anything"], L, T, "any command"),
    ("loop.moves", LOOP + "moves", ["read", "edit"], ["edit", "read"], S, S, ""),
    ("loop.moves", LOOP + "moves", ["read"], ["read", "experiment"], L, T, "running the repository's code"),
    ("loop.moves", LOOP + "moves", ["anything"], ["anything", "experiment"], L, T, "`experiment`"),
    ("loop.mcp", LOOP + "mcp", ["docs/find"], ["docs/*"], L, T, "calling `docs/*`"),
    ("loop.mcp", LOOP + "mcp", ["docs/*"], ["docs/*", "docs/find"], S, S, ""),
    ("loop.discharges", LOOP + "discharges", ["finished"], None, L, T, "`finished`"),
    ("loop.on_exhaustion", LOOP + "on-exhaustion", None, "handoff-to-agent", L, T, "runs again"),
    ("budget.wall_clock", BUDGET + "wall-clock", "20m", "90m", L, T, "from 20m to 1h30m"),
    ("budget.wall_clock", BUDGET + "wall-clock", "1h", "60m", S, S, ""),
    ("budget.attempts", BUDGET + "attempts", 0, None, L, T, "removes the limit of 0", AGENT),
    ("budget.tool_calls", BUDGET + "tool-calls", 6, None, L, T, "removes the limit of 6"),
    ("budget.rounds", BUDGET + "rounds", None, 2, L, T, "from 1 to 2"),
    ("budget.hypotheses", BUDGET + "hypotheses", 5, None, L, T, "from 5 to 1,000"),
    ("budget.hypotheses", BUDGET + "hypotheses", 1000, None, S, S, ""),
    ("budget.evidence", BUDGET + "evidence", 5, None, L, T, "from 5 to 10,000"),
    ("budget.tokens", BUDGET + "tokens", 9000, 10000, L, T, "from 9,000 to 10,000"),
    ("budget.cost", BUDGET + "cost", 0.5, 2, L, T, "from $0.5 to $2"),
    ("budget.runs", BUDGET + "runs", None, 100, L, T, "experiments from 40 to 100"),
    ("budget.runs", BUDGET + "runs", None, 40, S, S, ""),
    ("budget.proof_time", BUDGET + "proof-time", "5m", None, L, T, "from 5m to 10m"),
    ("obligations", "fix:obligations:review", REVIEW, None, L, T, "`lead` must approve"),
    ("obligation.check", "fix:obligations:review", REVIEW, IN_SCOPE, L, L, "`check`"),
    ("obligation.rule", "root:obligations:finished:rule", "loop-not-exhausted", "citations-verified", L, L, "`rule`"),
    ("obligation.approver", CHECK + "approver", "lead", "intern", L, L, "`lead` to `intern`"),
    ("obligation.when", CHECK + "when", None, "loop changed nothing", L, L, "`when`"),
    ("obligation.evidence", CHECK + "evidence", None, ["preview.url"], L, L, "`preview.url`"),
    ("obligation.evidence", CHECK + "evidence", PRODUCES, PRODUCES[::-1], S, S, ""),
    ("obligation.description", CHECK + "description", None, "A second look.", S, S, "rewords"),
    ("destination.name", "look:destinations", {"d": {"kind": "none"}}, {"e": {"kind": "none"}}, S, S, "renames"),
    ("destination.kind", LANDING + "kind", "none", "pull-request", L, L, "where work lands"),
    ("destination.requires", LANDING + "requires", ["review"], [], L, T, "land without `review`"),
    ("destination.requires", "look:destinations:d:requires", [], ["finished"], S, L, "never attach"),
    ("destination.branch", LANDING + "branch", None, "release/{flight}", L, L, "`release/{flight}`"),
    ("destination.branch", LANDING + "branch", None, "tailplane/{flight}", S, S, ""),
    ("destination.preserve_unadmitted", LANDING + "preserve-unadmitted", None, True, L, T, "not accepted"),
    ("destination.may_perform", LANDING + "may-perform", None, ["create"], L, T, "`create`", TRACKER),
    ("destination.may_write", LANDING + "may-write", ["a"], ["a", "b"], L, T, "field `b`", TRACKER),
    ("destination.opens", LANDING + "opens", None, ["look"], L, T, "opening of `look`", PLAN),
    ("destination.opens_as", LANDING + "opens-as", None, "auto", L, T, "without approval", PLAN),
    ("destination.cap_per_pass", LANDING + "cap-per-pass", 2, None, L, T, "from 2 to 5", PLAN),
    ("kind", "hotfix", None, {"extends": "fix"}, L, T, "the moves `read` and `edit`"),
    ("kind", "fix:abstract", True, None, L, T, "no longer abstract"),
    ("kind", "base", None, {"abstract": True}, S, S, "cannot fly"),
    ("kind", LOOP + "moves", ["read"], ["anything"], S, S, "", {"fix:abstract": True}),
    ("kind", "hotfix:remove", None, ["obligations.in-scope"], L, T, "without `in-scope`", CHILD),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_each_edit_and_its_undoing(case):
    _, path, before, after, direction, undone, words, *given = case
    old, new = edit(path, before, after, *given)
    comparison = compare_rules(old, new)
    assert (comparison.direction, compare_rules(new, old).direction) == (direction, undone)
    assert words in " ".join(change.why for change in comparison.changes if change.direction == direction)


def test_every_field_of_the_envelope_has_a_case():
    models = {"loop.": Loop, "budget.": Budget, "destination.": Destination, "obligation.": Obligation}
    models |= {"server.": McpServer, "": Envelope}
    fields = {prefix + field for prefix, model in models.items() for field in model.model_fields}
    noticed = {case[0] for case in CASES if case[6]}
    assert fields - noticed == {"versions", "loop", "loop.budget", "destination"}


def test_a_change_that_does_both_loosens_and_lists_that_first():
    comparison = compare_rules(rules({}), rules({LOOP + "moves": ["read"], BUDGET + "wall-clock": "1h"}))
    assert comparison.direction == "loosens"
    assert [(change.field, change.direction) for change in comparison.changes] == [
        ("work-kinds/fix: loops.budget.wall-clock", "loosens"),
        ("work-kinds/fix: loops.moves", "tightens"),
    ]


def test_handing_over_to_a_person_needs_no_limit_on_attempts():
    assert compare_rules(rules(AGENT | {BUDGET + "attempts": 2}), rules({})).direction == "tightens"


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("root:repositories", ["a/a"], None),
        ("root:context:scope", "src/a/**", "**"),
        ("root:context:hidden", None, ["keys/**"]),
        ("root:obligations:scoped", None, IN_SCOPE),
        ("root:obligations:finished:rule", "loop-not-exhausted", "citations-verified"),
    ],
)
def test_one_edit_to_root_is_reported_once(path, before, after):
    given = CHILD | {"fix:context:scope": "src/**", "root:destinations": {"d": {"kind": "none"}}}
    [(field, _, _)] = said(*edit(path, before, after, given))
    assert field.startswith("root: ")


@pytest.mark.parametrize(("abstract", "reach"), [(None, "(also in `hotfix`)"), (True, "(in `hotfix`)")])
def test_an_inherited_edit_is_reported_where_it_was_made(abstract, reach):
    given = CHILD | {"fix:abstract": abstract}
    new = rules(given | {LOOP + "moves": ["read", "edit", "write"]})
    assert said(rules(given), new) == [("work-kinds/fix: loops.moves", L, f"now allows the move `write` {reach}")]


def test_moving_an_obligation_out_of_root_loosens_the_flight_with_no_kind():
    moved = rules({"fix:obligations:extra": REVIEW, "look:obligations:extra": REVIEW})
    assert compare_rules(rules({"root:obligations:extra": REVIEW}), moved).direction == "loosens"


@pytest.mark.parametrize(
    ("path", "obligation", "direction", "words"),
    [
        ("look:obligations:new", IN_SCOPE, S, "never attach: `produces` lacks `change.manifest`"),
        ("fix:obligations:new", REVIEW | {"evidence": ["preview.url"]}, S, "lacks `preview.url`"),
        ("fix:obligations:new", REVIEW | {"when": "loop asked for a decision"}, S, "lacks `loop.question`"),
        ("fix:obligations:new", REVIEW, T, "blocks no landing until a destination requires it"),
        ("root:obligations:new", WIDEN, T, "a later loosening then waits for that approval"),
    ],
)
def test_an_added_obligation_says_what_it_will_really_do(path, obligation, direction, words):
    comparison = compare_rules(*edit(path, None, obligation))
    assert comparison.direction == direction
    assert words in comparison.changes[0].why


@pytest.mark.parametrize(
    ("new", "direction", "fields"),
    [
        ({"b": {"review": REVIEW}}, S, []),
        ({"a": {"review": REVIEW}, "b": {"scoped": IN_SCOPE}}, T, ["b: obligations.scoped"]),
        ({}, L, ["a: obligations.review"]),
        ({"a": {"look": REVIEW}}, L, ["a: obligations.review", "a: obligations.look"]),
        ({"a": {"review": REVIEW | {"evidence": ["preview.url"]}}}, L, ["a: obligations.review"]),
        ({"a": {"review": WIDEN}, "b": {"review": REVIEW}}, L, ["a, b: obligations.review"]),
    ],
)
def test_narrowings_are_compared_by_obligation_whichever_file_holds_it(new, direction, fields):
    def parsed(files):
        return {name: parse_narrowing(json.dumps({"obligations": each}), name) for name, each in files.items()}

    comparison = compare_narrowings(parsed({"a": {"review": REVIEW}}), parsed(new))
    assert (comparison.direction, [change.field for change in comparison.changes]) == (direction, fields)
