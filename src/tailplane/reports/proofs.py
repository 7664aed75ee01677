"""A proof in words: its verdict, what the experiments showed, and their runs. Only a confirmed one says "proved"."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tailplane.facts.diagnosis import Failure
from tailplane.facts.proof import FileEdit, Hunk, Package, Proof, Run, RunResult, Step, Tally
from tailplane.facts.text import some_of
from tailplane.reports.escaping import one_line
from tailplane.reports.wording import NOT_KNOWN, PROVED_VERDICTS, VERDICTS, Row, Tone, counted, duration, shortened

STEPS: dict[Step, str] = {
    "reproduce": "reproduce",
    "repeat": "repeat",
    "order": "test order",
    "control": "at the base",
    "commits": "commits",
    "hunks": "hunks",
    "packages": "packages",
    "clock": "clock",
    "confirm": "confirm",
    "whole-step": "whole step",
}
_FILE_EDITS: dict[FileEdit, str] = {
    "deleted": "deleted",
    "renamed": "renamed",
    "made-executable": "now executable",
    "made-not-executable": "no longer executable",
    "made-link": "now a symbolic link",
    "made-file": "no longer a symbolic link",
}
_SUBJECT_CHARS = 100


class Look(NamedTuple):
    """How a run's result is shown. The mark and the words each say it without the colour."""

    mark: str
    words: str
    tone: Tone


RESULTS: dict[RunResult, Look] = {
    "failed": Look("✗", "failed", "bad"),
    "passed": Look("✓", "passed", "good"),
    "other": Look("?", "neither", "warn"),
}


def is_proved(failure: Failure | None) -> bool:
    return bool(failure and failure.proof and failure.proof.confirmed)


def is_sure_or_proved(failure: Failure) -> bool:
    return is_proved(failure) or failure.is_sure


def could_be_proved(failure: Failure) -> bool:
    """Whether experiments are worth offering: nothing says whose it is, and the log says how to run it."""
    is_in_the_code = failure.category in ("test", "compile", "typecheck", "lint")
    return failure.attribution == "unknown" and not failure.proof and is_in_the_code and bool(failure.reproduce)


def verdict_of(failure: Failure) -> str:
    """Whose failure it is, in a few words. Empty if nothing says."""
    guess, proof = VERDICTS.get(failure.attribution, ""), failure.proof
    if proof is None:
        return guess
    if proof.confirmed:
        # These causes sound like an acquittal.
        is_open = proof.attribution == "unknown" and proof.verdict in ("flaky", "dependency", "clock")
        return f"{_proved_cause(proof)}, {proof.proved}{', but your change is not cleared' * is_open}"
    status = "not reproduced" if proof.verdict == "not-reproduced" else "not proved"
    return f"{guess}, {status}" if guess and not outdates_the_guess(failure) else status


def outdates_the_guess(failure: Failure) -> bool:
    """Whether the runs take the place of the first pass's reasons. They do, unconfirmed, if those clear a suspect."""
    if (proof := failure.proof) is None:
        return False
    suspects_the_change = proof.place is not None or proof.uncommitted
    return proof.confirmed or (suspects_the_change and failure.attribution != "this-change")


def _proved_cause(proof: Proof) -> str:
    match proof.verdict, proof.attribution:
        case "flaky", "this-change":
            return "your new test is flaky" if proof.new_test else "your change made it flaky"
        case "flaky", _:
            return "flaky"
        case "commit", "this-change" if proof.other_hunks:
            return "your change, once merged"
        case "dependency", "environment" | "unknown":
            return "a changed dependency"
        case "clock", _:
            return "the date"
        case "order", "unknown":
            return "test order"
    return PROVED_VERDICTS.get(proof.attribution, "a commit" if proof.commit else "an edit")


