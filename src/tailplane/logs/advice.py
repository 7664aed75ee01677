"""Suggests a fix where the failure's own message implies one, and otherwise none."""

from tailplane.facts.diagnosis import REPORT_CONFIDENCE, Diagnosis, Failure
from tailplane.logs.commands.shell import Command, commands_in
from tailplane.logs.formats.gate import GATE
from tailplane.logs.sightings.page import compiled
from tailplane.logs.sightings.places import installed_path, is_library
from tailplane.logs.sightings.underlying import MERGE_CONFLICT, UNSET_VARIABLE

# A name from the log enters a Fix only in these characters.
_NAME = r"(?P<name>[\w@.][\w@./+-]{0,100})"
_QUOTED = rf"""['"`\u2018]?{_NAME}['"`\u2019]?"""
_PROGRAM = "Install `{name}` in an earlier step, or correct its name or the job's PATH."
_PACKAGE = "Add the package that provides `{name}` to what the job installs, or correct the import{at}."
_NO_VERSION = "Correct the name or version of `{name}`, or where the job looks for it: none there fits this job."
_NO_INDEX = "Put `{name}` where `--find-links` points, or drop `--no-index`: with it, pip asks no registry."
_EXECUTABLE = "Make `{name}` executable: `chmod +x`, or `git update-index --chmod=+x` if it is committed."
_LOCK = "Run `{}` and commit the lock file."
# The first pattern that the summary holds gives the step.
_STEPS = (
    (rf"^{GATE}", "Diagnose the job that this one waits for; the cause is in that job's log."),
    (rf"^{MERGE_CONFLICT}", "Finish the merge: choose between the two versions{at} and delete the marker lines."),
    (rf"{UNSET_VARIABLE}$", "Set the variable in the job, or give it a default{at}."),
    (rf"{_NAME}: (?:unbound variable|parameter not set)", "Set `{name}` in the job, or give it a default."),
    (
        rf"Input required and not supplied: {_NAME}",
        "Give the action its `{name}` input. A secret is empty in a pull request from a fork.",
    ),
    (r"(?P<name>[\w./-]{0,100}(?:\.(?:sh|py|rb|pl)|gradlew|mvnw)): Permission denied$", _EXECUTABLE),
    (r"^missing separator", "Begin a recipe's line with a tab, or give a rule its colon{at}."),
    (r"\^M: bad interpreter|\$'\\r': command not found", "Save the script with Unix (LF) line endings."),
    (r"Executable doesn't exist at \S*ms-playwright", "Run `playwright install --with-deps` in an earlier step."),
    (r"pg_config executable not found", "Install PostgreSQL's headers (`libpq-dev` on Debian) in an earlier step."),
    (r"must install or update \.NET", "Install the .NET version that the error asks for, or target an installed one."),
    (r"Unable to find a destination matching", "Set `-destination` to a simulator that this runner has."),
    (rf"the `{_NAME}` target may not be installed", "Run `rustup target add {name}` in an earlier step."),
    (r"404\b.* PUT https?:", "Check that the job's token may publish this package: a registry answers 404 if not."),
    (rf"command not found: {_NAME}$", _PROGRAM),
    (
        rf"(?:^|(?:sh|line \d+|: \d+): ){_NAME}: (?:command )?not found$|: (?P<other>[\w.+-]+): command not found",
        _PROGRAM,
    ),
    (rf"{_QUOTED}(?: is not recognized as|:? executable (?:file )?not found)", _PROGRAM),
    (rf"command {_QUOTED} failed: No such file|linker `(?P<other>[\w.+-]+)` not found", _PROGRAM),
    (r"No module named '(?P<name>distutils|imp)'", "Python 3.12 removed `{name}`: update what imports it{at}."),
    (r"No module named '?(?P<name>\w+)'?(?:$|[ ;])", _PACKAGE),
    (r"(?:Cannot find (?:module|package) '|cannot load such file -- )(?P<name>@?\w[\w./-]*)(?:'|$)", _PACKAGE),
    (rf"there is no package called {_QUOTED}", _PACKAGE),
    (
        r"(?P<name>[\w./+-]+\.h(?:pp|h|xx)?)(?:: No such file or directory|' file not found)$",
        "Install the package that provides the header `{name}`, or correct its name or the include path{at}.",
    ),
    (
        r"cannot find -l(?P<name>[\w+.-]*\w)",
        "Install the development package of `lib{name}`, or add its folder with `-L`.",
    ),
    (
        rf"{_NAME}: cannot open shared object file",
        "Install the package that provides `{name}`, or add its folder to LD_LIBRARY_PATH.",
    ),
    (
        r"^undefined (?:reference to|symbol:) ",
        "Link the library or source file that defines the symbol used{at}, or correct its name.",
    ),
    (
        r"(?:No matching (?:distribution|version) found for|satisfies the requirement) (?P<name>@?\w[\w./-]*\w)",
        _NO_VERSION,
    ),
    (
        rf"Unable to locate package {_NAME}",
        "Run `apt-get update` first, or use the name that `{name}` has in this release.",
    ),
    (r"does not have a Release file", "That repository no longer serves this release: move to a supported one."),
    (r"npm ci.* in sync|Missing: \S+ from lock file", _LOCK.format("npm install")),
    (r"ERR_PNPM_OUTDATED_LOCKFILE|pnpm-lock\.yaml is not up to date", _LOCK.format("pnpm install")),
    (r"Your lockfile needs to be updated|lockfile would have been modified", _LOCK.format("yarn install")),
    (r"poetry\.lock was last generated|poetry\.lock is not consistent", _LOCK.format("poetry lock")),
    (r"uv\.lock`? needs to be updated", _LOCK.format("uv lock")),
    (r"Cargo\.lock needs to be updated", "Run `cargo check` without `--locked` and commit Cargo.lock."),
    (r"missing go\.sum entry|updates to go\.mod needed", "Run `go mod tidy` and commit go.mod and go.sum."),
    (
        r"files were modified by this hook|hook \S+ modified files",
        "Run `pre-commit run --all-files` and commit the result.",
    ),
    (
        rf"[Mm]issing script: {_QUOTED}",
        "Add a `{name}` script to package.json, or correct the name or the step's folder.",
    ),
    (
        r"Resource not accessible by integration",
        "Grant the scope under the job's `permissions:`. A pull request from a fork gets a read-only token.",
    ),
    (r"SAML enforcement", "Authorise the token for the organisation's single sign-on."),
    (r"Bad credentials|(?i:token (?:has |is )?expired)", "Replace the job's token: it has expired or is wrong."),
    (
        r"could not read Username|Permission denied \(publickey",
        "Give the job a token or key that can read the repository.",
    ),
    (r"dubious ownership", "Run git as the checkout's owner, or add the folder to git's `safe.directory`."),
    (
        r"acquiring the state lock",
        "Wait for the run that holds the lock. Only if that run is dead, release it with `terraform force-unlock`.",
    ),
    (
        r"another operation \(install/upgrade/rollback\) is in progress",
        "Wait for the other operation. If `helm history` shows it stuck, roll the release back.",
    ),
    (r"toomanyrequests|pull rate limit", "Log in to the registry before pulling, or pull from a mirror."),
    (r"manifest (?:unknown|for \S+ not found)", "Correct the image's tag: the registry does not have it."),
    (r"certificate has expired", "Renew the server's certificate, or update the runner's root certificates."),
    (
        r"(?i)\b404\b.{0,3}not found|(?:returned error|HTTP error|\bE):? ?404\b",
        "Correct the address or version, or give access if it is private: a rerun will not mend a 404.",
    ),
    (r"(?i)no space left on device", "Free disk space before this step, or use a runner with a larger disk."),
    (
        r"JavaScript heap out of memory",
        "Raise `--max-old-space-size` in NODE_OPTIONS, or use less memory.",
    ),
    (r"OutOfMemoryError: Java heap space", "Raise the JVM's heap with `-Xmx`, or use less memory."),
    (
        r"daemon (?:has )?disappeared",
        "If memory ran out, lower `org.gradle.jvmargs` or `--max-workers`, or use a larger runner.",
    ),
)
_PASSING_TROUBLE = (
    r"(?i)\b(?:50[234]|429)\b|bad gateway|service unavailable|connection reset|econnreset|timed out|etimedout"
    r"|(?:i/o|handshake) timeout|temporary failure|eai_again|early eof|socket hang up"
)
_OWN_MACHINE = r"localhost|127\.0\.0\.1|\[::1\]"
_IN_A_DEPENDENCY = (
    "The error is in a dependency's code: pin that dependency, or the toolchain, to a version that works with the rest."
)
# A formatter, the words that make it only check, and those that make it write.
_FORMATTERS = (
    (r"black|isort|ruff format|rustfmt|cargo (?:\+\S+ )?fmt|deno fmt|mix format|stylua|(?:terraform|tofu) fmt",
     r"--?check(?:-only|-formatted)?|--?diff|-c", ()),
    (r"prettier", r"--check|-c|--list-different|-l", ("--write",)),
    (r"gofmt|gofumpt|goimports|shfmt", r"-l|-d", ("-w",)),
    (r"clang-format\S*", r"--dry-run|-n|--?Werror", ("-i",)),
    (r"dotnet format", r"--verify-no-changes", ()),
)  # fmt: skip
_UNFORMATTED = (
    r"(?i)would (?:be )?reformat|not (?:\w+ )?formatted|formatt(?:ing|er)|code style issues"
    r"|^diff in |incorrectly sorted"
    r"|clang-format|\b(?:rustfmt|gofmt|prettier)\b"
)


