import pytest

from tailplane.facts.changes import RulesProposed
from tailplane.facts.diagnosis import Citation, Diagnosis, RejectedCitation
from tailplane.facts.intent import Intent
from tailplane.facts.lifecycle import Opened, Rerun
from tailplane.facts.loop import Diagnosed, Digest, Prose, ToolCalled
from tailplane.facts.repairs import RepairChosen, RepairTried
from tailplane.rules.obligations import evaluate
from tests.flights.lifecycle.scripted import (
    BLOCKED,
    CITED,
    COMPLETED,
    FAILED,
    FINISHED,
    IN_SCOPE,
    PROPOSAL,
    QUESTION,
    changed,
    envelope,
    exhausted,
    human,
    machine,
)

TOUCHES = human("change.manifest touches", "db/**")
WIDENS, EDITS = human("envelope widens"), human("moves used include", "edit")
REPAIRS = human("moves used include", "repair")
ASKS, IDLE = human("loop asked for a decision"), human("loop changed nothing")
REAL = Citation(source="shop/tax.py", first=1, last=1, quote="RATE = 0.2")
FALSE = RejectedCitation(source="shop/tax.py", quote="RATE = 1", reason="not in the file")
HANDED_OFF, ANSWERED, RESUMED = (Rerun(cause=cause, reason="") for cause in ("handed-off", "answered", "resumed"))


def verdict(obligation, facts, **fields):
    opened = Opened(intent=Intent(text="Fix it"), envelope=envelope({"it": obligation}, **fields))
    return evaluate([opened, *facts])["it"]


def used(move, refused=None):
    return ToolCalled(tool="a_tool", arguments={}, move=move, refused=refused)


def rules(direction, by_agent=False):
    return RulesProposed(documents={}, base={}, direction=direction, changes=(), diff="", by_agent=by_agent)


def citing(*kept, rejected=()):
    return PROPOSAL.model_copy(update={"citations": kept, "rejected": rejected})