def proof_rows(proof: Proof, most: int | None = None, earlier: Sequence[Failure] = ()) -> list[Row]:
    """What was found, then the counts behind it. `most` limits each list, and twice as many changed lines are shown.

    `earlier` are the causes above this one, from the first. An edit that one of them shows is not shown again.
    """
    if proof.confirmed:
        rows = [*_cause_rows(proof, most, earlier), Row(text=" ".join(_counts(proof)))]
        rows += [Row(NOT_KNOWN)] if proof.attribution == "unknown" else []
    elif proof.verdict == "not-reproduced":
        rows = list(_not_reproduced(proof, most))
    else:
        rows = [Row("So far:", " ".join(proof.established))] if proof.established else []
    if proof.obstacle:
        rows.append(Row(text=proof.obstacle, tone="warn"))
    return [*rows, Row(text=runs_in_all(proof.runs), tone="muted")] if proof.runs else rows


def proof_text(proof: Proof, most: int) -> list[str]:
    """The rows as plain lines, for an agent."""
    lines: list[str] = []
    for row in proof_rows(proof, most):
        words = [row.label, row.text, ", ".join(row.names), row.more, row.note and f"({row.note})"]
        lines += filter(None, [*row.diff, " ".join(filter(None, words))])
    return lines


def proved_claim(proof: Proof) -> str:
    """The cause that a confirmed proof names, as one sentence."""
    match proof.verdict:
        case "flaky":
            return "The failure comes and goes on the same tree."
        case "dependency":
            return f"The failure is caused by {some_of([_at_bad(each) for each in proof.packages])}."
        case "clock":
            return "The failure is caused by the date."
        case "order":
            return f"The test fails when it runs after {proof.polluter}."
    source = "uncommitted work" if proof.uncommitted else f"commit {proof.commit[:7]}" if proof.commit else "the edits"
    if proof.new_test:
        return f"The failure is in a test that {source} added, and that has never passed."
    source += " and other edits" if proof.by_other_commits else ""
    return f"The failure is caused by {source}, at {some_of([_place_and_edit(hunk) for hunk in proof.hunks])}."


def proof_in_brief(proof: Proof) -> str:
    """A confirmed proof's claim, and the counts behind it."""
    return " ".join([proved_claim(proof), *_counts(proof)])


def _cause_rows(proof: Proof, most: int | None, earlier: Sequence[Failure]) -> Iterator[Row]:
    match proof.verdict:
        case "commit":
            yield from _commit(proof) or [Row(text="No single commit was found to have made these edits.")]
        case "dependency":
            yield Row(names=[_moved(each) for each in proof.packages])
            if proof.attribution == "environment":
                yield Row(text="Your change did not choose that, and the base fails with it too.")
            yield from _commit(proof, "chosen by ")
        case "order":
            yield Row(text="It fails after", names=[proof.polluter or ""])
            yield from _commit(proof, "first seen with ")
        case "flaky":
            yield from _commit(proof)
    if same := next((n for n, each in enumerate(earlier, 1) if _show_the_same_edit(proof, each.proof)), None):
        yield _only_places(proof.hunks, most, f"The same edit as in cause {same}:")
        return
    if not proof.new_test:
        yield from _hunks(proof.hunks, most, proof.by_other_commits)
    elif proof.hunks[:most]:
        yield _only_places(proof.hunks, most)
    if proof.other_hunks:
        yield Row(text="Neither branch has the failure until they are merged. Those lines were merged in, and met:")
        yield from _hunks(proof.other_hunks, most)


def _only_places(hunks: Sequence[Hunk], most: int | None, label: str = "") -> Row:
    places = [hunk_place(hunk) for hunk in hunks[:most]]
    return Row(label, names=places, more=_more(len(hunks) - len(places), "hunk"))


def _show_the_same_edit(proof: Proof, other: Proof | None) -> bool:
    if not (other and other.confirmed and proof.hunks) or proof.new_test or other.new_test:
        return False
    ours, theirs = ((each.commit, each.uncommitted, {*each.hunks}, {*each.other_hunks}) for each in (proof, other))
    return ours == theirs