def diagnosis_of(failure: Failure) -> Diagnosis:
    """The diagnosis that leads with this failure."""
    return Diagnosis(
        category=failure.category,
        root_cause=failure.summary,
        fix=suggest_fix(failure),
        confidence=failure.confidence or REPORT_CONFIDENCE,
        evidence=failure.evidence,
    )


def suggest_fix(failure: Failure) -> str:
    own = [place for place in failure.locations if not is_library(place)]
    if failure.summary.startswith(MERGE_CONFLICT):
        # No release holds conflict markers, so an installed file with them is the project's own.
        own = [installed_path(place) for place in failure.locations]
    told = f"The tool says: {failure.remedy}" if failure.remedy else ""
    implied = _implied(failure, f" at {own[0]}" if own else "")
    if failure.locations and not own and failure.category in ("compile", "typecheck", "lint"):
        # The tool's advice would be to edit that code. A place in a bundler is only where it raised the error.
        is_frame = failure.category == "compile" and "node_modules" in failure.locations[0]
        return implied or ("" if is_frame else _IN_A_DEPENDENCY) if failure.is_sure else ""
    return _formatting(failure) or told or implied if failure.is_sure else told


def _implied(failure: Failure, at: str) -> str:
    summary = failure.summary
    # What an assertion compares may read like any error.
    if failure.category == "test" and compiled(r"(?i)assert|expect").search(summary):
        return ""
    for pattern, step in _STEPS:
        if (found := compiled(pattern).search(summary)) and not (failure.category == "test" and "404" in found[0]):
            if step == _NO_VERSION and "--no-index" in (failure.command or ""):
                step = _NO_INDEX
            return step.format(name=next(filter(None, found.groupdict().values()), ""), at=at)
    if failure.category != "network":
        return ""
    if compiled(_OWN_MACHINE).search(summary):
        refused = "refused" in summary.lower()
        return "Start the service before this step, and wait until it listens on that port." if refused else ""
    return (
        "Rerun the job: this kind of network error often passes." if compiled(_PASSING_TROUBLE).search(summary) else ""
    )


def _formatting(failure: Failure) -> str:
    """The step's formatter command, changed from checking files to rewriting them."""
    if failure.category != "lint" or not compiled(_UNFORMATTED).search(failure.summary):
        return ""
    writing = {each for command in commands_in(failure.command or "") if (each := _made_to_write(command))}
    if len(writing) != 1:
        # With several formatters in the step, the narrowed command is that of the one that failed.
        writing = {each for command in commands_in(failure.reproduce or "") if (each := _made_to_write(command))}
    return f"Run `{writing.pop()}` and commit the result." if len(writing) == 1 else ""


def _made_to_write(command: Command) -> str | None:
    for formatter, checks, writes in _FORMATTERS:
        if compiled(rf"(?:{formatter})(?: |$)").match(" ".join([command.name, *command.arguments])):
            kept = [word for word in command.arguments if not compiled(checks).fullmatch(word)]
            if len(kept) == len(command.arguments):
                return None
            kept = kept[:-1] if kept[-1:] == ["--"] else kept
            text = str(command._replace(variables=(), arguments=(*writes, *kept)))
            return text if text.isprintable() and not compiled(r"[$`…]|\[redacted").search(text) else None
    return None
