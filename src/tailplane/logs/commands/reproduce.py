"""A command that runs only what failed, in the way that the job ran it. It is never a deploy."""

import shlex
from collections.abc import Iterator, Sequence

from tailplane.logs.commands.deploys import is_deploy, names_a_deploy
from tailplane.logs.commands.shell import Command, commands_in
from tailplane.logs.sightings.page import compiled
from tailplane.logs.sightings.sighting import RerunRecipe, Sighting

LONGEST_SCRIPT = 20_000
# Loops and conditions turn on the runner's state, and hide which of their commands failed.
COMPOUND = r"(?m)(?:^|[;&|]) *(?:for|while|until|if|case) |\$\{\{|<<"
_RUNNER_HELPERS = r"\btravis_(?:retry|wait(?: \d+)?) +| *\|\| *travis_terminate \d+"
_VARIABLE = r"\$\{?([A-Za-z_]\w*)"
_IN_EVERY_SHELL = ("HOME", "PATH", "PWD", "USER")
_HIDDEN = r"…|\[redacted\]|\u2039masked\u203a|\*\*\*|\$\{\{"
# Of a step's `env:`, these change what a build does. The rest is mostly where the runner keeps its tools.
_MATTERS = (
    r"TZ|LANG(?:UAGE)?|LC_\w+|\w*_ENV|\w*(?:FLAGS|_OPTS|_OPTIONS|ADDOPTS|SEED|_FEATURES|_BACKEND)|(?:\w+_)?TESTS?_\w+"
    r"|PYTHON(?:PATH|WARNINGS|UTF8|IOENCODING|DEVMODE|OPTIMIZE|_GIL)|DJANGO_SETTINGS_MODULE|TOXENV|CC|CXX"
    r"|GO(?:OS|ARCH|DEBUG|EXPERIMENT|MAXPROCS)|CGO_ENABLED|BUNDLE_GEMFILE|SOURCE_DATE_EPOCH"
)
_SECRET_NAME = r"(?i)token|secret|passw|credential|(?:^|_)(?:key|auth|pat|pass|pwd)(?:_|$)"
# Options that choose tests or shape the report, with and without a value. Every other option is kept.
_DROPPED_WITH_VALUE = (
    r"-[kmtgRELr]|-run|-skip|--(?:filter|tests|grep|fgrep|testNamePattern|testPathPatterns?|test-name-pattern|deselect"
    r"|ignore(?:-glob)?|shard\S*|splits|group|partition|maxfail|durations|tb|color|reporters?|test-reporter\S*|logger"
    r"|junit-?xml|html|format|out|outputFile\S*|results-directory|collect|files|from-ref|to-ref"
    r"|cov(?:-report|-config|-fail-under)?|exclude)"
    r"|-cover(?:profile|mode|pkg)"
)
_DROPPED = (
    r"-(?:[vqs]+|r[a-zA-Z]+|[BVe]|ntp|json|cover)|-D(?:it\.)?test=.*|--(?:verbose|quiet|silent|ci|batch-mode|cov\S*"
    r"|show-version|no-transfer-progress|colors|no-colou?r|stacktrace|info|scan|console=\S+|workspace|all|all-files"
    r"|output-on-failure|show-diff-on-failure|check|write|list-different|changed\S*|onlyChanged|last-failed|lf)"
)
_BUILD_TOOL = r"mvnw?|gradlew?"
_BUILD_TOOLS_VALUED = r"-(?:[PDfspTx]|pl|gs)|--(?:file|settings|projects|project-dir|activate-profiles|max-workers)"


def reproduce(
    sighting: Sighting, command: str | None, environment: Sequence[tuple[str, str]] = (), step: str | None = None
) -> str | None:
    """A command that runs only the failure, or else the step's whole command if it can be pasted and run."""
    script = compiled(_RUNNER_HELPERS).sub("", command or "").replace("\\\n", " ").strip()
    script = script if len(script) <= LONGEST_SCRIPT else ""
    known = {name: value for name, value in environment if can_be_shown(name, value)}
    rerun = sighting.rerun
    offered: str | None
    # Quoting does not stop a name such as `--delete` from being read as an option.
    is_option = (sighting.test or "".join(sighting.locations)).startswith("-")
    if rerun and not is_option and all(map(is_whole, rerun.arguments)):
        offered = _narrowed(rerun, script, known)
    elif step and not step.startswith("Run ") and step not in script and names_a_deploy(step):
        return None
    else:
        offered = _what_ran(sighting.tool, script)
    if not offered or _unset(offered, known) or is_deploy(offered):
        return None
    return _with_environment(offered, known)


def as_pattern(name: str) -> str:
    """A test's name for runners that select by regular expression."""
    return compiled(r"[\\^$.*+?()\[\]{}|]").sub(r"\\\g<0>", name)


def _what_ran(tool: str, script: str) -> str | None:
    """A one-line script as it stands, or the one command of a longer script that can have failed."""
    if compiled(COMPOUND).search(script):
        return None
    working = [command for command in commands_in(script) if not command.only_shows]
    offered = script
    if "\n" in script:
        working = [command for command in working if command.name == tool] or working
        # A command in a pipe, or with a redirection, does something else without it.
        if len(working) != 1 or compiled(r"(?<!\|)\|(?!\|| *tee )|<").search(script):
            return None
        offered = str(working[0])
    try:
        shlex.split(offered, comments=True)
    except ValueError:
        return None
    return offered if working and is_whole(offered) else None


