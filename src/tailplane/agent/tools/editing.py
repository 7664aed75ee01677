"""Tools that change files in the working copy."""

from collections.abc import Callable

from tailplane.agent.edit_checks import EDIT_AROUND_IT, allowed_path, screened_changes
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.prompting.text import numbered
from tailplane.agent.tools.base import Output, Tool
from tailplane.logs.redaction import MARKER
from tailplane.reports.wording import counted
from tailplane.working_copy.paths import OffLimits
from tailplane.working_copy.text_files import TextFile, only_match, with_lf

_AROUND, _MOST_SHOWN = 2, 40


class EditFile(Tool):
    """Replace `old`, which must be in the file exactly once, with `new`.
    git_diff with the range HEAD shows all your changes."""

    name = "edit_file"
    move = "edit"
    needs = "repository"

    path: str
    old: str
    new: str

    def run(self, sources: Sources) -> Output:
        path = allowed_path(sources, self.path)
        file = TextFile.of(sources.working_copy.read_existing(path))
        # `old` is looked for in what the model may see, so that a match tells it nothing about a secret.
        seen = with_lf(sources.redact(file.text))
        start, end = only_match(seen, self.old)
        if MARKER in self.old and with_lf(self.old) not in with_lf(file.text):
            raise OffLimits(EDIT_AROUND_IT)
        edited = file.edited(self.old, self.new)
        changed = _change(sources, lambda: sources.working_copy.write(path, edited.data))
        if with_lf(sources.redact(edited.text)) != seen[:start] + with_lf(self.new) + seen[end:]:
            raise OffLimits("The edit would uncover or alter a secret: leave it, and what marks it as one, alone.")
        if not changed:
            return Output("no change", "")
        first = seen.count("\n", 0, start)
        last = first + min(self.new.count("\n"), _MOST_SHOWN)
        lines = sources.file_lines(path)[max(first - _AROUND, 0) : last + 1 + _AROUND]
        return Output(f"edited at line {first + 1}", numbered(lines), changed=changed)


class WriteFile(Tool):
    """Create a file, or replace all of one."""

    name = "write_file"
    move = "write"
    needs = "repository"

    path: str
    content: str

    def run(self, sources: Sources) -> Output:
        path = allowed_path(sources, self.path)
        old = sources.working_copy.read(path)
        data = TextFile.of(old or b"").rewritten(self.content).data
        changed = _change(sources, lambda: sources.working_copy.write(path, data))
        lines = counted(len(self.content.splitlines()), "line")
        summary = f"{'created' if old is None else 'replaced'}, {lines}" if changed else "no change"
        return Output(summary, "", changed=changed)


class DeleteFile(Tool):
    """Delete a file."""

    name = "delete_file"
    move = "write"
    needs = "repository"

    path: str

    def run(self, sources: Sources) -> Output:
        path = allowed_path(sources, self.path)
        return Output("deleted", "", changed=_change(sources, lambda: sources.working_copy.delete(path)))


EDITING_TOOLS: tuple[type[Tool], ...] = (EditFile, WriteFile, DeleteFile)


def _change(sources: Sources, make: Callable[[], None]) -> tuple[str, ...]:
    """Make a change and return its paths. If this raises, the toolbox undoes the change."""
    before = sources.working_copy.tree
    make()
    return screened_changes(sources, before)