def _commit(proof: Proof, lead: str = "") -> list[Row]:
    if not (proof.uncommitted or proof.commit):
        return []
    subject = f' "{shortened(one_line(proof.subject), _SUBJECT_CHARS)}"' if proof.subject else ""
    text = lead + (f"commit {proof.commit[:7]}{subject}" if proof.commit else "your uncommitted work")
    place = "{} of {}".format(*proof.place) if proof.place and proof.place[1] > 1 else ""
    return [Row(text=text[0].upper() + text[1:], note=place)]


def _hunks(hunks: Sequence[Hunk], most: int | None, by_other_commits: Sequence[int] = ()) -> Iterator[Row]:
    for at, hunk in enumerate(hunks[:most]):
        notes = [_file_edit(hunk), "a hidden or secret file, so not shown" if hunk.withheld else ""]
        notes.append("from another commit" if at in by_other_commits else "")
        yield Row(names=[hunk_place(hunk)], note="; ".join(filter(None, notes)))
        # A renamed file's lines are not gone.
        if not hunk.renamed_to and (lines := hunk.lines[: most and 2 * most]):
            yield Row(diff=lines, more=_more(len(hunk.lines) - len(lines) + hunk.more_lines, "line"), tone="muted")
    if more := _more(len(hunks) - len(hunks[:most]), "hunk"):
        yield Row(more=more, tone="muted")


def _more(count: int, noun: str) -> str:
    return f"… and {counted(count, f'more {noun}')}" if count > 0 else ""


def hunk_place(hunk: Hunk) -> str:
    return hunk.start + (f"-{hunk.last}" if hunk.last > hunk.first and not hunk.file_edit else "")


def _file_edit(hunk: Hunk) -> str:
    successor = f" to {one_line(hunk.renamed_to)}" if hunk.renamed_to else ""
    return _FILE_EDITS[hunk.file_edit] + successor if hunk.file_edit else ""


def _place_and_edit(hunk: Hunk) -> str:
    return hunk_place(hunk) + (f" ({_file_edit(hunk)})" if hunk.file_edit else "")


def _undo(proof: Proof) -> str:
    if proof.other_hunks:
        return f"{some_of([hunk_place(hunk) for hunk in proof.hunks])} undone"
    if len(proof.hunks) != 1:
        return f"those {len(proof.hunks)} {'edits' if any(hunk.file_edit for hunk in proof.hunks) else 'hunks'} undone"
    # Under a rename the new file stayed, so the rename itself was not undone.
    if (hunk := proof.hunks[0]).renamed_to:
        return "the old file restored"
    return "that edit undone" if hunk.file_edit else "that hunk undone"


def _counts(proof: Proof) -> Iterator[str]:
    red = f"failed {_of(proof.with_cause.failed, proof.with_cause)}"
    green = f"passed {_of(proof.without_cause.passed, proof.without_cause)}"
    match proof.verdict:
        case "flaky":
            yield f"On the same tree: {red}."
            if proof.new_test:
                yield "The base has no such test."
            elif (base := proof.without_cause).total:
                yield f"At the base: {f'failed {_of(base.failed, base)}' if base.failed else green}."
        case "order":
            yield f"After it: {red}. Alone: {green}."
            if undone := proof.with_undo:
                yield f"After it, with only {_undo(proof)}: passed {_of(undone.passed, undone)}{_whole_step(proof)}"
        case "clock":
            yield f"Today: {red}. With the clock set back: {green}{_whole_step(proof)}"
        case "dependency":
            good = some_of([f"{each.name} {each.good}" for each in proof.packages])
            yield f"As it is: {red}. With {good}: {green}{_whole_step(proof)}"
        case _ if proof.new_test:
            yield f"The test is new, and has never passed: {red}."
            yield f"Without it {_step(proof)} " + ("passed." if proof.whole_step_passed else "still fails.")
            yield "The runs cannot say whether the test or the code is wrong."
        case _:
            yield f"With it: {red}. With only {_undo(proof)}: {green}{_whole_step(proof)}"
    if proof.attribution == "base-broken":
        which = next((f", {run.commit[:7]}," for run in proof.runs if run.step == "control"), "")
        yield f"The base{which} fails in the same way."


