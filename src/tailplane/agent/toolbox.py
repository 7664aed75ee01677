"""The policy around the tools: which are bound, how many calls may be made, and what a result may hold.

All its state is in `progress`, so a toolbox made for a later lease carries on where the last one stopped.
"""

import json
from collections.abc import Callable, Mapping, Sequence

from pydantic import JsonValue, ValidationError

from tailplane.agent.assignment import Assignment
from tailplane.agent.edit_checks import run_in_working_copy
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.ledger_facts import concluded, experimented, observed, opening, round_over
from tailplane.agent.progress import MOST_LEDGER_CALLS, Progress
from tailplane.agent.prompting.text import encodable_json, problems
from tailplane.agent.tools.base import FAILED, Output, Refusal, Result, Tool, ToolSpec
from tailplane.agent.tools.code import ListDirectory, ReadFile, SearchCode
from tailplane.agent.tools.editing import EDITING_TOOLS
from tailplane.agent.tools.history import GitBlame, GitDiff, GitLog, GitShow
from tailplane.agent.tools.ledger import LEDGER_TOOLS
from tailplane.agent.tools.log_and_ticket import ReadLog, ReadTicket, SearchLog, SearchTicket
from tailplane.agent.tools.proposing import ProposeDocument, ProposeFlight, ProposeWorkItem
from tailplane.agent.tools.recording import Ask, ProposeLanding
from tailplane.agent.tools.running import RunCommand, RunTests
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.ledger import LedgerChanged, RoundEnded
from tailplane.facts.loop import ToolCalled
from tailplane.facts.record import RunnerFact, every, newest
from tailplane.facts.text import clip
from tailplane.ledger import Refused
from tailplane.working_copy.paths import OffLimits

_ALL: tuple[type[Tool], ...] = (
    ReadFile, ListDirectory, ReadLog, SearchCode, SearchLog, GitDiff, GitLog, GitShow, GitBlame, ProposeLanding, Ask,
    ReadTicket, SearchTicket, *EDITING_TOOLS, ProposeWorkItem, *LEDGER_TOOLS,
    ProposeFlight, ProposeDocument,
    RunTests, RunCommand,
)  # fmt: skip
TOOLS = {tool.name: tool for tool in _ALL}
_MOST_ARGUMENTS = 12

Arguments = Mapping[str, JsonValue]


