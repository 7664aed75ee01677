"""The table of test runners: how each is made to name its tests, and how its results are read."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from tailplane.logs.outcomes import readers
from tailplane.logs.outcomes.results import Results

# No runner's own line is longer, and the patterns' time grows with a line's length.
_LONGEST_LINE = 1000
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
# Where a command starts, with the variables and launchers that may come before its program.
_START = r"(?:^|[;&|(\n])\s*(?:\w+=\S* +)*(?:(?:npx|bunx|yarn|pnpm|npm|exec|uv|poetry|pipenv|run|env) +)*(?:[\w./-]*/)?"
_END = r"(?![^\s;&|)])"
_ARGUMENTS = r"[^;&|\n]*"
_PYTHON = r"(?:python[\d.]*|coverage run)(?: +-[A-Za-ln-z]\w*| +--\S+)*"
_PACKAGE_SCRIPT = re.compile(rf"{_START}(npm|yarn|pnpm) +(?:run +)?([\w:-]+)( +--{_END})?")


class Runner(NamedTuple):
    name: str
    read: Callable[[readers.Lines], Results]
    variables: Mapping[str, str] = {}
    """These make it name every test, however it is started."""
    command: str | None = None
    """A pattern for its command, up to where `option` goes."""
    option: str = ""
    """This makes it name every test."""
    quiet: str | None = None
    """A pattern for its command and then an option that hides the names. Only the first group is kept."""
    reports: str | None = None
    """A pattern for the paths of the JUnit reports that it writes unasked."""


RUNNERS = (
    # `-v` would only cancel a `-q`. Before version 8 it ignores the setting, and `-r` names all but the skipped.
    Runner("pytest", readers.pytest, {"PYTEST_ADDOPTS": "-rfEpxX -o verbosity_test_cases=1"}),
    Runner(
        "unittest",
        readers.unittest,
        command=rf"{_PYTHON} +-m +unittest(?: +discover)?",
        option="-v",
        quiet=rf"({_PYTHON} +-m +unittest{_ARGUMENTS}?) +(?:-q|--quiet)",
    ),
    Runner("Jest", readers.jest, command=rf"(?:jest|react-scripts test)(?!{_ARGUMENTS}--verbose)", option="--verbose"),
    Runner("Vitest", readers.vitest, command=r"vitest(?: +run)?", option="--reporter=verbose"),
    Runner("Mocha", readers.mocha, command=rf"mocha(?!{_ARGUMENTS} (?:-R|--reporter))", option="--reporter=spec"),
    Runner("node", readers.node),
    Runner("go test", readers.go, {"GOFLAGS": "-v"}),
    Runner("cargo", readers.cargo, quiet=rf"(cargo(?= {_ARGUMENTS}test){_ARGUMENTS}?) +(?:-q|--quiet)"),
    Runner("Maven", readers.maven, reports=r"(?:^|/)(?:surefire|failsafe)-reports/TEST-[^/]*\.xml$"),
    Runner("Gradle", readers.gradle, reports=r"(?:^|/)test-results/.*TEST-[^/]*\.xml$"),
    Runner("CTest", readers.ctest, quiet=rf"(ctest{_ARGUMENTS}?) +(?:-Q|--quiet)"),
)  # fmt: skip
NAMING_VARIABLES = {name: value for runner in RUNNERS for name, value in runner.variables.items()}
REPORT_FILES = re.compile("|".join(runner.reports for runner in RUNNERS if runner.reports))


def naming_tests(command: str, scripts: Mapping[str, str]) -> str:
    """The command with the options that make its runners name every test. `scripts` are package.json's."""
    for runner in RUNNERS:
        if runner.quiet:
            command = re.sub(rf"({_START}){runner.quiet}{_END}", r"\1\2", command)
        if runner.command:
            has_it = rf" {re.escape(runner.option)}{_END}"
            command = re.sub(rf"{_START}(?>{runner.command}{_END})(?!{has_it})", rf"\g<0> {runner.option}", command)

    def passed_on(call: re.Match[str]) -> str:
        """A package manager adds arguments to the end of the script, so only its last command can take them."""
        last = re.split(r"[;&|\n]", scripts.get(call[2], ""))[-1]
        has_arguments = call[1] == "npm" and not call[3] and re.match(r" *[^\s;&|)]", call.string[call.end() :])
        for runner in RUNNERS:
            if runner.command and not has_arguments and re.match(rf"{_START}{runner.command}{_END}", last):
                return f"{call[0]}{' --' if call[1] == 'npm' and not call[3] else ''} {runner.option}"
        return call[0]

    return _PACKAGE_SCRIPT.sub(passed_on, command)


def read_results(output: str, reports: Mapping[str, bytes] | None = None, only: str | None = None) -> Results:
    """The results of every runner in the output. `reports`, the files that the run wrote, outrank the output.

    `only` names the one runner to read, which is quicker.
    """
    lines = [line[:_LONGEST_LINE].rstrip() for line in _COLOURS.sub("", output).split("\n")]
    whole, unfinished = Results(), False
    for runner in (each for each in RUNNERS if only in (None, each.name)):
        written = [data for path, data in sorted((reports or {}).items()) if re.search(runner.reports or "$^", path)]
        part = readers.junit(written)
        part = part if part.tests else runner.read(lines)
        if part.tests or part.finished:
            whole.runners += (runner.name,)
            whole.tests |= part.tests
            whole.counts += part.counts if part.finished else part.counts | Counter(part.tests.values())
            unfinished |= not part.finished
    whole.finished = bool(whole.runners) and not unfinished
    return whole
