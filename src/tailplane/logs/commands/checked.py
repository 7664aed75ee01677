"""A logged command, rebuilt from a known tool's template and those of its words that pass a check.

Whoever can print to a log can write its command. What is built here runs only a known tool or the repository's own
script, on paths inside the tree, and loads no code that the repository does not hold or depend on.
"""

import posixpath
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from tailplane.logs.commands.reproduce import LONGEST_SCRIPT, can_be_shown, is_whole
from tailplane.logs.commands.scripts import Read, body_of, make_targets, manifest, script_name, side_effect, text_of
from tailplane.logs.commands.shell import Command, commands_in
from tailplane.logs.commands.tools import COMPILER_OPTIONS, Tool, tool_of
from tailplane.logs.outcomes import NAMING_VARIABLES
from tailplane.logs.sightings.page import compiled

_WORKSPACE = r"(?:\$\{?(?:GITHUB_WORKSPACE|CI_PROJECT_DIR|PWD)\}?|/(?:home/runner/work|__w)/[\w.-]+/[\w.-]+)(?![\w.-])"
_PLAIN = r"[\w%+=:,./*?\[\]{}#@ -]*"
_OUTSIDE = r"(?:^|[=:, {]|^-[A-Za-z])[/~]|(?<!\.)\.\.(?![.\w])|(?:^|[/=])\.[^/]?[*?\[]|(?:^|=)(?:data|file|https?):|^@"
# `cd` would read a later part that starts with a dash as an option, and `cd --` goes to the home folder.
_FOLDER = r"(?!.*/-)[\w.][\w./@-]*"
_TAKES_A_PATTERN = r"-[kmtgfREL]|--?(?:run|skip|f?grep|tests|testNamePattern|test-name-pattern)"
# These rewrite files, wait for a person, or send something.
_REFUSED_FLAGS = (
    r"--(?:fix\S*|unsafe-fixes|write|add-noqa|apply\S*|auto-?correct\S*|update\S*|snapshot-update|watch\S*|pdb|trace"
    r"|inspect\S*|ui|open|api|install-types|non-interactive|init|lf|last-failed|onlyChanged|allow-\w+)"
)
_REFUSED = (
    r"--(?:.*(?:exec|hook|eval|command|shell|pdbcls|override-ini|node-option|pastebin|processor|wrapper|resolver).*|tx"
    r"|basetemp|rsyncdir|rulesdir|custom-\S+|transform|globals?Setup|globalTeardown|filter)"
)
_LOADS = (
    r"(?i)--(?:require|import|loader|file|reporters?|test-reporter|format(?:ter)?|parser|preset|runner|testRunner|env"
    r"|\S*environment|testSequencer|setupFiles\w*|\S*plugins?)"
)
_BUILT_IN = (
    r"no:[\w.]+|default|verbose|basic|dot|spec|tap|json|junit|min|list|stylish|compact|unix|text|github(?:-actions)?"
    r"|node|jsdom|happy-dom|gcc|parsable|pytester"
)
_STEERS_THE_MACHINE = (
    r"(?i)(?:LD|DYLD|BASH|GIT|SSH|SUDO|XDG|NPM_CONFIG|YARN|PNPM|COREPACK|PIP|UV|CARGO(?!_TERM|_INCREMENTAL)|RUSTC|RUSTUP"
    r"|CMAKE|PERL\w*|RUBY\w*|GCC|GCONV|GLIBC|OPENSSL|TAILPLANE|GITHUB|RUNNER)_\w*|(?!PYTHONPATH$)\w*(?:PATH|HOME|PROXY)"
    r"|\w*(?:SHELL|PRELOAD|PLUGINS?|WRAPPER|COMMAND|CMD|EDITOR|PAGER|BROWSER|_BIN|EXECUTABLE|ROOT|CACHE|_DIR|Location)"
    r"|ENV|IFS|PS\d|SHELLOPTS|TMP\w*|TEMP|PWD|RUST(?:C|DOC|FMT)|MAKE\w*|MFLAGS|AR|AS|LD|CPP|FC|PKG_CONFIG|VIRTUAL_ENV"
    r"|PYTHON(?:STARTUP|BREAKPOINT|INSPECT|USERBASE|PLATLIBDIR|PYCACHEPREFIX|_PRESITE)?|GO(?:ENV|TOOLCHAIN|CACHEPROG|AUTH)"
    r"|PERL5\w+|RUBY(?:OPT|LIB)|GCCGO"
)
_HOLDS_OPTIONS = r"\w*(?:FLAGS|OPTS|_OPTIONS|_ARGS)"
_HARMLESS_OPTION = (
    rf"{COMPILER_OPTIONS}|warnings|-[vqxs]+|-X(?:m[sx]|ss)\w+|-(?:race|(?:mod|tags|count)=[\w,]+)|--cfg|[a-z_]+"
    r"|--(?:max[-_]old[-_]space[-_]size=\d+|experimental-vm-modules|openssl-legacy-provider|no-warnings|strict-\w+"
    r"|throw-deprecation|unhandled-rejections=\w+|doctest-modules|(?:color|tb|timeout|import-mode)=\w+)"
)
_MAKE_OPTION = r"-[ks]|-j\d*"


