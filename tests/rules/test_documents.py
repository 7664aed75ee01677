"""What one rule document may say, and how each fault in it is reported."""

from operator import attrgetter

import pytest

from tailplane.rules.compose import compose
from tailplane.rules.loading.parsing import parse_rules
from tailplane.rules.loading.problems import Problems

ROOT = "obligations:\n  finished: {check: machine, rule: loop-not-exhausted}\nmcp-servers: {wiki: {command: [wiki]}}\n"
KIND = """\
produces: [loop.outcome]
loops:
  work:
    executor: frontier
    moves:
      - read
      - search
    budget:
      wall-clock: 20m
obligations:
  look:
    check: human
    approver: lead
destinations:
  out:
    kind: none
    requires: [finished]
"""


def edited(old, new):
    assert old in KIND
    return KIND.replace(old, new, 1)


def in_loop(line):
    return edited("    moves:", f"    {line}\n    moves:")


def in_obligation(line):
    return edited("    approver:", f"    {line}\n    approver:")


def sent_to(kind, *lines):
    return edited("kind: none", "\n    ".join([f"kind: {kind}", *lines]))


def envelope(text):
    return compose(parse_rules({"root": ROOT, "work-kinds/review": text}), "review")


def faults(text, root=ROOT):
    with pytest.raises(Problems) as refusal:
        parse_rules({"root": root, "work-kinds/review": text})
    return refusal.value.problems


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        (KIND, "loop.budget.wall_clock", 1200),
        (edited("20m", '"1h30m"'), "loop.budget.wall_clock", 5400),
        (edited("20m", "90s"), "loop.budget.wall_clock", 90),
        (KIND, "loop.budget.attempts", None),
        (edited("20m", "20m\n      attempts: 2"), "loop.budget.attempts", 2),
        (KIND, "loop.model", None),
        (in_loop("model: small-1"), "loop.model", "small-1"),
        (edited("frontier", "human"), "loop.executor", "human"),
        (KIND, "loop.on_exhaustion", "handoff-to-human"),
        (in_loop("on-exhaustion: handoff-to-agent"), "loop.on_exhaustion", "handoff-to-agent"),
        (in_loop("discharges: finished"), "loop.discharges", ("finished",)),
        (in_loop("mcp: [wiki/*, wiki/page]"), "loop.mcp", ("wiki/*", "wiki/page")),
        (edited("read\n      - search", "anything"), "loop.moves", ("anything",)),
        (edited("[loop.outcome]", "[]"), "produces", ()),
        (edited("loop.outcome", "preview.url"), "produces", ("preview.url",)),
        (KIND + "accepts: [repository, tracker]", "accepts", ("repository", "tracker")),
        (KIND + "context: {scope: none}", "scope", "none"),
        (edited("work:", "on:"), "loop.name", "on"),
        (edited("out:", "no:"), "destination.name", "no"),
        (edited("out:", "1.10:"), "destination.name", "1.10"),
        (sent_to("pull-request"), "destination.branch", "tailplane/{flight}"),
        (
            sent_to("pull-request", "branch: refs/heads/{ticket}-{flight}"),
            "destination.branch",
            "refs/heads/{ticket}-{flight}",
        ),
        (sent_to("pull-request", "preserve-unadmitted: true"), "destination.preserve_unadmitted", True),
        (sent_to("work-item-tracker", "may-perform: [create, field]"), "destination.may_perform", ("create", "field")),
        (sent_to("work-item-tracker", "may-write: Story Points"), "destination.may_write", ("Story Points",)),
        (sent_to("flight", "opens: review"), "destination.opens", ("review",)),
        (sent_to("flight", "opens-as: auto"), "destination.opens_as", "auto"),
        (sent_to("flight", "cap-per-pass: 3"), "destination.cap_per_pass", 3),
        *(
            (sent_to(kind), "destination.kind", kind)
            for kind in ("envelope-change", "airspace-registration", "check-run")
        ),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_a_value_reaches_the_envelope(text, field, value):
    assert attrgetter(field)(envelope(text)) == value


@pytest.mark.parametrize(
    ("test", "argument"),
    [
        ("change.manifest touches", "db/**"),
        ("envelope widens", ""),
        ("moves used include", "run-tests"),
        ("loop asked for a decision", ""),
        ("loop changed nothing", ""),
    ],
)
def test_each_condition_loads(test, argument):
    when = envelope(in_obligation(f"when: {test} {argument}")).obligations["look"].when
    assert (when.test, when.argument) == (test, argument)


