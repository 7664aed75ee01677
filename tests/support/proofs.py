"""Proofs that the real planner made in made-up worlds, each with its runs."""

import hashlib
from itertools import cycle

from tailplane.attribution.proved import with_proofs
from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Citation, Diagnosis, Failure
from tailplane.facts.proof import Hunk, Package, Run
from tests.proof.worlds import BUG, TEST, World, fails_with_the_bug

GUESS = "It fails at a line that the diff changes."
WERKZEUG = Package(name="werkzeug", good="2.3.8", bad="3.0.0")
POLLUTER, OTHER = "tests/test_a.py::test_sets_locale", ("src/c.py", 7)


def sha(commit):
    return hashlib.sha1(commit.encode()).hexdigest()


def proved(world, judge=fails_with_the_bug, **case):
    proof = world.prove(judge, **case)
    runs = [
        Run(
            step=step,
            commit=sha(setup.commit),
            command="pytest" if setup.whole else "pytest tests/test_a.py::test_a",
            result=outcome.result,
            seconds=0.5,
            varied="with 1 hunk undone" if setup.undone else "",
            whole=setup.whole,
        )
        for (step, setup), outcome in zip(world.made, world.outcomes, strict=True)
    ]
    return proof.model_copy(update={"runs": tuple(runs), "commit": proof.commit and sha(proof.commit)})


def with_a_bug(before=8, after=12):
    world = World()
    world.innocent(before)
    world.commit({BUG: "rest = reversed(rest)"})
    world.innocent(after)
    return world


def commit(**case):
    return proved(with_a_bug(), **case)


def uncommitted():
    return proved(with_a_bug(2, 0), uncommitted=True)


def partly():
    def judge(tree, setup):
        return "failed" if BUG in tree else ("passed", {"others_failed": setup.whole})

    return proved(with_a_bug(), judge)


def merge():
    world = World()
    ours, theirs = world.commit({BUG: "rename()"}), world.commit({OTHER: "old_name()"}, [world.base])
    world.commit({}, [ours, theirs])
    return proved(world, lambda tree, _: "failed" if BUG in tree and OTHER in tree else "passed")


def new_test():
    world = World()
    del world.trees["root"][TEST]
    world.commit({TEST: "assert 1 == 2"})
    return proved(world, lambda *_: "failed")


def base_broken():
    world = with_a_bug(2, 2)
    world.base = world.head
    world.innocent(2)
    return proved(world)


def without_a_base():
    world = with_a_bug(2, 2)
    world.base = world.head
    return proved(world, base=None)


def dependency(chosen=False):
    world = World()
    edit = world.commit({("requirements.txt", 1): "werkzeug==3.0.0"})
    if chosen:
        hunk = Hunk(path="requirements.txt", first=1, last=1, lines=("+werkzeug==3.0.0",))
        world.choosing["werkzeug"] = (edit, [hunk])
    return proved(world, lambda _, setup: "passed" if setup.pins else "failed", packages=(WERKZEUG,))


def order():
    def judge(tree, setup):
        if BUG in tree and (setup.whole or POLLUTER in setup.after):
            return "failed", {"ran_before": ("tests/test_a.py::test_first", POLLUTER)}
        return "passed"

    return proved(with_a_bug(1, 1), judge)


def flaky(at_the_base=True):
    turns = {}

    def judge(tree, setup):
        if at_the_base or BUG in tree:
            return next(turns.setdefault(setup.key, cycle(["failed", "passed"])))
        return "passed"

    return proved(with_a_bug(0, 0), judge)


def clock():
    return proved(with_a_bug(0, 0), lambda _, setup: "passed" if setup.earlier_clock else "failed", can_set_clock=True)


def not_reproduced():
    return proved(with_a_bug(), lambda *_: "passed", unlike_the_log=(WERKZEUG,))


def out_of_budget(runs=10):
    return commit(most_runs=runs).model_copy(update={"obstacle": f"All {runs} runs are used: allow more."})


def first_pass_with(proof, attribution="this-change", summary="KeyError: 'currency'", line=102):
    """A first pass that made a guess, as it stands after the proof."""
    evidence = (Citation(source="log", first=line, last=line, quote=f"E       {summary}"),)
    failure = Failure(
        category="test",
        summary=summary,
        fingerprint="f",
        evidence=evidence,
        attribution=attribution,
        because=(GUESS,),
        reproduce="pytest -k guest",
    )
    diagnosis = Diagnosis(category="test", root_cause=summary, fix="", confidence=0.9, evidence=evidence)
    return with_proofs(FirstPass(diagnosis=diagnosis, failures=(failure,)), {"f": proof} if proof else {}, None)
