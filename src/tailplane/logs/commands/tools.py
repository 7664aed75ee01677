"""The table of tools that an experiment can run: how each is started, and how a test runner is given its tests."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tailplane.facts.diagnosis import Category
from tailplane.logs.commands.reproduce import as_pattern
from tailplane.logs.commands.shell import Command
from tailplane.logs.formats.go import run_pattern
from tailplane.logs.formats.java import gradle_filter, maven_arguments
from tailplane.logs.outcomes import own_name
from tailplane.logs.sightings.page import compiled

SCRIPT_FILE = r"[^\s|]+\.[cm]?[jt]sx?"
_STEP = r" [>\u203a] "
_MOST_NODE_IDS = 300
_COMPILED_RUNNERS = ("go test", "cargo", "Maven", "Gradle", "CTest")


class Choice(NamedTuple):
    """The tests to run, in order. The failing one is last."""

    tests: Sequence[str]
    place: str | None
    """Its file or package, where its name does not say."""
    arguments: Sequence[str]
    """Those that the step gave the runner."""


class Selecting(NamedTuple):
    """How a test runner runs some tests and no others."""

    default: str
    """Its command, for a step that does not show one."""
    names: str
    """A pattern for the names that it can select."""
    select: Callable[[Choice], list[str]]
    keep: str | None = None
    """A pattern for options and words to keep, though other runners choose tests with them."""
    drop: str = "(?!)"
    """A pattern for options that share out or shuffle the tests, each with its value."""
    absent: str = "(?!)"
    """What it says, as it fails, when there is no such test."""
    stops: str = "(?!)"
    """What it says when it has left tests unrun."""
    process: str | None = None
    """A pattern for the start of a name, which tests in one process share. None where their order cannot be set."""


class Tool(NamedTuple):
    name: str
    """For a test runner, its name in `outcomes.RUNNERS`."""
    start: str
    """A pattern for its program and subcommand."""
    tests: Selecting | None = None
    options: str = r"--.*"
    """A pattern for the options that a log may give it, besides those that `checked` refuses to every tool."""
    words: str = ".*"
    """A pattern for the other words that a log may give it."""
    adds: tuple[str, ...] = ()
    """These keep it from rewriting files or fetching packages."""
    builds: bool = False
    """Whether it makes what a later command runs."""
    is_node: bool = False


def _any_of(names: Sequence[str]) -> str:
    patterns = list(dict.fromkeys(map(as_pattern, names)))
    return patterns[0] if len(patterns) == 1 else f"({'|'.join(patterns)})"


def _pytest(choice: Choice) -> list[str]:
    tests = list(choice.tests)
    if len(tests) > _MOST_NODE_IDS:
        # A command's length is limited. The tests ran in a row, so only the files at the ends are incomplete.
        ends = {each.partition("::")[0] for each in (tests[0], *tests[-2:])}
        tests = list(dict.fromkeys(each if (path := each.partition("::")[0]) in ends else path for each in tests))
    return [*(("-p", "no:randomly") if len(tests) > 1 else ()), *tests]


def _unittest(choice: Choice) -> list[str]:
    """A pattern leaves discovery as it was, and with it the import path. A module or class stands for its tests."""
    patterns = (
        f"*{each}" if compiled(r".*\.[A-Z_]\w*\.test\w*").fullmatch(each) else f"*{container_of(each)}*"
        for each in choice.tests
    )
    return ["-v", *(word for pattern in patterns for word in ("-k", pattern))]


def _titles(choice: Choice) -> tuple[str, list[str]]:
    """The file, and a pattern for the full titles in it. Versions differ in what they put between a title's parts."""
    names = [compiled(_STEP).split(each) for each in choice.tests]
    titles = "|".join("( >)? ".join(map(as_pattern, parts[1:])) for parts in names)
    return names[-1][0], [f"--testNamePattern=(^| )({titles})$"] if names[-1][1:] else []


def _jest(choice: Choice) -> list[str]:
    path, titles = _titles(choice)
    return ["--verbose", "--coverage=false", *titles, as_pattern(path)]


def _vitest(choice: Choice) -> list[str]:
    path, titles = _titles(choice)
    return ["--reporter=verbose", "--coverage.enabled=false", *titles, path]


