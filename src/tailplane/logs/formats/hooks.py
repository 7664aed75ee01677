"""pre-commit: each failed hook, with its own finding or the files that it changed."""

from collections.abc import Iterator

from tailplane.logs.formats.dirty_tree import some_of
from tailplane.logs.sightings.page import Page
from tailplane.logs.sightings.places import PATH
from tailplane.logs.sightings.sighting import RerunRecipe, Sighting, message_at
from tailplane.logs.sightings.underlying import innermost

_NEXT = r".*\.{3}(?:Passed|Failed|Skipped|\(no files)|pre-commit hook|(?:Error: )?Process completed"
_OWN = r"- (?:hook id|exit code|duration|files were modified)"
_CHANGED = rf"(?:(?:Fixing|Fixed|[Rr]eformatt(?:ing|ed)|Rewriting|Sorting)(?: file)?:? |- (?=\S+:$))({PATH}[./]\w+):?$"
_MODIFIED = "files were modified by this hook"


def read(page: Page) -> Iterator[Sighting]:
    in_diff = [found[1] for _, found in page.find("diff --git ", r"diff --git \S+ b/(\S+)$")]
    modifying = len(list(page.find(_MODIFIED, "- ")))
    for at, found in page.find("- hook id: ", r"- hook id: (\S+)"):
        if not page.text(at - 1).endswith("Failed"):
            continue
        hook, span = found[1], page.block(at - 1, _NEXT, 2000)
        output = range(page.first(rf"(?!{_OWN})\S", span[1:]) or span.stop, span.stop)
        modified = page.first(f"- {_MODIFIED}", span[:6]) is not None
        message = f"pre-commit hook {hook} {'modified files' if modified else 'failed'}"
        rerun = RerunRecipe("pre-commit run", "pre-commit run", (hook, "--all-files"))
        sighting = Sighting("pre-commit", "lint", message, at - 1, span, rerun=rerun)
        if modified:
            # The closing diff is of all hooks together, so it names one's files only when that one was alone.
            files = [named[1] for _, named in page.matches(_CHANGED, output)] or (in_diff if modifying == 1 else [])
            listed = f": {some_of(list(dict.fromkeys(files)))}" if files else ""
            yield sighting._replace(headline=f"pre-commit hook {hook}: {_MODIFIED}{listed}")
        elif output:
            finding = innermost(page, output) or output.start
            headline = f"{message}: {message_at(page, finding, output)}"

            yield sighting._replace(headline=headline, also=(finding,))
        else:
            yield sighting._replace(outline=True)
