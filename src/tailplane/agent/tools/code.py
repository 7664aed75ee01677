"""Tools that read the repository at the flight's commit."""

import posixpath
from functools import cache

from tailplane.agent.evidence.sources import Sources
from tailplane.agent.prompting.text import numbered
from tailplane.agent.tools.base import MOST_MATCHES, Output, Tool, excerpt, matches
from tailplane.code.repository import Match, PartialMatches
from tailplane.facts.diagnosis import Line
from tailplane.facts.errors import BadInput
from tailplane.reports.wording import counted


class ReadFile(Tool):
    """Read a file, or lines of it."""

    name = "read_file"
    move = "read"
    needs = "repository"

    path: str
    first: int | None = None
    last: int | None = None

    def run(self, sources: Sources) -> Output:
        return excerpt(sources.file_lines(self.path), self.first, self.last)


class ListDirectory(Tool):
    """List a directory, by default the root."""

    name = "list_directory"
    move = "read"
    needs = "repository"

    path: str | None = None

    def run(self, sources: Sources) -> Output:
        folder = posixpath.normpath(self.path or ".").strip("/")
        prefix = "" if folder in ("", ".") else f"{folder}/"
        below = (path.removeprefix(prefix) for path in sources.repository.paths() if path.startswith(prefix))
        entries = sorted({"".join(path.partition("/")[:2]) for path in below})
        if not entries:
            raise BadInput("There is no such directory at this commit; list its parent.")
        return Output(counted(len(entries), "entry", "entries"), "\n".join(entries))


class SearchCode(Tool):
    """Find lines in the repository by regular expression."""

    name = "search_code"
    move = "search"
    needs = "repository"

    pattern: str
    path: str | None = None

    def run(self, sources: Sources) -> Output:
        found = sources.repository.search(self.pattern, self.path or None, MOST_MATCHES + 1)

        # Each line comes from its redacted file: alone, a line of a private key would pass for ordinary text.
        @cache
        def lines(path: str) -> list[Line]:
            try:
                return sources.file_lines(path)
            except BadInput:
                return []

        def shown(hit: Match) -> str:
            line = numbered(lines(hit.path)[hit.n - 1 : hit.n])
            return f"{hit.path}:{line or f'{hit.n} matches, in a file that is binary or too large to show'}"

        output = matches([shown(hit) for hit in found])
        if isinstance(found, PartialMatches):
            return output._replace(summary=f"{output.summary}; files that the forge's archive lacks were not searched")
        return output