def _mocha(choice: Choice) -> list[str]:
    *before, last = choice.tests
    # The report trims each title, and the list of results puts an arrow between them.
    titles = [as_pattern(each).replace(" > ", " (> )?") for each in before] + [as_pattern(last)]
    return ["--reporter=spec", f"--grep=^ *({'|'.join(titles).replace(' ', ' +')}) *$"]


def _node(choice: Choice) -> list[str]:
    titles = [compiled(_STEP).split(each)[-1] for each in choice.tests]
    is_file = compiled(SCRIPT_FILE).fullmatch(titles[-1])
    return [*([] if is_file else [f"--test-name-pattern=^{_any_of(titles)}$"]), *filter(None, [choice.place])]


def _go(choice: Choice) -> list[str]:
    pattern = f"^{_any_of(list(map(own_name, choice.tests)))}$" if choice.tests[1:] else run_pattern(choice.tests[0])
    return ["-v", "-count=1", "-run", pattern, choice.place or "./..."]


def _cargo(choice: Choice) -> list[str]:
    if doctest := compiled(r"\S+ - (\S+)").match(choice.tests[-1]):
        return [*([] if "--doc" in choice.arguments else ["--doc"]), "--", doctest[1]]
    # Unless a target is named, cargo also starts rustdoc, only to find no such test.
    has_target = any(
        map(compiled(r"--(?:lib|(?:bin|test|example|bench)(?:e?s)?|all-targets)\b").match, choice.arguments)
    )
    names = [each.rpartition(" > ")[2] for each in choice.tests]
    targets = ["--tests"] if "--tests" in choice.arguments or not has_target else []
    return [*targets, "--", "--exact", "--test-threads=1", *names]


def _gradle(choice: Choice) -> list[str]:
    task = choice.place or "test"
    project, colon, name = task.rpartition(":")
    # Gradle skips a task whose inputs are as they were.
    clean = f"{project}{colon}clean{name[:1].upper()}{name[1:]}"
    return ["--no-build-cache", clean, task, "--tests", gradle_filter(choice.tests[-1]) or "*"]


def container_of(test: str) -> str:
    """The file, class or suite whose tests a failure to load or set up keeps from running, or else the test."""
    return compiled(r'\.(?:setUp|tearDown)(?:Class|Module)$|(?: > | |^)"(?:before|after) \w+" hook.*').sub("", test)


_IN_A_FILE = rf"{SCRIPT_FILE}(?:{_STEP}.+)?"
_SHUFFLES = r"--(?:randomize|seed|sequence\.\S+|shard)(?:=\S+| \d\S*)?"
_GO = (
    r"--?(?:[vx]|race|short|json|cover(?:mode|pkg|profile)?|count|run|skip|tags|timeout|p|parallel|cpu|shuffle|failfast"
    r"|mod|trimpath|vet|o|buildvcs)(?:=.*)?"
)
_CARGO = (
    r"-[pFjDWA].*|-[qrv]+|--(?:workspace|all(?:-\w+)?|lib|bins?|tests?|examples?|bench(?:es)?|doc|release|profile|package"
    r"|exclude|features|no-[a-z-]+|locked|frozen|offline|target|manifest-path|verbose|quiet|jobs|check|exact|skip"
    r"|nocapture|(?:include-)?ignored|test-threads|show-output|deny|warn|allow|message-format)(?:=.*)?"
)
COMPILER_OPTIONS = (
    r"-(?:[cgo]|O\w?|[DUILl].*|W(?![alp],)[\w=+-]*|std=.*|pedantic\S*|pthread|m[\w=-]+|f(?!plugin)[\w=,-]+)"
)

