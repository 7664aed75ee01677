"""From a failure to the commands of its experiments, and from a run's output to its result."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tailplane.facts.diagnosis import Failure
from tailplane.facts.errors import BadInput
from tailplane.logs.commands.checked import assignments, checked_script, checked_variables, is_inside
from tailplane.logs.commands.judging import HANG, Ended, Judged, Sought, judge, stopped_test
from tailplane.logs.commands.reproduce import COMPOUND, end_of_runner, is_whole, kept_options
from tailplane.logs.commands.scripts import (
    DEEPEST_CALL,
    Read,
    body_of,
    leaves,
    manifest,
    script_name,
    side_effect,
    text_of,
)
from tailplane.logs.commands.shell import Command, commands_in
from tailplane.logs.commands.statements import logged_statements
from tailplane.logs.commands.tools import SCRIPT_FILE, TOOLS, Choice, Selecting, Tool, is_steady, tool_of
from tailplane.logs.outcomes import NAMING_VARIABLES, RUNNERS, naming_tests, read_results
from tailplane.logs.sightings.page import compiled
from tailplane.logs.sightings.sighting import RerunRecipe

__all__ = ["Ended", "Judged", "NoCommand", "Target", "target_for"]

_GIVE_ONE = "give the test command with --tests"
# These start the runner that is named among their arguments.
_WRAPPERS = r"nyc|c8|node|yarn|pnpm|dotenv"
_NODE_PATH = 'export PATH="$PWD/node_modules/.bin:$PATH"'
# Go would answer a repeat from its cache, pytest before version 8 would not list its tests in order, and a test that
# hangs would keep its name in a buffer.
_VARIABLES = {
    **NAMING_VARIABLES,
    "GOFLAGS": f"{NAMING_VARIABLES['GOFLAGS']} -count=1",
    "PYTEST_ADDOPTS": f"{NAMING_VARIABLES['PYTEST_ADDOPTS']} -v",
}


class NoCommand(BadInput):
    """No command can be built for a failure."""


class _Call(NamedTuple):
    """Where a script starts a test runner."""

    tool: Tool
    selecting: Selecting
    before: str
    """The shell text that leads up to it: folders, variables and builds."""
    command: Command


@dataclass(frozen=True)
class Target:
    """What the experiments on one failure run, and how each run is read."""

    failure: Failure
    may_flake: bool
    """False only if all that runs is known compilers and linters, since the category alone may be a guess."""
    is_hang: bool
    is_incremental: bool
    """Whether it is a compiled build, which gains from a build folder that is kept between runs."""
    variables: Mapping[str, str]
    """Those named in `outcomes.NAMING_VARIABLES` are options, to be added to any that the environment has."""
    stand_in: str | None
    """What is run as the whole step, where the log's step is unknown or has commands that are not repeated."""
    _whole: str
    _call: _Call | None
    _place: str | None
    _sought: Sought

    @property
    def test(self) -> str | None:
        """The one test that stands for all those that the cause fails."""
        return self._sought.test

    @property
    def can_select(self) -> bool:
        return self._call is not None

    def script(self, whole: bool, after: Sequence[str] = ()) -> str:
        """Shell text for the whole step, or for the failing test after these others."""
        if whole or self._call is None or self.test is None:
            return self._whole
        return _narrowed(self._call, [*filter(_is_a_name, after), self.test], self._place)

    def judge(self, ended: Ended, whole: bool) -> Judged:
        return judge(self._sought, ended, whole=whole or not self.can_select)