def checked_variables(variables: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Those that set how the project's code behaves, and not which programs run."""

    def is_harmless(name: str, value: str) -> bool:
        if not compiled(r"[A-Za-z_]\w*").fullmatch(name) or compiled(_STEERS_THE_MACHINE).fullmatch(name):
            return False
        if not can_be_shown(name, value) or not all(map(_is_plain, value.split())):
            return False
        if name in ("CC", "CXX"):
            return compiled(r"(?:gcc|g\+\+|cc|c\+\+|clang(?:\+\+)?)(?:-\d+)?").fullmatch(value) is not None
        if compiled(_HOLDS_OPTIONS).fullmatch(name):
            return all(map(compiled(_HARMLESS_OPTION).fullmatch, value.split()))
        return True

    return {name: value for name, value in variables if is_harmless(name, value)}


def assignments(command: Command) -> Iterator[tuple[str, str]]:
    for each in command.variables:
        name, _, value = each.partition("=")
        if (text := _unquoted(value, {})) is not None:
            yield name, text


def checked_script(script: str, variables: Mapping[str, str], read: Read) -> str | None:
    """The script's known commands, in order. Installs, deploys and unknown programs are left out."""
    commands = commands_in(script) if len(script) <= LONGEST_SCRIPT else ()
    lines, here = [], "."
    for command in commands:
        folder = _unquoted(command.folder or ".", variables)
        if folder is None or not compiled(_FOLDER).fullmatch(folder) or not is_inside(folder):
            continue
        words = _rebuilt(command._replace(folder=folder), variables, read)
        if not words or side_effect(f"cd {folder} && {' '.join(words)}", read):
            continue
        if (step := posixpath.relpath(f"/{folder}", f"/{here}")) != ".":
            is_made = words[0] == "cmake" and "--build" not in words
            lines += [*([f"mkdir -p {step}"] if is_made else []), f"cd {step}"]
            here = folder
        own = checked_variables(assignments(command))
        own |= {name: f"{own[name]} {value}" for name, value in NAMING_VARIABLES.items() if name in own}
        lines.append(" ".join([*(f"{name}={shlex.quote(value)}" for name, value in own.items()), *words]))
    return " && ".join(lines) or None


def is_inside(path: str) -> bool:
    """Whether a word names nothing outside the tree."""
    return not compiled(_OUTSIDE).search(path)


def _rebuilt(command: Command, variables: Mapping[str, str], read: Read) -> list[str] | None:
    if body_of(command, read) is not None:
        return _own_script(command, variables, read)
    if command.name in ("yarn", "pnpm") and command.arguments:
        command = command._replace(program=command.arguments[0], arguments=command.arguments[1:])
    if not (known := tool_of(command)) or (command.name == "mvn" and "install" in command.arguments):
        return None
    tool, named = known
    program, subcommand = command.name, command.arguments[:named]
    if program in ("gradlew", "mvnw"):
        program = f"./{program}" if text_of(read, command.folder, program) is not None else program[:-1]
    if tool.name == "node":
        subcommand = ()
    if not all(compiled(r"\+?\w[\w.-]*").fullmatch(word) for word in subcommand):
        return None
    arguments = list(_arguments(tool, command, command.arguments[len(subcommand) :], variables, read))
    adds = [each for each in tool.adds if each not in arguments and not (each == "--check" and "-l" in arguments)]
    words = [*_launcher(tool, command), program, *subcommand, *adds, *arguments]
    # Dropping a word must not turn the tool into another, as `node --test` into `node`.
    again = tool_of(commands_in(" ".join(words))[0])
    return words if again and again[0] is tool else None


def _launcher(tool: Tool, command: Command) -> list[str]:
    """The environment is already there, so a launcher that would make one, such as `uv run` or `npx`, is left out."""
    launcher = " ".join(command.launcher)
    if tool.name != "unittest" and "-m" not in command.launcher:
        return []
    settings = compiled(r"(?<!\S)(?:-W ?(?:error|ignore|default)(?:::\w+)?|-X (?:dev|utf8)|-bb?|-OO?)(?!\S)")
    return ["python3" if "python3" in launcher else "python", *settings.findall(launcher), "-m"]


def _own_script(command: Command, variables: Mapping[str, str], read: Read) -> list[str] | None:
    if command.name == "make":
        options = [word for word in command.arguments if word.startswith("-")]
        # Another folder or file would have other targets.
        if any(compiled(r"-[Cf]|--(?:dir|file|makefile)").match(word) for word in options):
            return None
        return ["make", *filter(compiled(_MAKE_OPTION).fullmatch, options), *make_targets(command)]
    name = script_name(command) or ""
    if not compiled(r"\w[\w:.-]*").fullmatch(name):
        return None
    call = [command.name, *(["test"] if name == "test" else ["run", name])]
    bare = commands_in(manifest(read, command.folder, "scripts")[name])
    given = command.arguments[command.arguments.index(name) + 1 :] if name in command.arguments else ()
    if command.name == "npm" and "--" not in given[:1] and any(word.startswith(("-w", "--work")) for word in given):
        return None
    # Added words go to the script's last command, so they can be checked only if that is a known tool.
    if not bare or not (known := tool_of(bare[-1])) or (command.name == "npm" and "--" not in given):
        return call
    passed = list(
        _arguments(known[0], command, given[given.index("--") + 1 :] if "--" in given else given, variables, read)
    )
    return [*call, *(["--"] if passed and command.name == "npm" else []), *passed]


def _arguments(
    tool: Tool, command: Command, words: Sequence[str], variables: Mapping[str, str], read: Read
) -> Iterator[str]:
    """The words that pass. An option and its value pass or fail together."""
    texts = [_unquoted(word, variables) for word in words]
    at = 0
    while at < len(words):
        text, at = texts[at], at + 1
        if text == "--" or (text == ".." and tool.name == "CMake" and command.folder != "."):
            yield text
        elif not words[at - 1].lstrip("'\"").startswith("-"):
            if text and _is_plain(text) and not text.startswith("-") and compiled(tool.words).fullmatch(text):
                yield _quoted(words[at - 1], text)
        elif text and not compiled(_REFUSED_FLAGS).fullmatch(text.partition("=")[0]):
            name, equals, value = text.partition("=")
            follows = not equals and at < len(words) and not words[at].lstrip("'\"").startswith("-")
            given = texts[at] if follows else value
            is_pattern = compiled(_TAKES_A_PATTERN).fullmatch(name) is not None
            is_known = compiled(tool.options).fullmatch(text) and not compiled(_REFUSED).fullmatch(name)
            is_up = given == ".." and tool.name == "CMake"
            if not is_known or given is None or not _is_plain(name) or not is_inside(text):
                at += follows and not compiled(r"\.|.*\.\.\.|.*\.(?:c|cc|cpp|java)").fullmatch(given or "")
            elif not (is_up or (is_pattern and is_inside(given)) or _is_plain(given)) or (
                _loads_code(tool, name) and not _is_the_projects(given, command.folder, read)
            ):
                at += follows
            elif follows and is_pattern:
                yield from (name, shlex.quote(given))
                at += 1
            else:
                yield shlex.quote(text)


def _loads_code(tool: Tool, option: str) -> bool:
    if tool.name in ("Maven", "CMake", "CTest"):
        return False
    short = {"pytest": ("-p",), "Mocha": ("-r", "-R"), "node": ("-r",), "tape": ("-r",), "JavaScript linter": ("-f",)}
    return option in short.get(tool.name, ()) or compiled(_LOADS).fullmatch(option) is not None


def _is_the_projects(module: str, folder: str | None, read: Read) -> bool:
    """Whether a module is built into the tool, or is a file or a declared dependency of the repository."""
    package = "/".join(module.split("/")[: 2 if module.startswith("@") else 1])
    files = (module, f"{module}.js", f"{module.replace('.', '/')}.py")
    return (
        compiled(_BUILT_IN).fullmatch(module) is not None
        or any(package in manifest(read, folder, key) for key in ("dependencies", "devDependencies"))
        or any(text_of(read, folder, path) is not None for path in files)
    )


def _unquoted(word: str, variables: Mapping[str, str]) -> str | None:
    """A word as the shell would pass it on, or None if that depends on anything but the known variables."""
    word = compiled(_WORKSPACE).sub(".", word)
    if "'" not in word:
        word = compiled(r"\$(?:(\w+)|\{(\w+)\})").sub(lambda found: variables.get(found[1] or found[2], found[0]), word)
    if not is_whole(word) or compiled(r"`|\$[\w({@*#?!$-]").search(compiled(r"'[^']*'").sub("", word)):
        return None
    try:
        parts = shlex.split(word)
    except ValueError:
        return None
    return parts[0] if len(parts) == 1 else None


def _is_plain(text: str) -> bool:
    # A scoped package begins like a file of further arguments.
    text = compiled(r"^@(?=[\w-]+/[\w/-]+$)").sub("", text)
    return compiled(_PLAIN).fullmatch(text) is not None and is_inside(text)


def _quoted(word: str, text: str) -> str:
    """A glob that the job's shell expanded is left for the shell again."""
    return text if word == text and compiled(r"[\w./*?-]+").fullmatch(text) else shlex.quote(text)
