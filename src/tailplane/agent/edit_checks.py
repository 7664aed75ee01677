"""Checks what a tool call changed in the working copy. The change is kept whole or undone."""

from collections.abc import Callable, Iterator

from tailplane.agent.evidence.sources import Sources
from tailplane.agent.prompting.text import encodable, paragraphs, shared_start
from tailplane.agent.tools.base import Output, Tool
from tailplane.code.git import MAX_FILE_BYTES
from tailplane.facts.errors import BadInput
from tailplane.logs.redaction import MARKER
from tailplane.working_copy.paths import OffLimits, tree_path
from tailplane.working_copy.private_git import SUBMODULE
from tailplane.working_copy.text_files import TextFile

MOST_FILES = 500
EDIT_AROUND_IT = f"`{MARKER}` stands for a secret that you were not shown: edit around it instead."


def allowed_path(sources: Sources, path: str) -> str:
    path = tree_path(path)
    if sources.assignment.is_hidden(path):
        raise OffLimits("The path is hidden by the rules (`context.hidden`), so it cannot be changed.")
    if sources.assignment.is_secret(path):
        raise OffLimits("The path is hidden, as it has or had the name of a secret file, so it cannot be changed.")
    if sources.redact(path) != path:
        raise OffLimits("The path holds what looks like a secret: choose another name.")
    return path


def screened_changes(sources: Sources, before: str) -> tuple[str, ...]:
    """The paths that differ from the tree `before`. Raises `BadInput` if one of them may not."""
    working_copy = sources.working_copy
    entries = working_copy.differences(before, working_copy.tree)
    if len(entries) > MOST_FILES:
        raise OffLimits(f"One call may change at most {MOST_FILES} files: have git ignore those that are generated.")
    earlier = working_copy.entries(before)
    for entry in entries:
        allowed_path(sources, entry.path)
        old = earlier.get(entry.path)
        if SUBMODULE in (entry.mode, old and old.mode):
            raise OffLimits("A submodule is another repository, so it cannot be changed.")
        if not entry.is_gone:
            if working_copy.size(entry.blob) > MAX_FILE_BYTES:
                raise OffLimits(f"A changed file may hold at most {MAX_FILE_BYTES // 10**6} MB.")
            _check_content(working_copy.blob(old.blob) if old else b"", working_copy.blob(entry.blob), sources.redact)
    return tuple(entry.path for entry in entries)


def _check_content(old_data: bytes, new_data: bytes, redact: Callable[[str], str]) -> None:
    old, new = (encodable(TextFile.of(data).text) for data in (old_data, new_data))
    if new.count(MARKER) > old.count(MARKER):
        raise OffLimits(EDIT_AROUND_IT)
    if any(secret not in old for secret in _secrets(new, redact)):
        raise OffLimits("The change would add what looks like a secret: read it from the environment instead.")


def _secrets(text: str, redact: Callable[[str], str]) -> Iterator[str]:
    """Of each line, the stretch that redaction removes."""
    for line, shown in zip(text.split("\n"), redact(text).split("\n"), strict=False):
        if line != shown:
            rest = line[shared_start(line, shown) :]
            yield rest[: len(rest) - shared_start(rest[::-1], shown[::-1])] or line


def run_in_working_copy(call: Tool, sources: Sources) -> Output:
    """Run a tool and read its changes from the tree, so that none is left off the record."""
    working_copy = sources.working_copy
    before = working_copy.tree
    try:
        output = call.run(sources)
        if working_copy.tree == before:
            return output
        try:
            return output._replace(changed=screened_changes(sources, before))
        except BadInput as fault:
            # A command has run by now, and what it printed is still evidence.
            working_copy.tree = before
            text = paragraphs(f"None of its changes were kept. {fault}", output.text)
            return output._replace(summary=f"{output.summary}; its changes were refused", text=text, changed=())
    except BaseException:
        working_copy.tree = before
        raise