def target_for(failure: Failure, given: str | None, read: Read, environment: Iterable[tuple[str, str]] = ()) -> Target:
    """`given` is the user's or the rules' command. `environment` is the step's variables, as the log lists them."""
    reported, failure = failure, _as_a_test(failure)
    offered = commands_in(failure.reproduce or "")
    logged = [*environment, *(each for command in offered for each in assignments(command))]
    inline = {name for command in commands_in(failure.command or "") for name, _ in assignments(command)}
    variables = checked_variables((name, value) for name, value in logged if name not in inline)
    test = failure.tests[0] if failure.tests else stopped_test(failure.summary)
    is_hang = not failure.tests and compiled(HANG).match(failure.summary) is not None
    if is_hang and not test:
        raise NoCommand("The log does not name the test that hung: make the runner print each test as it starts.")
    if given and (effect := side_effect(given, read)):
        raise NoCommand(f"The command {effect}, so it is not repeated: give one that only builds or tests.")
    hinted = next((known[0] for each in offered if (known := tool_of(each)) and known[0].tests), None)
    script = _with_build(given or _from_the_log(failure, test, hinted, variables, read), read)
    commands = list(leaves(script, read))
    tools = [known[0] for each in commands if (known := tool_of(each))]
    if not given and any(known and known[0].is_node for known in map(tool_of, commands_in(script))):
        # The sandbox has the top folder's programs on its path, so npx is not needed to find them.
        script = compiled(r"(?:^|(?<=&& ))cd \S+ && ").sub(rf"\g<0>{_NODE_PATH} && ", script)
    calls = _calls(script, read) if test else []
    if test and not calls and not given:
        # The repository's script starts the runner in a way that cannot be read.
        calls = _calls(checked_script(failure.reproduce or "", variables, read) or "", read)
    call = _call_for(test, calls, hinted, failure) if test else None
    if call and not given:
        call = call._replace(before=call.before.removeprefix(f"{_NODE_PATH} && "))
    runner = call.tool if call else hinted if hinted and hinted.name != "CTest" else None
    can_select = call and test and _is_a_name(test) and compiled(call.selecting.names).fullmatch(test)
    own = {name: value for name, value in _VARIABLES.items() if _is_read(name, [*tools, *filter(None, [runner])])}
    own = own if tools else dict(_VARIABLES)
    variables |= {name: f"{variables.get(name, '')} {value}".strip() for name, value in own.items()}
    last = tool_of(commands[-1]) if commands else None
    scripts = manifest(read, next((each.folder for each in commands_in(script) if script_name(each)), None), "scripts")
    steady = [tool for tool in tools if is_steady(tool, failure.category)]
    statements = logged_statements(failure, read, (each.folder for each in commands))
    return Target(
        reported,
        may_flake=bool(test) or not commands or len(steady) < len(commands),
        is_hang=is_hang,
        is_incremental=any(tool.builds and not tool.is_node for tool in tools),
        variables={**({} if given else {"CI": "true"}), **({"PYTHONUNBUFFERED": "1"} if is_hang else {}), **variables},
        stand_in=None if given or (failure.command and not _left_out(failure, variables, read)) else script,
        _whole=naming_tests(script, scripts),
        _call=call if can_select else None,
        _place=_place_of(call, test, failure, read) if call and test else None,
        _sought=Sought(failure, test, runner, tuple(map(str, commands)), bool(last and last[0].tests), statements),
    )


def _as_a_test(failure: Failure) -> Failure:
    """A headline may be CTest's line for one test, which names the test though no report does."""
    if failure.tests or "***Failed" not in failure.summary:
        return failure
    for test in read_results(failure.summary, only="CTest").tests:
        return failure.model_copy(update={"tests": (test,), "summary": f"{test} failed", "reproduce": None})
    return failure


def _left_out(failure: Failure, variables: Mapping[str, str], read: Read) -> list[Command]:
    return [
        each
        for each in commands_in(failure.command or "")
        if not each.only_shows and not each.installs and not checked_script(str(each), variables, read)
    ]


