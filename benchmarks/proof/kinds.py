"""One maker for each kind of red build. Each checks, by running the project's step, that its truth holds."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from random import Random

from benchmarks.proof.edits import NOTES, Edit, Files, code_lines, coin_toss, mutations, renamed
from benchmarks.proof.history import Checkout, Commit, History, State
from benchmarks.proof.projects import Project, install, manifest, node_folder
from benchmarks.proof.shell import Run, Unmade

TRIES, EARLIER_COMMITS, HANG_SECONDS = 40, 6, 15
FAILED_TEST = re.compile(
    r"^FAILED \S+::|^(FAIL|ERROR): test|^\s*--- FAIL|\.\.\. FAILED|\d+ failing|^not ok|Tests:? +\d+ f", re.M
)
NOT_LOADED = re.compile(r"_FailedTest|ERROR collecting|Test suite failed to run|Failed Suites")


@dataclass(frozen=True)
class Row:
    """One case. The fields after `held_out` belong to one kind each."""

    kind: str
    project: Project
    seed: int
    commits: int = 12  # After the base.
    held_out: bool = False  # Added after the code was finished, and reported apart.
    rate: float = 0  # The flakes: the share of runs that fail.
    upgrades: dict[str, str] = field(default_factory=dict)  # The dependency kinds: new versions, the guilty one first.
    test: tuple[str, str] = ("", "")  # wrong-test: a file's path, and the text added to it.
    variables: dict[str, str] = field(default_factory=dict)  # not-reproduced: what only the runner had set.

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.project.name}-{self.seed}"


@dataclass
class Story:
    """What happened, and the answers that are true of it."""

    base: Commit
    passed_at: Commit
    red: Run
    green: Run
    verdicts: list[str]
    attributions: list[str]
    guilty: Commit | None = None
    fault: State = frozenset()
    polluter: str | None = None
    package: dict[str, str] | None = None
    new_install: Run | None = None
    mend: State = frozenset()  # What takes the fault's place, where it replaces a whole file.


@dataclass
class Bench:
    """A checkout with its dependencies installed, and no commits yet."""

    row: Row
    checkout: Checkout
    sources: Files
    history: History
    random: Random
    seconds: float  # How long the step takes when it passes.
    cache: Path

    def first_caught(self, candidates: Iterable[Edit], caught: Callable[[Run], bool]) -> Edit:
        limit = HANG_SECONDS if self.row.kind == "hang" else 10 + 4 * self.seconds
        for edit in islice(candidates, TRIES):
            if caught(self.checkout.step(frozenset([edit]), limit)):
                return edit
        raise Unmade("No candidate fault was caught: choose another seed or project.")

    def start(self, fault: State = frozenset(), root: State = frozenset()) -> Commit:
        """The commits up to the base. No innocent edit rewrites a line of the fault."""
        taken = {place for edit in fault for place in edit.places}
        self.history.code = [edit for edit in self.history.code if not edit.places & taken]
        return self.history.extend(self.history.add(root), EARLIER_COMMITS)

    def blame(self, guilty: Commit, head: Commit, fault: State, limit: float = 120) -> Run:
        """Check that the fault turned the step red, and that undoing it alone mends the head."""
        for parent in guilty.parents:
            self.checkout.expect(True, parent.state, "The guilty commit's parent")
        self.checkout.expect(False, guilty.state, "The guilty commit", limit)
        self.checkout.expect(True, head.state - fault, "The head without the fault")
        return self.checkout.expect(False, head.state, "The head", limit)

    def plant(self, edit: Edit, limit: float = 120) -> Story:
        fault = frozenset([edit])
        base = self.start(fault)
        guilty, head = self.history.around(base, self.row.commits, fault)
        green = self.checkout.expect(True, base.state, "The base")
        red = self.blame(guilty, head, fault, limit)
        return Story(base, base, red, green, ["commit"], ["this-change"], guilty, fault)

    def caught_mutation(self) -> Edit:
        return self.first_caught(mutations("regression", self.sources, self.random), fails_a_test)

    def until(self, green: bool, state: State) -> Run:
        for _ in range(150):
            if (done := self.checkout.step(state)).green == green:
                return done
        raise Unmade("The flake gave the same result 150 times.")


def fails_a_test(done: Run) -> bool:
    return is_red(done) and bool(FAILED_TEST.search(done.output)) and not NOT_LOADED.search(done.output)


def is_red(done: Run) -> bool:
    return not done.green and not done.timed_out


def regression(bench: Bench) -> Story:
    return bench.plant(bench.caught_mutation())


def rejected(bench: Bench) -> Story:
    """A compiler, formatter or linter rejects a line."""
    candidates = mutations(bench.row.kind, bench.sources, bench.random)
    return bench.plant(bench.first_caught(candidates, lambda done: is_red(done) and "panic" not in done.output))


def hang(bench: Bench) -> Story:
    def is_stuck(done: Run) -> bool:
        """A run that is merely slow gets further with more time."""
        if not done.timed_out or "FAILED" in done.output:
            return False
        return bench.checkout.step(bench.checkout.state, 2 * HANG_SECONDS).output == done.output

    story = bench.plant(bench.first_caught(mutations("hang", bench.sources, bench.random), is_stuck), HANG_SECONDS)
    if not is_stuck(story.red):
        raise Unmade("The head does not hang.")
    return story


def wrong_test(bench: Bench) -> Story:
    path, text = bench.row.test
    story = bench.plant(Edit(path, appended=text))
    if not fails_a_test(story.red):
        raise Unmade(f"The new test did not run:\n{story.red.output[-1500:]}")
    return story


def base_broken(bench: Bench) -> Story:
    fault = frozenset([bench.caught_mutation()])
    passed_at = bench.start(fault)
    guilty, base = bench.history.around(passed_at, EARLIER_COMMITS, fault)
    head = bench.history.extend(base, bench.row.commits)
    green = bench.checkout.expect(True, passed_at.state, "The last passing commit")
    bench.checkout.expect(False, base.state, "The base")
    return Story(base, passed_at, bench.blame(guilty, head, fault), green, ["commit"], ["base-broken"], guilty, fault)


def flake(bench: Bench) -> Story:
    """Python and JavaScript only, with a runner that loads the source once."""
    language, checkout = bench.row.project.language, bench.checkout
    returns = [place for place in code_lines(bench.sources) if re.match(r"\s+return \w", place[2])]
    bench.random.shuffle(returns)
    certain = {coin_toss(language, *place, rate=1): place for place in returns}
    always = bench.first_caught(certain, fails_a_test)
    fault = frozenset([coin_toss(language, *certain[always], rate=bench.row.rate)])
    if old := bench.row.kind == "old-flake":
        base, guilty = bench.start(root=fault), bench.history.commits[0]
        head = bench.history.extend(base, bench.row.commits)
    else:
        base = bench.start()
        guilty, head = bench.history.around(base, bench.row.commits, fault)
    checkout.expect(True, head.state - fault, "The head without the flake")
    green, red = bench.until(True, base.state), bench.until(False, head.state)
    bench.until(True, head.state)
    verdicts, attribution = (["flaky"], "flaky") if old else (["flaky", "commit"], "this-change")
    return Story(base, base, red, green, verdicts, [attribution], guilty, fault)


PYTHON_STUB = """import importlib
import unittest
from unittest import mock

