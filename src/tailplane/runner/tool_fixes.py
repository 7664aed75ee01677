"""The formatters and linters that can mend what they find, and how a step's check becomes that fix."""

import posixpath
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tailplane.agent.running import Ran
from tailplane.facts.diagnosis import Failure
from tailplane.logs.commands.scripts import Read, leaves
from tailplane.logs.commands.shell import Command, commands_in
from tailplane.working_copy import WorkingCopy

_NODE_PATH = 'export PATH="$PWD/node_modules/.bin:$PATH"'
_UNFORMATTED = re.compile(
    r"(?i)would (?:be )?reformat|code style issues|\bDiff in |clang-format|incorrectly sorted|(?:not |un)formatted"
)


class Fixer(NamedTuple):
    start: str
    """A pattern for its program and subcommand."""
    checks: str
    """These options make it fail on a file that it would change, and name that file."""
    fixes: str
    drops: str = "(?!)"
    """A pattern for other options that keep it from writing, or let it write what is not safe."""
    formats: bool = True
    lists: bool = False
    """Whether its check exits with 0 whatever it finds."""


FIXERS = (
    Fixer(r"ruff format", "--check", "", r"--diff|-q|--quiet"),
    Fixer(r"ruff(?: check)?", "--no-fix", "--fix --no-unsafe-fixes",
          r"--diff|--(?:no-)?unsafe-fixes|--fix-only|--exit-[\w-]+", formats=False),
    Fixer(r"black", "--check", "", r"--diff|-q|--quiet"),
    Fixer(r"isort", "--check", "", r"--check-only|-c|--diff|--df"),
    Fixer(r"prettier", "--check", "--write", r"-[clw]|--list-different"),
    Fixer(r"eslint|stylelint|oxlint|standard|xo", "", "--fix", r"--fix-(?:dry-run|suggestions|dangerously)",
          formats=False),
    Fixer(r"biome format", "", "--write"),
    Fixer(r"biome (?:check|lint)", "", "--write", r"--unsafe|--apply\S*|--fix", formats=False),
    Fixer(r"cargo(?: \+\S+)? fmt|rustfmt", "--check", ""),
    Fixer(r"cargo(?: \+\S+)? clippy", "", "--fix --allow-no-vcs", formats=False),
    Fixer(r"gofmt|gofumpt|goimports", "-l", "-w", r"-d", lists=True),
    Fixer(r"golangci-lint run", "", "--fix", formats=False),
    Fixer(r"clang-format(?:-\d+)?", "--dry-run --Werror", "-i", r"-n|-Werror|-dry-run"),
    Fixer(r"rubocop", "", "--autocorrect", r"-[aA]|--auto-?correct-all", formats=False),
)  # fmt: skip


class Call(NamedTuple):
    """Where a step starts one of them."""

    fixer: Fixer
    command: Command
    named: int
    """How many of its arguments belong to the tool's name."""

    @property
    def name(self) -> str:
        return " ".join([self.command.name, *self.command.arguments[: self.named]])

    def script(self, options: str) -> str:
        """The step's own command, with these options in place of those that choose between checking and fixing."""
        fixer, command = self.fixer, self.command
        modes = f"{fixer.checks} {fixer.fixes}".split()
        rest = [
            word
            for word in command.arguments[self.named :]
            if word not in modes and not re.fullmatch(fixer.drops, word)
        ]
        # ESLint would also mend warnings, which fail a step only under a limit.
        is_quiet = command.name == "eslint" and not any(word.startswith("--max-warnings") for word in rest)
        # The environment is already there, so a launcher that would make one is left out.
        launcher = ["python3", "-m"] if "-m" in command.launcher else []
        words = [
            *command.variables,
            *launcher,
            command.program,
            *command.arguments[: self.named],
            options,
            *(["--quiet"] * is_quiet),
            *rest,
        ]
        return " && ".join([*([f"cd {command.folder}"] if command.folder else []), _NODE_PATH, " ".join(words)])


def is_about_layout(failure: Failure) -> bool:
    """Whether it is a formatter's complaint, for which no change is undone."""
    said = "\n".join([failure.summary, *(each.quote for each in failure.evidence)])
    return not failure.tests and _UNFORMATTED.search(said) is not None


def calls_in(step: str, read: Read) -> Iterator[Call]:
    for command in leaves(step, read):
        # As in `test -z "$(gofmt -l .)"`.
        inner = re.findall(r"\$\((?:shell )?([^()]*)\)|`([^`]*)`", " ".join((*command.variables, *command.words)))
        substituted = (each._replace(folder=command.folder) for pair in inner for each in commands_in("".join(pair)))
        for each in (command, *substituted):
            text = " ".join([each.name, *(word.replace(" ", "_") for word in each.arguments)])
            matches = ((fixer, re.match(rf"(?:{fixer.start})(?= |$)", text)) for fixer in FIXERS)
            yield from [Call(fixer, each, found[0].count(" ")) for fixer, found in matches if found][:1]


def apply_fix(call: Call, copy: WorkingCopy, run: Callable[[str, bool], Ran]) -> list[str]:
    """Keep the tool's edits to the files that its check names, and give their paths. `run` may keep changes."""
    checked, before = run(call.script(call.fixer.checks), False), copy.tree
    if checked.passed and not call.fixer.lists:
        return []
    changed = run(call.script(call.fixer.fixes), True).changed
    old, new, said = copy.entries(before), copy.entries(copy.tree), checked.output.decode()
    copy.tree = before
    named = [path for path in changed if re.search(rf"(?<![\w.-]){re.escape(posixpath.basename(path))}(?![\w-])", said)]
    kept = [path for path in named if path in old and path in new and new[path].is_file]
    for path in kept:
        copy.write(path, copy.blob(new[path].blob))
    return kept