def _from_the_log(
    failure: Failure, test: str | None, hinted: Tool | None, variables: Mapping[str, str], read: Read
) -> str:
    """The step's known commands, or the failing runner's usual command where the step starts it in an unknown way."""
    script = checked_script(failure.command or "", variables, read)
    left_out = _left_out(failure, variables, read)
    if script and (not left_out or not test or not hinted or _calls(script, read)):
        return script
    if failure.command and side_effect(failure.command, read) == "deploys or publishes" and not test:
        raise NoCommand(f"The step deploys or publishes, so it is not repeated: {_GIVE_ONE}.")
    if test and not hinted and not failure.command and "::" in test and ".py" in test:
        hinted = TOOLS[0]
    if test and hinted and hinted.tests:
        usual = "npm test" if any(call.tool is hinted for call in _calls("npm test", read)) else hinted.tests.default
        script = checked_script(usual, variables, read) or checked_script(hinted.tests.default, variables, read)
    else:
        script = checked_script(failure.reproduce or "", variables, read)
    if script:
        return script
    if not failure.command:
        raise NoCommand(f"No command that failed was recognised in the log: {_GIVE_ONE}.")
    effect = side_effect(failure.command, read) if not left_out or body_of(left_out[0], read) else None
    reason = f"The step {effect}, so it is not repeated" if effect else "The step runs no tool that tailplane knows"
    raise NoCommand(f"{reason}: {_GIVE_ONE}.")


def _with_build(script: str, read: Read) -> str:
    """CI often configures and builds in earlier steps, but each experiment starts from the sources."""
    commands = [each for each in commands_in(script) if each.name in ("cmake", "ctest")]
    if not commands or read("CMakeLists.txt") is None:
        return script
    first = commands[0]
    if first.name == "cmake" and "--build" not in first.arguments:
        return script
    text = " ".join(first.arguments)
    if preset := compiled(r"--preset[ =]([\w.-]+)").search(text):
        steps = [f"cmake --preset {preset[1]}", f"cmake --build --preset {preset[1]}"]
    else:
        named = compiled(r"--(?:test-dir|build)[ =](\S+)").search(text)
        folder = posixpath.normpath(posixpath.join(first.folder or ".", named[1] if named else "."))
        kind = compiled(r"(?:-C|--(?:build-)?config)[ =](\w+)").search(text)
        steps = [f"cmake -S . -B {folder}{f' -DCMAKE_BUILD_TYPE={kind[1]}' if kind else ''}", f"cmake --build {folder}"]
    return " && ".join([*steps[: 1 if first.name == "cmake" else 2], script])


def _is_read(variable: str, tools: Iterable[Tool]) -> bool:
    return any(variable in runner.variables and runner.name == tool.name for tool in tools for runner in RUNNERS)


def _calls(script: str, read: Read, folder: str | None = None, depth: int = 0) -> list[_Call]:
    """Every start of a test runner in a script that is trusted, or in the repository's scripts that it calls."""
    script = compiled(r" *\\\n\s*").sub(" ", script)
    if depth > DEEPEST_CALL or compiled(COMPOUND).search(script):
        return []
    calls, at = [], 0
    for each in commands_in(script):
        found = compiled(r"\s+".join(map(re.escape, each.words))).search(script, at)
        if not found:
            continue
        at = found.end()
        before = _without_checks(script[: found.start()], read, folder)
        if before.count("(") != before.count(")") or compiled(r"\|\s*$").search(before) or each.only_shows:
            continue
        command = each._replace(folder="/".join(filter(None, (folder, each.folder))) or None)
        if body := body_of(command, read):
            if command.name == "make" and compiled(r"\$|\bcd ").search(body):
                continue
            # Variables that were set for the script's caller are set for all of it.
            before = compiled(r"(?:^|(?<=[&;\n]))\s*((?:\w+=(?:'[^']*'|\"[^\"]*\"|\S)* +)+)$").sub(
                r" export \1&& ", before
            )
            before = before.lstrip() + ("" if command.name == "make" else f"{_NODE_PATH} && ")
            inner = _calls(body.replace("\n", " && "), read, command.folder, depth + 1)
            calls += [call._replace(before=before + call.before) for call in inner]
            continue
        known = tool_of(command)
        for tool in [known[0]] if known else TOOLS if compiled(_WRAPPERS).fullmatch(command.name) else ():
            if tool.tests and end_of_runner(tool.start, command.words):
                calls.append(_Call(tool, tool.tests, before, command))
                break
    return calls


