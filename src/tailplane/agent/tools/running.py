"""Tools that run the working copy's code."""

import re

from tailplane.agent.evidence.sources import Sources
from tailplane.agent.tools.base import Output, Refusal, Tool
from tailplane.facts.errors import BadInput
from tailplane.reports.wording import counted

# No shell reads the selector here, but `make` and `npm` hand their arguments to one, and `NAME=VALUE` is make's option.
_SELECTOR = re.compile(r"(?:\w|\./)[\w./:#,+@\[\]-]{0,499}")
_TAKES_NO_ARGUMENT = re.compile(r"(?:[;&|)}]|\b(?:done|fi|esac)|\s#.*)$")
_COMMAND_BYTES = 100_000


class RunTests(Tool):
    """Run the project's tests on your current files, with no network. `selector` names one file or test.
    Whatever the tests write is thrown away."""

    name = "run_tests"
    move = "run-tests"
    needs = "test command"

    selector: str | None = None

    def run(self, sources: Sources) -> Output:
        assignment = sources.assignment
        command = assignment.claim.running.tests
        assert command, "The tool is bound only where there is one."
        if not self.selector:
            script, arguments = command, []
        elif not _SELECTOR.fullmatch(self.selector) or ".." in self.selector.split("/"):
            raise Refusal("a selector is one relative path or test name, with no option, space or shell syntax.")
        elif _TAKES_NO_ARGUMENT.search(command):
            raise Refusal("this project's test command takes no selector. Leave it out.")
        else:
            script, arguments = f'{command} "$@"', [self.selector]
        ran = assignment.require_commands().run(
            script, arguments, check=assignment.port.check_lease, as_built=assignment.guilty_packages
        )
        notes = [*(f"It ran with {each}." for each in ran.packages.swapped), *ran.packages.unmet]
        return Output("passed" if ran.passed else f"failed, {ran.summary}", "\n".join([*notes, ran.excerpt()]))


class RunCommand(Tool):
    """Run a shell command at the repository's root, with no network and no .git.
    Its changes to files that git does not ignore become part of your change."""

    name = "run_command"
    move = "anything"
    needs = "repository"

    command: str

    def run(self, sources: Sources) -> Output:
        if not self.command.strip() or "\0" in self.command or len(self.command.encode()) > _COMMAND_BYTES:
            raise BadInput(f"A command is 1 to {_COMMAND_BYTES:,} bytes of shell text, with no NUL.")
        assignment = sources.assignment
        ran = assignment.require_commands().run(self.command, check=assignment.port.check_lease, keep_changes=True)
        summary = f"{ran.summary}, {counted(len(ran.changed), 'file')} changed"
        return Output(summary, ran.excerpt(), changed=ran.changed)
