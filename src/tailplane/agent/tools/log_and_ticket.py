"""Tools that read the whole log or ticket, beyond the part in the first prompt."""

from tailplane.agent.evidence.sources import Sources
from tailplane.agent.prompting.text import numbered
from tailplane.agent.tools.base import MOST_MATCHES, Output, Tool, ToolSpec, excerpt, line_range, matches
from tailplane.facts.context import LogRead
from tailplane.logs import lookup


class LogTool(Tool):
    needs = "log"

    job: str | None = None
    passing: bool | None = None

    def log(self, sources: Sources) -> LogRead:
        return sources.passing_log(self.job) if self.passing else sources.log(self.job)

    def labelled(self, output: Output) -> Output:
        return output._replace(summary=f"{output.summary}, in passing-log") if self.passing else output

    @classmethod
    def spec(cls, sources: Sources) -> ToolSpec:
        spec = super().spec(sources)
        if len(sources.logs) == 1:
            del spec.parameters["properties"]["job"]
        if not any(log.passing for log in sources.logs):
            del spec.parameters["properties"]["passing"]
            return spec._replace(description=spec.description.partition(" With `passing`")[0])
        return spec


class ReadLog(LogTool):
    """Read lines of the full log. With `passing`, of the log from when the job passed."""

    name = "read_log"
    move = "read"

    first: int
    last: int

    def run(self, sources: Sources) -> Output:
        log = self.log(sources)
        first, last = line_range(self.first, self.last, log.line_count)
        lines = sources.log_lines(log, first, last)
        return self.labelled(Output(f"lines {first}-{last} of {log.line_count}", numbered(lines)))


class SearchLog(LogTool):
    """Find lines of the full log by regular expression. With `passing`, of the log from when the job passed."""

    name = "search_log"
    move = "search"

    pattern: str

    def run(self, sources: Sources) -> Output:
        found = sources.search_log(self.log(sources), self.pattern, MOST_MATCHES + 1)
        return self.labelled(matches([numbered([line]) for line in found]))


class ReadTicket(Tool):
    """Read lines of the full ticket."""

    name = "read_ticket"
    move = "read"
    needs = "ticket"

    first: int
    last: int

    def run(self, sources: Sources) -> Output:
        return excerpt(sources.ticket_lines(), self.first, self.last)


class SearchTicket(Tool):
    """Find lines of the full ticket by regular expression."""

    name = "search_ticket"
    move = "search"
    needs = "ticket"

    pattern: str

    def run(self, sources: Sources) -> Output:
        text = "".join(f"{line.text}\n" for line in sources.ticket_lines())
        found = lookup.search(iter([text.encode()]), self.pattern, MOST_MATCHES + 1)
        return matches([numbered([line]) for line in found])
