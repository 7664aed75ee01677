"""The job's log and its summary page."""

import os
import re
from pathlib import Path

from tailplane.logs.redaction import for_a_forge
from tailplane.reports.escaping import fit_markdown, printable

# GitHub drops a summary of more than 1 MiB.
SUMMARY_BYTES = 1_000_000
# The older form of a runner's command is obeyed anywhere in a line.
_OLD_COMMAND = re.compile(r"##(?=\w*\[)")


def log(text: str) -> None:
    """A runner obeys a line that starts with `::`, even after spaces, so each starts with a bar."""
    for line in for_a_forge(printable(text)).splitlines():
        print(f"| {_OLD_COMMAND.sub('## ', line)}".rstrip())


def add_to_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(path).open("a", encoding="utf-8", newline="\n") as summary:
                summary.write(fit_markdown(for_a_forge(markdown), SUMMARY_BYTES) + "\n\n")
        except OSError as error:
            log(f"The job summary could not be written ({error.strerror}): check GITHUB_STEP_SUMMARY.")