FAULTS = {
    "unknown field": (edited("produces", "prodcues"), 1, "Unknown field `prodcues`: did you mean `produces`?"),
    "unknown inner field": (edited("wall-clock", "wall_clock"), 9, "`wall_clock`: did you mean `wall-clock`?"),
    "misplaced field": (KIND + "scope: src/**", 18, "put it in its context section"),
    "unknown move": (edited("search", "serch"), 7, "`serch` for `moves`: did you mean `search`?"),
    "unknown executor": (edited("frontier", "zzz"), 4, "use one of `frontier`, `human`"),
    "unknown fact": (edited("loop.outcome", "loop.outcomes"), 1, "did you mean `loop.outcome`?"),
    "unknown destination": (sent_to("pull_request"), 16, "did you mean `pull-request`?"),
    "unknown handoff": (in_loop("on-exhaustion: handoff-to-humans"), 5, "did you mean `handoff-to-human`?"),
    "unknown condition": (in_obligation("when: envelope widen"), 13, "did you mean `envelope widens`?"),
    "unknown move in a condition": (in_obligation("when: moves used include edits"), 13, "did you mean `edit`?"),
    "condition with no pattern": (in_obligation("when: change.manifest touches"), 13, "needs a path pattern"),
    "unknown evidence": (in_obligation("evidence: change.manifests"), 13, "did you mean `change.manifest`?"),
    "unknown server": (in_loop("mcp: wikki/page"), 5, "did you mean `wiki`?"),
    "anything with others": (edited("search", "anything"), 7, "must stand alone"),
    "bare number": (edited("20m", "20"), 9, "with its unit"),
    "no time": (edited("20m", "0s"), 9, "between 1s and"),
    "negative attempts": (edited("20m", "20m\n      attempts: -1"), 10, "`attempts`"),
    "no budget": (edited("    budget:\n      wall-clock: 20m\n", ""), 3, "`budget` is missing"),
    "two loops": (
        edited("obligations:", "  b: {executor: none, budget: {wall-clock: 1m}}\nobligations:"),
        10,
        "exactly one",
    ),
    "two destinations": (KIND + "  more: {kind: none}", 18, "exactly one"),
    "no produces": (edited("produces: [loop.outcome]\n", ""), 1, "write `produces: []`"),
    "blank produces": (edited(" [loop.outcome]", ""), 1, "has no value"),
    "no approver": (edited("    approver: lead\n", ""), 11, "needs `approver`"),
    "no rule": (edited("human\n    approver: lead", "machine"), 11, "needs `rule`"),
    "approver on a machine check": (edited("human", "machine\n    rule: loop-not-exhausted"), 14, "has no `approver`"),
    "branch with no flight": (sent_to("pull-request", "branch: fix"), 17, "include {flight}"),
    "branch that git refuses": (sent_to("pull-request", "branch: a..{flight}"), 17, "git allows no branch"),
    "another destination's setting": (sent_to("none", "opens-as: auto"), 17, "belongs to a `flight` destination"),
    "undeclared in requires": (edited("[finished]", "[finishd]"), 17, "not declared: did you mean `finished`?"),
    "undeclared in discharges": (in_loop("discharges: [tested]"), 5, "`tested`, which is not declared"),
    "absolute scope": (KIND + "context: {scope: /src/**}", 18, "cannot be absolute"),
    "unquoted pattern": (KIND + "context:\n  scope: **", 19, "in quotes"),
    "duplicate key": (KIND + "produces: []", 18, "`produces` is given twice"),
    "anchor": (edited("20m", "&time 20m"), 9, "aliases are not allowed"),
    "alias": (edited("20m", "*time"), 9, "aliases are not allowed"),
    "tag": (edited("20m", "!!str 20m"), 9, "Tags are not allowed"),
    "tab": (edited("    executor", "\texecutor"), 4, "not tabs"),
    "Markdown fence": (f"```yaml\n{KIND}```", 1, "remove the Markdown fence"),
    "no-break space": (edited("executor: ", "executor:\xa0"), 5, "no-break space on line 4"),
    "second document": (KIND + "---\nbrief: More.", 19, "second document"),
    "empty": ("", 1, "is empty"),
    "only comments": ("# later\n---\n", 1, "is empty"),
    "a list": ("- read", 1, "`name: value` lines"),
    "deep nesting": ("brief: " + "[" * 50 + "]" * 50, 1, "nested too deeply"),
    "over 1 MB": (KIND + "#" * 1_000_000, 1, "over 1 MB"),
}


@pytest.mark.parametrize(("text", "line", "said"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_reported_once_with_its_file_and_line(text, line, said):
    [fault] = faults(text)
    assert (fault.file, fault.line) == ("work-kinds/review.yaml", line)
    assert said in fault.message


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("produces: []", "root cannot declare it"),
        ("extends: review", "root cannot declare it"),
        ("repositories: acme/shop, acme/api", "write several as a list"),
        ("learned: {deev: Use make.}\nenvironments: dev", "did you mean `dev`?"),
    ],
)
def test_a_fault_in_root(line, said):
    [fault] = faults(KIND, ROOT + line)
    assert (fault.file, fault.line) == ("root.yaml", 4)
    assert said in fault.message


def test_every_fault_in_every_file_is_listed_in_one_run():
    text = edited("search", "serch").replace("20m", "20").replace("[finished]", "[tested]") + "breif: Look."
    found = [(fault.file, fault.line) for fault in faults(text, ROOT + "enviroments: dev")]
    assert found == [("root.yaml", 4), *(("work-kinds/review.yaml", line) for line in (7, 9, 17, 18))]