def _whole_step(proof: Proof) -> str:
    if proof.partly:
        return f", but {_step(proof)} did not pass: this is only part of the cause."
    return f", and so did {_step(proof)}." if proof.whole_step_passed else "."


def _step(proof: Proof) -> str:
    return f"`{one_line(proof.stand_in)}` (run in place of the log's step)" if proof.stand_in else "the whole step"


def _of(count: int, tally: Tally) -> str:
    return f"{count} of {tally.total}"


def _not_reproduced(proof: Proof, most: int | None) -> Iterator[Row]:
    passes = f" {counted(proof.with_cause.passed, 'time')}" if proof.with_cause.passed else ""
    yield Row(text=f"Here it passed{passes}, and never failed as it did in the log. That does not clear your change.")
    if unlike := proof.unlike_the_log:
        names = [f"{each.name} {each.good} (log: {each.bad or 'not installed'})" for each in unlike[:most]]
        yield Row("This machine differs:", names=names, more=_more(len(unlike) - len(names), "package"))


def _moved(package: Package) -> str:
    return f"{package.name} {package.good} → {package.bad or 'not installed'}"


def _at_bad(package: Package) -> str:
    return f"{package.name} {package.bad}" if package.bad else f"the lack of {package.name}"


def runs_in_all(runs: Sequence[Run]) -> str:
    """The time is their sum, since two may run at once."""
    made = sum(bool(run.command) for run in runs)
    unmade = f" · {len(runs) - made} more could not be started" if made < len(runs) else ""
    return f"{counted(made, 'run')}, {duration(sum(run.seconds for run in runs))} in all{unmade}"


def run_text(run: Run) -> str:
    """What was run, without its result."""
    varied = run.varied if run.step == "whole-step" else _varied(run)
    parts = [STEPS[run.step], run.commit[:7], varied, duration(run.seconds)]
    return one_line(" · ".join(filter(None, [*parts, "the step still fails, on something else" * run.is_still_red])))


def _varied(run: Run) -> str:
    return f"the whole step {run.varied}".strip() if run.whole else run.varied


def run_lines(runs: Sequence[Run]) -> Iterator[tuple[str, Tone]]:
    """A line for each run, under its command where that is not the one before's."""
    for number, run in enumerate(runs, 1):
        if run.command and (number == 1 or run.command != runs[number - 2].command):
            yield f"$ {one_line(run.command)}", "muted"
        mark, words, tone = RESULTS[run.result]
        yield f"{number:>4} {mark} {words:<7} {run_text(run)}", tone


class Column(NamedTuple):
    """The runs on one commit with one thing varied."""

    commit: str
    varied: str
    roles: str
    is_the_cause: bool
    results: Sequence[RunResult]

    @property
    def summary(self) -> str:
        return ", ".join(f"{count} {RESULTS[result].words}" for result, count in Counter(self.results).items())


def strip_of(proof: Proof) -> list[Column]:
    """Commits that never failed, then those that did, up to the head and its variations.

    A search closes in from both sides, so on a straight history this puts older commits first.
    """
    groups: dict[tuple[str, str], list[RunResult]] = {}
    for run in proof.runs:
        groups.setdefault((run.commit, _varied(run)), []).append(run.result)
    head = proof.runs[0].commit if proof.runs else None
    base = next((run.commit for run in proof.runs if run.step == "control"), None)
    guilty = (head if proof.uncommitted else proof.commit) if proof.confirmed and proof.verdict == "commit" else None
    columns = []
    for (commit, varied), results in groups.items():
        is_the_cause = commit == guilty and "failed" in results
        roles = {"base": commit == base, "head": commit == head, "the cause": is_the_cause}
        named = ", ".join(role for role, has_it in roles.items() if has_it)
        columns.append(Column(commit, varied, named, is_the_cause, results))
    others = [column for column in columns if column.commit != head]
    return [
        *(column for column in others if "failed" not in column.results),
        *(column for column in reversed(others) if "failed" in column.results),
        *(column for column in columns if column.commit == head),
    ]