def _without_checks(before: str, read: Read, folder: str | None) -> str:
    """The text before a runner, less the linters and other tests, which would only slow the test or hide it."""
    *parts, last = before.split(" && ")

    def only_checks(part: str) -> bool:
        known = [tool_of(each) for each in leaves(part, read, folder)]
        is_simple = not compiled(r"""[;|()'"\n]|\b(?:cd|export) """).search(
            compiled(r"'[^']*'|\"[^\"]*\"").sub("", part)
        )
        return (
            is_simple
            and bool(known)
            and all(each and not each[0].builds and each[0].name != "go build" for each in known)
        )

    return " && ".join([*(part for part in parts if not only_checks(part)), last])


def _call_for(test: str, calls: Sequence[_Call], hinted: Tool | None, failure: Failure) -> _Call | None:
    """The call that ran the test. A step may run two runners, or one runner on two folders."""
    fitting = [each for each in calls if each.tool is hinted] or ([] if hinted else list(calls))
    # CTest may be running another framework, whose tests it does not know by name.
    fitting = [each for each in fitting if each.tool.name != "CTest" or " -R " in (failure.reproduce or " -R ")]

    def covers(call: _Call) -> bool:
        return any(test.startswith(word.strip("'\"").removeprefix("./") or "\0") for word in call.command.arguments)

    return next(filter(covers, fitting), fitting[0] if fitting else None)


def _place_of(call: _Call, test: str, failure: Failure, read: Read) -> str | None:
    """The package, task or file that holds a test whose name does not say."""
    words = [word.strip("'") for each in commands_in(failure.reproduce or "") for word in each.arguments]
    option = {"go test": "-run", "Gradle": "--tests"}.get(call.tool.name)
    if option in words[1:]:
        place = words[words.index(option or "") - 1]
        return place if compiled(r"[\w.:][\w./:~-]*").fullmatch(place) and is_inside(place.lstrip(":")) else None
    if call.tool.name != "node":
        return None
    for place in (test, *words, *failure.locations):
        parts = compiled(r":\d+$").sub("", place).split("/")
        for path in ("/".join(parts[at:]) for at in range(len(parts))):
            if compiled(SCRIPT_FILE).fullmatch(path) and _is_a_name(path) and is_inside(path):
                source = text_of(read, call.command.folder, path)
                if source is not None and (place == test or test in source):
                    return path
    return None


def _is_a_name(test: str) -> bool:
    """Quoting does not keep a name from being read as an option, a file of options, or a path outside the tree."""
    path = compiled(rf"[^\s:]+(?=::)|\S+\.py$|{SCRIPT_FILE}(?= [>\u203a] )").match(test)
    return is_whole(test) and not test.startswith("-") and (not path or is_inside(path[0]))


def _narrowed(call: _Call, tests: Sequence[str], place: str | None) -> str:
    words, selecting = call.command.words, call.selecting
    end = end_of_runner(call.tool.start, words)
    chosen = selecting.select(Choice(tests, place, words[end:]))
    # Node's runner keeps its files when the test's own is not known.
    keep = r"-r \S+|[^-].*" if call.tool.name == "node" and not place else selecting.keep
    if call.tool.name == "pytest" and "::" not in tests[-1]:
        keep = r"-[km] .+"  # A whole file runs without the tests that the step leaves out.
    targets = tuple(word for word in chosen if word not in ("--", "-p", "-k"))
    recipe = RerunRecipe(selecting.default, call.tool.start, (*targets, tests[-1].partition(" ")[0]), keep)
    rest = compiled(rf"(?<!\S)(?:{selecting.drop})(?!\S)").sub("", " ".join(words[end:]))
    options = list(kept_options(recipe, call.command.name, commands_in(f"x {rest}")[0].arguments))
    (own, passed), (added, added_passed) = _halves(options), _halves(list(map(shlex.quote, chosen)))
    if call.tool.name == "node":
        own, added = added[:1] + own, added[1:]
    tail = ["--", *passed, *added_passed] if passed or added_passed else []
    return call.before + " ".join([*words[:end], *own, *added, *tail])


def _halves(words: list[str]) -> tuple[list[str], list[str]]:
    """The words before and after `--`."""
    at = words.index("--") if "--" in words else len(words)
    return words[:at], words[at + 1 :]
