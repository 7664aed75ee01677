"""Tools that read the whole ticket, beyond the part in the briefing."""

from tailplane.agent.evidence.sources import Sources
from tailplane.agent.prompting.text import numbered
from tailplane.agent.tools.base import MOST_MATCHES, Output, Tool, line_range, matches
from tailplane.logs import lookup


class ReadTicket(Tool):
    """Read lines of the full ticket."""

    name = "read_ticket"
    move = "read"
    needs = "ticket"

    first: int
    last: int

    def run(self, sources: Sources) -> Output:
        lines = sources.ticket_lines()
        first, last = line_range(self.first, self.last, len(lines))
        return Output(f"lines {first}-{last} of {len(lines)}", numbered(lines[first - 1 : last]))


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
