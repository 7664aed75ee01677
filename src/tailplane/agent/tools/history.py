"""Tools that read how the repository came to be as it is."""

from tailplane.agent.evidence.sources import Sources
from tailplane.agent.prompting.text import numbered
from tailplane.agent.tools.base import Output, Tool, excerpt, line_range
from tailplane.code.diffs import render
from tailplane.code.repository import Commit
from tailplane.reports.wording import counted

_MOST_COMMITS = 20
_DIFF_CHARS = 6000


def _one_line(commit: Commit) -> str:
    return f"{commit.id[:10]} {commit.date} {commit.author}: {commit.subject}"


class HistoryTool(Tool):
    move = "history"
    needs = "repository"


class GitDiff(HistoryTool):
    """Show what changed in a range A..B, by default the change under test."""

    name = "git_diff"

    path: str | None = None
    range: str | None = None

    def run(self, sources: Sources) -> Output:
        changes = sources.repository.changes(self.range or sources.change_under_test, self.path or None)
        redacted = [change._replace(patch=sources.redact(change.patch)) for change in changes]
        return Output(counted(len(changes), "file changed", "files changed"), render(redacted, _DIFF_CHARS))


class GitLog(HistoryTool):
    """List commits, newest first."""

    name = "git_log"

    path: str | None = None
    range: str | None = None

    def run(self, sources: Sources) -> Output:
        commits = sources.repository.log(self.range or None, self.path or None, _MOST_COMMITS + 1)
        rows = "\n".join(map(_one_line, commits[:_MOST_COMMITS]))
        if len(commits) > _MOST_COMMITS:
            return Output(f"newest {_MOST_COMMITS} commits of more", rows)
        return Output(counted(len(commits), "commit"), rows)


class GitShow(HistoryTool):
    """Read a file as it was at a revision."""

    name = "git_show"

    path: str
    rev: str
    first: int | None = None

    def run(self, sources: Sources) -> Output:
        return excerpt(sources.file_lines(self.path, self.rev), self.first, None)


class GitBlame(HistoryTool):
    """Show the commit that last changed each line."""

    name = "git_blame"

    path: str
    first: int
    last: int

    def run(self, sources: Sources) -> Output:
        lines = sources.file_lines(self.path)
        first, last = line_range(self.first, self.last, len(lines))
        rows, previous = [], None
        for n, commit, _ in sources.repository.blame(self.path, first, last):
            if commit != previous:
                rows.append(_one_line(commit))
            rows.append(numbered(lines[n - 1 : n]))
            previous = commit
        return Output(f"lines {first}-{last} of {len(lines)}", "\n".join(rows))