def _narrowed(rerun: RerunRecipe, script: str, known: dict[str, str]) -> str:
    """The step's own way to start the tool, such as `TZ=UTC uv run pytest --timeout 5`, with the failed test."""

    def usable(text: str) -> bool:
        return is_whole(text) and not _unset(text, known) and not compiled(r"\$\(|`").search(text)

    working = [command for command in commands_in(script) if not command.only_shows and not command.installs]
    runs = [(command, end) for command in working if (end := end_of_runner(rerun.runner, command.words))]
    start, options = [rerun.default], []
    if runs:
        # A script may run the tool twice, on different tests.
        target = rerun.arguments[:1]
        command, end = next((run for run in runs if any(_covers(word, target) for word in run[0].arguments)), runs[0])
        if usable(launch := " ".join(command.words[:end])) and not is_deploy(launch):
            start, options = [launch], list(filter(usable, kept_options(rerun, command.name, command.words[end:])))
    else:
        # `npm test` or `make test` hands its folder and variables on to the tool.
        command = working[0] if len(working) == 1 else Command(None, (), (), "", ())
    split = options.index("--") if "--" in options else len(options)
    passed_on = options[split:] if options[split + 1 :] else []
    folder = ["cd", command.folder, "&&"] if command.folder and usable(command.folder) else []
    variables = filter(usable, command.variables)
    return " ".join([*folder, *variables, *start, *options[:split], *map(shlex.quote, rerun.arguments), *passed_on])


def end_of_runner(runner: str, words: Sequence[str]) -> int:
    """How many of the words it takes to start the tool, or 0."""
    found = compiled(rf"(?:^|(?<!--with) )(?:[\w./\\-]*[/\\])?(?:{runner})(?= |$)").search(
        " ".join(word.replace(" ", "_") for word in words)
    )
    return found.string.count(" ", 0, found.end()) + 1 if found else 0


def kept_options(rerun: RerunRecipe, program: str, words: Sequence[str]) -> Iterator[str]:
    """Each kept option with its value. A word that may be a value stays, since at worst it runs more tests."""
    is_build_tool = compiled(_BUILD_TOOL).fullmatch(program)
    own = {each.partition("=")[0] for each in rerun.arguments if each.startswith("-")}
    at = 0
    while at < len(words):
        word, after = words[at], words[at + 1] if at + 1 < len(words) else "-"
        name = word.partition("=")[0]
        may_take = word.startswith("-") and word not in ("--", "-x") and name == word and not after.startswith("-")
        if is_build_tool:
            takes = word == "--tests" or compiled(_BUILD_TOOLS_VALUED).fullmatch(word) is not None
        else:
            takes = may_take and not _covers(after, rerun.arguments) and not compiled(_DROPPED).fullmatch(word)
        pair = f"{word} {after}"
        if may_take and rerun.keep and compiled(rerun.keep).fullmatch(pair):
            takes = True
            yield pair
        elif name in own or compiled(_DROPPED_WITH_VALUE).fullmatch(name):
            takes = may_take
        elif rerun.keep and compiled(rerun.keep).fullmatch(word):
            takes = False
            yield word
        elif word.startswith("-") and not compiled(_DROPPED).fullmatch(word):
            yield pair if takes else word
        at += 1 + takes


def _covers(word: str, targets: Sequence[str]) -> bool:
    """Whether the word names tests to run, and so is no option's value."""
    path = word.strip("'\"").removeprefix("./").rstrip("/")
    if any(f"{target.removeprefix('./')}/".replace("::", "/").startswith(f"{path}/") for target in targets):
        return True
    return compiled(r"\.|(?:\./)?(?:tests?|specs?|src)/?|.*\.\.\.|discover").fullmatch(word) is not None


def _with_environment(script: str, known: dict[str, str]) -> str:
    used, commands = _used(script), commands_in(script)
    own = set(compiled(r"(?<![\w-])(\w+)=").findall(script))
    names = [name for name in known if name in used or (name not in own and compiled(_MATTERS).fullmatch(name))]
    if not names:
        return script
    settings = " ".join(f"{name}={shlex.quote(known[name])}" for name in names)
    if len(commands) == 1 and str(commands[0]) == script and used.isdisjoint(names):
        return str(commands[0]._replace(variables=(settings, *commands[0].variables)))
    # The subshell keeps them out of the reader's own shell.
    return f"(export {settings}; {script})" if "#" not in script else f"export {settings}; {script}"


def can_be_shown(name: str, value: str) -> bool:
    """Whether a variable is safe to show: not a secret, an address, or a path on the runner."""
    if not value or not is_whole(value) or compiled(_SECRET_NAME).search(name):
        return False
    return not compiled(r"://|(?:^|[ =:])(?:/|[A-Z]:\\)").search(value)


def _used(script: str) -> set[str]:
    return set(compiled(_VARIABLE).findall(compiled(r"""("[^"]*")|'[^']*'""").sub(r"\1", script)))


def _unset(script: str, known: dict[str, str]) -> set[str]:
    """The variables that the script needs from its job. Pasted elsewhere, it would run with them empty."""
    own = compiled(r"(?:^|[;&] *|export )(\w+)=\S*(?=;| &)").findall(script)
    return _used(script).difference(_IN_EVERY_SHELL, known, own)


def is_whole(text: str) -> bool:
    return text.isprintable() and not compiled(_HIDDEN).search(text)