module = importlib.import_module("{module}")


class ApiTest(unittest.TestCase):
    def test_has_a_name(self):
        self.assertTrue(module.__name__)

    def test_records_calls(self):
        module.{name} = mock.Mock(return_value=None)
        module.{name}()
        module.{name}.assert_called_once_with()

    def test_was_loaded_from_a_file(self):
        self.assertTrue(module.__file__)
"""
JAVASCRIPT_STUB = """const assert = require('assert');
const api = require('../{module}');

describe('api', function () {{
  it('loads', function () {{
    assert.ok(api);
  }});

  it('records calls', function () {{
    let calls = 0;
    api.{name} = function () {{ calls += 1; }};
    api.{name}();
    assert.strictEqual(calls, 1);
  }});
}});
"""
PYTHON_USE = """import importlib
import unittest


class InternalsTest(unittest.TestCase):
    def test_is_callable(self):
        self.assertTrue(callable(importlib.import_module("{module}").{name}))
"""


def module_of(path: str) -> str:
    return path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def reused_functions(bench: Bench, pattern: str) -> list[tuple[str, str]]:
    """The functions that a pattern finds and their own file calls, shuffled."""
    found = [
        (path, name)
        for path, text in bench.sources.items()
        for name in re.findall(pattern, text, re.M)
        if len(re.findall(rf"\b{name} ?\(", text)) > 1
    ]
    bench.random.shuffle(found)
    return found


def polluter(bench: Bench) -> Story:
    """A new test, which runs early, leaves a stub in place. Python, and Mocha."""
    project = bench.row.project
    if project.language == "python":
        test, file = "test_records_calls", f"{project.tests}/test_api.py"
        functions = reused_functions(bench, r"^def (\w+)")
        stubs = [PYTHON_STUB.format(module=module_of(path), name=name) for path, name in functions]
    else:
        test, file = "records calls", f"{project.tests}/api.js"
        functions = reused_functions(bench, r"^\w+\.(\w+) = function")
        stubs = [JAVASCRIPT_STUB.format(module=path, name=name) for path, name in functions]
    story = bench.plant(bench.first_caught((Edit(file, appended=stub) for stub in stubs), fails_a_test))
    if re.search(rf"(FAILED|FAIL:|ERROR:|\d\)) .*{test}", story.red.output):
        raise Unmade("The polluter itself fails.")
    story.verdicts, story.polluter = ["order"], test
    return story


def merge(bench: Bench) -> Story:
    """One branch renames a private function, and the other starts to use it. Python and Go."""
    project, history = bench.row.project, bench.history
    python = project.language == "python"
    functions = reused_functions(bench, r"^def (_\w+)" if python else r"^func ([a-z]\w+)")
    renames = {renamed(path, bench.sources[path], name, f"{name}2"): name for path, name in functions}
    rename = bench.first_caught(renames, lambda done: done.green)
    name = renames[rename]
    if python:
        text = PYTHON_USE.format(module=module_of(rename.path), name=name)
        use = Edit(f"{project.tests}/test_internals.py", appended=text)
    else:
        package = re.findall(r"^package \w+", bench.sources[rename.path], re.M)[0]
        text = (
            f"{package}\n\n// Default{name.title()} is for callers that wrap it.\nvar Default{name.title()} = {name}\n"
        )
        use = Edit(str(Path(rename.path).with_name("defaults.go")), appended=text)
    fault, third = frozenset([rename, use]), bench.row.commits // 3
    base = bench.start(fault)
    # The branches edit different files, so that git would merge them cleanly.
    theirs = {NOTES, *[path for path in bench.sources if path != rename.path][::2]}
    _, main = history.around(base, third, frozenset([rename]), set(bench.sources) - theirs)
    _, topic = history.around(base, third, frozenset([use]), theirs)
    merged = history.add(main.state ^ topic.state ^ base.state, main, topic)
    head = history.extend(merged, bench.row.commits - 2 * third - 1)
    green = bench.checkout.expect(True, base.state, "The base")
    return Story(base, base, bench.blame(merged, head, fault), green, ["commit"], ["this-change"], merged, fault)


def not_reproduced(bench: Bench) -> Story:
    """The runner had a variable set, or else a stale file in its workspace. Neither is in the log or the repository."""
    stale = frozenset() if bench.row.variables else frozenset([bench.caught_mutation()])
    base = bench.start(stale)
    head = bench.history.extend(base, bench.row.commits)
    green = bench.checkout.expect(True, base.state, "The base")
    red = bench.checkout.step(head.state | stale, variables=bench.row.variables)
    if not fails_a_test(red):
        raise Unmade(f"No test fails on the runner:\n{red.output[-1500:]}")
    bench.checkout.expect(True, head.state, "The head")
    return Story(base, base, red, green, ["not-reproduced"], ["environment", "flaky"])


def dependency(bench: Bench) -> Story:
    """Packages move on. The change leaves the manifest alone, edits it innocently, or pins the guilty version."""
    row, project, checkout = bench.row, bench.row.project, bench.checkout
    name, bad = next(iter(row.upgrades.items()))
    old, new = project.packages, project.packages | row.upgrades
    chosen = row.kind == "dependency-chosen"

    def declared(exact: dict[str, str], floors: dict[str, str]) -> State:
        files = manifest(project, checkout.release, exact, floors)
        if chosen and project.language == "javascript":
            lock = node_folder(project, checkout.release, exact, bench.cache) / "package-lock.json"
            files[lock.name] = lock.read_text()
        return frozenset(Edit(path, whole=text) for path, text in files.items())

    floors = {} if chosen else {one: old[one] for one in row.upgrades if one in old}
    before = declared(old, floors)
    after = declared(new if chosen else new | old, floors)
    if (before != after) != (row.kind != "dependency"):
        raise Unmade("Only dependency-edited and dependency-chosen rows may add a package, and the first must.")
    base = bench.start(root=before)
    earlier = bench.history.extend(base, bench.random.randrange(row.commits))
    edited = bench.history.commit(earlier, before ^ after)
    head = bench.history.extend(edited, EARLIER_COMMITS + row.commits + 1 - len(bench.history.commits))
    green = checkout.expect(True, base.state, "The base")
    # With every other package new, the guilty one alone decides.
    mend = declared(new | {name: old[name]}, floors)
    checkout.switch(head.state - after | mend)
    install(project, checkout.folder, new | {name: old[name]}, bench.cache)
    checkout.expect(True, checkout.state, f"The head with the old {name}")
    checkout.switch(head.state)
    installed = install(project, checkout.folder, new, bench.cache)
    red = checkout.expect(False, head.state, "The head")
    package = {"name": name, "good": old[name], "bad": bad}
    story = Story(base, base, red, green, ["dependency"], ["environment"], package=package, new_install=installed)
    if chosen:
        story.verdicts, story.attributions = ["dependency", "commit"], ["this-change"]
        story.guilty, story.fault, story.mend = edited, after, mend
    return story


MAKERS: dict[str, Callable[[Bench], Story]] = {
    "regression": regression,
    "compile": rejected,
    "format": rejected,
    "lint": rejected,
    "dependency": dependency,
    "dependency-edited": dependency,
    "dependency-chosen": dependency,
    "old-flake": flake,
    "new-flake": flake,
    "polluter": polluter,
    "merge": merge,
    "base-broken": base_broken,
    "wrong-test": wrong_test,
    "hang": hang,
    "not-reproduced": not_reproduced,
}