class Toolbox:
    def __init__(self, assignment: Assignment, outside: Sequence[type[Tool]] = ()) -> None:
        self._tools = {tool.name: tool for tool in outside} | TOOLS
        self._assignment = assignment
        self._port = assignment.port
        self._envelope = assignment.claim.envelope
        self._exists = {
            "log": bool(assignment.context.logs),
            "ticket": bool(assignment.ticket),
            "test command": bool(assignment.claim.running.tests),
            "repository": assignment.repository is not None,
        }
        self.limit = self._envelope.loop.budget.tool_calls
        self.recording_tools = [tool.name for tool in _ALL if tool.records and not self._unavailable(tool)]
        self.ledger_tools = [tool.name for tool in LEDGER_TOOLS if not self._unavailable(tool)]
        self.edits = any(not self._unavailable(tool) for tool in EDITING_TOOLS)
        destination = self._envelope.destination
        most_flights = destination.cap_per_pass if destination.kind == "flight" else 0
        self.progress = Progress(assignment.claim.earlier, self.recording_tools, self.ledger_tools, most_flights)
        self._sources = Sources(assignment, self.progress)

    @property
    def spent(self) -> bool:
        return self.limit is not None and self.progress.calls >= self.limit

    def bound(self) -> list[ToolSpec]:
        """The tools that may be called now."""
        return [tool.spec(self._sources) for tool in self._tools.values() if self._refusal(tool) is None]

    def open_ledger(self) -> None:
        """Open the ledger, once for each attempt, if the work kind produces one."""
        if self.ledger_tools and self.progress.ledger is None:
            opened = opening(self._assignment)
            runs = (
                [experimented(self.progress.opened(opened), self._assignment)] if self._assignment.experiments else []
            )
            self._report(opened, *runs)

    def end_round(self) -> str | None:
        """The agent has stopped. Return what to confront it with, or None if the investigation is over."""
        self.open_ledger()
        if self.progress.ledger is None or self.progress.concluded:
            return None
        facts = round_over(self.progress.ledger)
        self._report(*facts)
        ended = newest(facts, RoundEnded)
        return (ended.confrontation or None) if ended else None

    def abandon(self) -> None:
        if self.progress.ledger and not self.progress.concluded:
            self._report(concluded(self.progress.ledger, "abandoned"))

    def call(self, name: str, arguments: Arguments | None) -> Result:
        """Count, run and record one call. `arguments` is None when they were not a JSON object."""
        self.open_ledger()
        tool, redact = self._tools.get(name), self._sources.redact
        arguments = encodable_json(arguments)
        fact = ToolCalled(
            tool=clip(redact(name), 64),
            arguments=_recordable(arguments or {}, redact),
            move=tool.move if tool else None,
            on_ledger=name in self.ledger_tools,
        )
        try:
            output = self._run(tool, arguments)
        except (Refusal, Refused, OffLimits) as refusal:
            reason = redact(str(refusal))
            return self._record(fact.model_copy(update={"refused": reason}), f"Refused: {reason}")
        except (BadInput, ServiceError) as error:
            reason = clip(redact(str(error)), 400)
            return self._record(fact.model_copy(update={"summary": reason}), FAILED, reason)
        if output.objection and self._may_repair(name):
            fact = fact.model_copy(update={"refused": output.objection, "sent_back": True})
            return self._record(fact, f"Refused: {output.objection}", redact(output.text))
        is_evidence = self._gives_evidence(name) or any(new.evidence for new in every(output.facts, LedgerChanged))
        evidence = f"E{self.progress.evidence + 1}" if is_evidence else None
        fact = fact.model_copy(update={"evidence": evidence, "summary": output.summary, "changed": output.changed})
        if output.changed and (working_copy := self._assignment.working_copy):
            fact = fact.model_copy(update={"patch": self._port.put_blob([working_copy.patch()])})
        heading = f"{evidence or output.about} {name}: {output.summary}".lstrip()
        standing = (None if self.progress.proposal_outdated else self.progress.proposal, self.progress.question)
        news = [new for new in output.facts if new not in standing]
        return self._record(fact, heading, redact(output.text), *news)

    def _refusal(self, tool: type[Tool] | None) -> str | None:
        if tool and tool.name in self.recording_tools:
            left = self.progress.recording_calls_left
            return None if left else f"all {self.progress.most_recording_calls} calls that record something are used."
        if tool and tool.name in self.ledger_tools:
            left = self.progress.ledger_calls_left
            return None if left else f"all {MOST_LEDGER_CALLS} ledger calls of this round are used. End the round."
        if ledger := self.progress.ledger:
            if ledger.stop_reason:
                return f"the investigation has ended ({ledger.stop_reason}). Give your answer."
            if len(ledger.evidence) >= ledger.budget.evidence:
                return f"the cap of {ledger.budget.evidence:,} entries of evidence is reached. Decide from those."
            if self.spent:
                return f"all {self.limit} tool calls of this round are used. Decide what you can, then end the round."
        if self.spent:
            return f"all {self.limit} tool calls are used."
        return self._unavailable(tool) if tool else "there is no such tool."

    def _gives_evidence(self, name: str) -> bool:
        return name not in self.recording_tools and name not in self.ledger_tools

    def _unavailable(self, tool: type[Tool]) -> str | None:
        if why := tool.ruled_out(self._envelope):
            return why
        if tool.needs and not self._exists[tool.needs]:
            return f"there is no {tool.needs}{'' if tool.needs == 'test command' else ' to read'}."
        return None

    def _may_repair(self, name: str) -> bool:
        """Whether a result may be sent back for repair: once, and only while a call is left for it."""
        return name not in self.progress.sent_back and self.progress.recording_calls_left > 1

    def _run(self, tool: type[Tool] | None, arguments: Arguments | None) -> Output:
        if (refusal := self._refusal(tool)) or tool is None:
            raise Refusal(refusal)
        if arguments is None:
            raise BadInput("The arguments were not a JSON object; send them again as one.")
        try:
            call = tool.model_validate(arguments)
        except ValidationError as error:
            raise BadInput(f"The arguments do not fit the tool ({problems(error)}).") from None
        return run_in_working_copy(call, self._sources) if self._assignment.working_copy else call.run(self._sources)

    def _record(self, call: ToolCalled, heading: str, body: str = "", *effects: RunnerFact) -> Result:
        """Report the call and its effects together, so that no crash can come between them."""
        result = Result.of(call, heading, body)
        call = call.model_copy(update={"blob": self._port.put_blob([result.text().encode()])})
        if self.progress.ledger and call.evidence and self._gives_evidence(call.tool):
            effects = (observed(self.progress.ledger, call), *effects)
        self._report(call, *effects)
        return result

    def _report(self, *facts: RunnerFact) -> None:
        self._port.report(*facts)
        self.progress.advance(*facts)


def _recordable(arguments: Arguments, redact: Callable[[str], str]) -> dict[str, JsonValue]:
    def safe(value: JsonValue) -> JsonValue:
        if value is None or isinstance(value, int):
            return value
        return clip(redact(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)), 300)

    return {clip(redact(name), 64): safe(value) for name, value in list(arguments.items())[:_MOST_ARGUMENTS]}