@pytest.mark.parametrize(
    ("obligation", "facts", "state"),
    [
        (FINISHED, [COMPLETED], "satisfied"),
        (FINISHED, [BLOCKED], "satisfied"),
        (FINISHED, [FAILED], "satisfied"),
        (FINISHED, [exhausted()], "violated"),
        (FINISHED, [exhausted("tokens")], "violated"),
        (FINISHED, [exhausted(), HANDED_OFF, COMPLETED], "satisfied"),
        (FINISHED, [], "unevaluable"),
        (IN_SCOPE, [changed()], "satisfied"),
        (IN_SCOPE, [changed("src/a.py", "src/.hidden/b")], "satisfied"),
        (IN_SCOPE, [changed("src/a.py", "README.md")], "violated"),
        (IN_SCOPE, [changed("README.md", undone=True)], "violated"),
        (IN_SCOPE, [changed("src/../README.md")], "violated"),
        (IN_SCOPE, [changed("src2/a.py")], "violated"),
        (IN_SCOPE, [changed("README.md"), changed("src/a.py")], "violated"),
        (IN_SCOPE, [changed("README.md"), HANDED_OFF, changed("src/a.py")], "violated"),
        (IN_SCOPE, [changed("README.md"), ANSWERED, changed()], "violated"),
        (IN_SCOPE, [changed("README.md"), RESUMED, changed("src/a.py")], "satisfied"),
        (IN_SCOPE, [COMPLETED], "unevaluable"),
        (IN_SCOPE, [changed("src/a.py"), HANDED_OFF, COMPLETED], "unevaluable"),
        (CITED, [citing(REAL)], "satisfied"),
        (CITED, [citing(REAL, rejected=(FALSE,))], "violated"),
        (CITED, [citing()], "violated"),
        (CITED, [], "unevaluable"),
        (human(), [], "awaiting"),
        (TOUCHES, [changed("db/migrate.sql")], "awaiting"),
        (TOUCHES, [changed("db/migrate.sql", undone=True)], "awaiting"),
        (TOUCHES, [changed("db/migrate.sql"), HANDED_OFF, changed()], "awaiting"),
        (TOUCHES, [changed("src/db/a.py")], "not-attached"),
        (TOUCHES, [], "unevaluable"),
        (WIDENS, [rules("loosens")], "awaiting"),
        (WIDENS, [rules("tightens")], "not-attached"),
        (WIDENS, [rules("tightens", by_agent=True)], "awaiting"),
        (WIDENS, [], "not-attached"),
        (EDITS, [used("read"), used("edit")], "awaiting"),
        (EDITS, [used("edit"), HANDED_OFF], "awaiting"),
        (EDITS, [used("read")], "not-attached"),
        (EDITS, [used("edit", refused="Not allowed.")], "not-attached"),
        (REPAIRS, [RepairTried(patch="a"), RepairChosen(patch="a")], "awaiting"),
        (REPAIRS, [RepairTried(patch="a"), RepairChosen(patch="b", by_model=True)], "awaiting"),
        (REPAIRS, [RepairTried(why_not="Nothing was proved."), used("edit")], "not-attached"),
        (ASKS, [QUESTION, BLOCKED], "awaiting"),
        (ASKS, [QUESTION, changed("src/a.py"), COMPLETED], "awaiting"),
        (ASKS, [QUESTION, BLOCKED, ANSWERED, COMPLETED], "awaiting"),
        (ASKS, [Prose(text="I need a decision."), COMPLETED], "not-attached"),
        (IDLE, [changed()], "awaiting"),
        (IDLE, [changed("src/a.py", undone=True)], "awaiting"),
        (IDLE, [changed("src/a.py")], "not-attached"),
        (IDLE, [], "unevaluable"),
        (machine("loop-not-exhausted", when=EDITS.when), [exhausted()], "not-attached"),
        (human(evidence=("loop.digest",)), [Digest(text="Read one file.")], "awaiting"),
        (human(evidence=("loop.digest",)), [], "unevaluable"),
        (human(evidence=("loop.question",)), [], "awaiting"),
        (machine("loop-not-exhausted", evidence=("loop.digest",)), [COMPLETED], "unevaluable"),
        (machine("loop-not-exhausted", evidence=("loop.digest",)), [exhausted()], "violated"),
        (machine("loop-not-exhausted", evidence=("preview.url",)), [], "not-attached"),
    ],
)
def test_an_obligations_state(obligation, facts, state):
    assert verdict(obligation, facts).state == state


@pytest.mark.parametrize(
    "obligation", [FINISHED, IN_SCOPE, CITED, TOUCHES, ASKS, IDLE, human(evidence=("loop.digest",))]
)
def test_a_fact_outside_produces_gives_not_attached_even_if_it_was_recorded(obligation):
    found = verdict(obligation, [changed("db/a.sql"), QUESTION, citing(), exhausted()], produces=())

    assert found.state == "not-attached"
    assert "does not produce" in found.why


@pytest.mark.parametrize(("kept", "rejected", "state"), [(1, 0, "satisfied"), (1, 1, "violated"), (0, 0, "violated")])
def test_a_diagnosis_is_judged_by_its_own_citations(kept, rejected, state):
    diagnosis = Diagnosis(category="test", root_cause="A.", fix="B.", confidence=0.3, evidence=(REAL,) * kept)
    facts = [Diagnosed(diagnosis=diagnosis, rejected=(FALSE,) * rejected), citing(REAL)]

    assert verdict(CITED, facts, produces=("loop.diagnosis", "landing.proposal")).state == state


@pytest.mark.parametrize(("paths", "state"), [((), "satisfied"), (("none",), "violated")])
def test_the_scope_none_allows_no_file(paths, state):
    assert verdict(IN_SCOPE, [changed(*paths)], scope="none").state == state


def test_a_violation_lists_the_files_outside_and_the_scope():
    why = verdict(IN_SCOPE, [changed("src/a.py", "README.md", "db/a.sql")]).why

    assert why == "Changed outside the scope `src/**`: README.md, db/a.sql."
