"""A flight's result on a commit that no CI run names."""

from collections.abc import Callable
from itertools import count

from pydantic import BaseModel

from tailplane.facts.errors import BadInput
from tailplane.facts.intent import ItemAddress
from tailplane.forges.github import instance as github
from tailplane.forges.github.posting import GitHubChecks
from tailplane.forges.github.repository import repository_path
from tailplane.forges.gitlab.instance import project_path
from tailplane.forges.gitlab.posting import post_on_commit
from tailplane.forges.http import Api, Missing, look_then_write, segment
from tailplane.forges.protocols import Check, Posted, Target
from tailplane.forges.write_access import api_for_writing
from tailplane.reports.wording import shortened

_NEEDS = {
    "github": "`checks: write` or `statuses: write`",
    "gitlab": "the api scope and the Developer role, or on a protected branch a role that may merge",
    "gitea": "the write:repository scope",
}
_STATUS_CHARS = 255


class _Status(BaseModel):
    id: int
    context: str
    description: str = ""


def post_result(home: ItemAddress, target: Target, check: Check, before_write: Callable[[], None]) -> Posted:
    api, token = api_for_writing(home, _NEEDS[home.tracker], before_write)
    try:
        if home.tracker == "github":
            return GitHubChecks(github.configured_instance(), token, target, before_write).post_check(check)
        step = post_on_commit if home.tracker == "gitlab" else _on_gitea
        path = (project_path if home.tracker == "gitlab" else repository_path)(home.project)
        look_then_write(lambda: step(api, path, target, shortened(check.title, _STATUS_CHARS)))
    except Missing:
        raise BadInput(
            f"{home.host} does not show commit {target.commit[:12]} of {home.project} to the token from {token.name}; "
            "push it, or check the token's access."
        ) from None
    return Posted("a commit status", None)


def _on_gitea(api: Api, repository: str, target: Target, description: str) -> None:
    commit, what = segment(target.commit), "the commit status"
    # Asked to mark a commit that it lacks, Gitea answers 500.
    api.fetch(object, f"{repository}/git/commits/{commit}", "the commit", {"stat": "false", "files": "false"})
    own: list[_Status] = []
    for number in count(1):
        if not (page := api.fetch(list[_Status], f"{repository}/statuses/{commit}", what, {"page": number})):
            break
        own += [one for one in page if one.context == target.name]
    if not own or max(own, key=lambda one: one.id).description != description:
        body = {"state": "success", "context": target.name, "description": description}
        api.write(object, "POST", f"{repository}/statuses/{commit}", what, body)