TOOLS = (
    Tool(
        "pytest",
        r"py\.?test",
        Selecting(
            "python -m pytest",
            r"[^\s:@]+\.\w+(?:::.+)?",
            _pytest,
            drop=r"-n ?\w+|--(?:numprocesses|dist|maxprocesses|randomly-seed|random-order-\w+)[ =]\S+|--random-order",
            absent=r"ERROR: (?:file or directory )?not found: ",
            stops=r"!+ (?:stopping after|Interrupted|xdist\.\S*Interrupted|_pytest\.outcomes\.Exit)|INTERNALERROR",
            process="",
        ),
        r"--.*|-[vqxsl]+|-r[a-zA-Z]*|-[kmcp]|-[nW].*|-pno:\w+",
    ),
    Tool(
        "unittest",
        r"unittest(?: discover)?",
        Selecting("python -m unittest", r"[\w.]+", _unittest, r"-[spt] \S+|[^-].*", process=""),
        r"--.*|-[vqbfcsptk]",
    ),
    Tool(
        "Jest",
        r"jest(?:\.js)?|react-scripts test",
        Selecting("npx jest", _IN_A_FILE, _jest, drop=rf"--coverage(?:=\w+)?|{_SHUFFLES}", absent=r"No tests found",
                  process=SCRIPT_FILE),
        r"--.*|-[ictwb]",
        is_node=True,
    ),
    Tool(
        "Vitest",
        r"vitest(?: run)?",
        Selecting("npx vitest run", _IN_A_FILE, _vitest, r"-r \S+", rf"--coverage\S*|{_SHUFFLES}",
                  r"No test files found", process=SCRIPT_FILE),
        r"--.*|-[ct]",
        is_node=True,
    ),
    Tool(
        "Mocha",
        r"_?mocha",
        Selecting("npx mocha", r'(?!.*" hook).+', _mocha, r"(?:-[rt]|--exclude|--ignore) \S+|[^-].*",
                  r"-f (?:'[^']*'|\S+)|-[ip]|--(?:invert|parallel)", r"Error: No test files found", process=""),
        r"--.*|-[rtgfRbisu]",
        is_node=True,
    ),
    Tool(
        "node",
        r"(?:node|tsx)(?: \S+)*? --test",
        Selecting("node --test", r".+", _node, r"-r \S+", absent=r"Could not find '", process=""),
        r"-r|--(?:test\S*|experimental-(?!loader)[\w-]+|no-warnings|enable-source-maps|expose-gc|import|require|loader"
        r"|max-old-space-size|conditions|unhandled-rejections|throw-deprecation)(?:=.*)?",
        is_node=True,
    ),
    Tool(
        "go test",
        r"go test",
        Selecting("go test ./...", r"(?:Test|Example|Fuzz)\S*", _go, drop=r"-(?:count|shuffle)[ =]\S+|-failfast",
                  stops=r"panic: |fatal error: |FAIL\s.*\[(?:build|setup) failed\]", process=r"\S+ > "),
        _GO,
    ),
    Tool(
        "cargo",
        r"cargo(?: \+\S+)? test",
        Selecting("cargo test", r"[\w:#]+|\S+ - [\w:]+(?: .*)?", _cargo, r"--(?:workspace|all)|--exclude \S+|-r",
                  r"--test-threads[ =]\d+|--exact", stops=r"error: could not compile|.*\(signal: ", process=r"\S+ > "),
        _CARGO,
        adds=("--no-fail-fast",),
        builds=True,
    ),
    Tool(
        "Maven",
        r"mvnw?",
        Selecting("mvn test", r"[\w.$]+(?:[(\[{].*)?", lambda choice: list(maven_arguments(choice.tests)),
                  stops=r"\[INFO\] .* SKIPPED$|.*COMPILATION ERROR|.*forked VM terminated"),
        r"-(?:[BVeqo]|ntp|am|amd|pl|fae|f|[PT].*|D(?!.*(?i:argLine|jvm|exec|class\.?path|repo|agent|fork))[\w.-]+(?:=.*)?)"
        r"|--(?:batch-mode|no-transfer-progress|offline|file|projects|also-make|activate-profiles|fail-at-end)(?:=.*)?",
        r"[^:]*|:[\w.-]+|(?:checkstyle|spotless|spotbugs|pmd):check",
        ("--offline",),
        builds=True,
    ),
    Tool(
        "Gradle",
        r"gradlew?",
        Selecting("./gradlew test", r"[\w.$]+(?: > [A-Z]\w*)*(?: > \w+(?:[(\[].*)?)?", _gradle,
                  drop=r"--build-cache", absent=r".*No tests found for given includes",
                  stops=r".*Compilation (?:failed|error)"),
        r"-[xpiq]|-P[\w.]+(?:=.*)?|--(?:tests|continue|offline|no-[a-z-]+|parallel|stacktrace|info|console|project-dir"
        r"|exclude-task|max-workers|warning-mode)(?:=.*)?",
        adds=("--offline",),
        builds=True,
    ),
    Tool(
        "CTest",
        r"ctest",
        Selecting("ctest", r".+", lambda choice: ["-R", f"^{as_pattern(choice.tests[-1])}$"]),
        r"-(?:[CRELV]|LE|VV|j\d*)|--(?:test-dir|preset|output-on-failure|parallel|timeout|build-config|verbose|no-tests"
        r"|schedule-random)(?:=.*)?",
    ),
    Tool(
        "CMake",
        r"cmake",
        options=r"-[SBG].*|-j\d*|-D(?!\w*(?:COMPILER|LAUNCHER|COMMAND|PROGRAM|INCLUDE|FILE|FLAGS|EMULATOR|TIDY|RULE"
        r"|EXECUTABLE|LINK))\w+(?::\w+)?=[\w.-]*|--(?:build|config|preset|parallel|target)(?:=.*)?",
        words=r"(?!install$).*",
        builds=True,
    ),
    # It cannot select a test, so each experiment runs the step.
    Tool("tape", r"tape", options=r"--.*|-[ri]", is_node=True),
    Tool("C compiler", r"(?:gcc|g\+\+|cc|c\+\+|clang(?:\+\+)?)(?:-\d+)?", options=COMPILER_OPTIONS, builds=True),
    Tool("javac", r"javac", options=r"-(?:d|cp|classpath|Werror|Xlint\S*|encoding)|--release", builds=True),
    Tool("cargo build", r"cargo(?: \+\S+)? (?:build|check|clippy|doc)", options=_CARGO, builds=True),
    Tool("cargo fmt", r"cargo(?: \+\S+)? fmt", options=_CARGO, adds=("--check",)),
    Tool("go build", r"go (?:build|vet)", options=_GO),
    Tool("Go linter", r"golangci-lint run|staticcheck", options=r"--.*|-[cEDv]|-(?:checks|tags)(?:=.*)?"),
    Tool("ruff format", r"ruff format", adds=("--check",)),
    Tool("ruff", r"ruff(?: check)?", adds=("--no-fix",)),
    Tool("Python formatter", r"black|isort", options=r"--.*|-[lStq]", adds=("--check",)),
    Tool("Python checker", r"mypy|(?:based)?pyright|flake8|pylint|pycodestyle|pyflakes|ty check|codespell",
         options=r"--.*|-[pmjdeEq]"),
    Tool("Prettier", r"prettier", options=r"--.*|-[cl]", adds=("--check",), is_node=True),
    Tool("tsc", r"(?:vue-)?tsc", options=r"--.*|-[pb]", builds=True, is_node=True),
    Tool("JavaScript linter", r"eslint|stylelint|oxlint|standard|xo|biome (?:check|ci|lint)", options=r"--.*|-[cf]",
         is_node=True),
    Tool("clang-format", r"clang-format(?:-\d+)?", options=r"--?(?:style=\w+|Werror|dry-run)",
         adds=("--dry-run", "--Werror")),
    Tool("Other linter", r"shellcheck|yamllint|rubocop", options=r"--.*|-[xseS]"),
)  # fmt: skip


def is_steady(tool: Tool, category: Category) -> bool:
    """Whether such an error is the tool's verdict on the source, and cannot come from code that the tool ran."""
    if tool.name in _COMPILED_RUNNERS:
        return category == "compile"
    return category in ("compile", "typecheck", "lint") and not tool.tests and tool.name != "tape"


def tool_of(command: Command) -> tuple[Tool, int] | None:
    """The tool that a command's program is, and how many of its arguments belong to the tool's name."""
    text = " ".join([command.name, *(word.replace(" ", "_") for word in command.arguments)])
    for tool in TOOLS:
        if found := compiled(rf"(?:{tool.start})(?= |$)").match(text):
            return tool, found[0].count(" ")
    return None
