"""What is asked of a forge in order to propose a branch."""

from datetime import datetime
from typing import NamedTuple, Protocol

from tailplane.forges.git.sites import Hosted
from tailplane.forges.write_access import Explain, write_refusals


class Proposal(NamedTuple):
    branch: str
    base: str
    title: str
    body: str


class Proposed(NamedTuple):
    name: str
    """As the forge's users say it: `pull request #3`, or `merge request !3`."""
    url: str
    commit: str | None
    is_open: bool


class Proposals(Protocol):
    def of_branch(self, branch: str, since: datetime) -> list[Proposed]:
        """From this repository's own branch, open or not. Those made before `since` may be left out."""

    def open(self, proposal: Proposal) -> Proposed:
        """Sent once: use `look_then_write`."""


def naming_the_token(hosted: Hosted, explain: Explain) -> Explain:
    return write_refusals(explain, hosted.token, hosted.access, hosted.project, "check that both branches are there")
