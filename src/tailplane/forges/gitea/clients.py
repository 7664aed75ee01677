"""Gitea's issues, pull requests and commit statuses. Its replies have the shape of GitHub's."""

from datetime import datetime
from itertools import takewhile

from pydantic import AliasPath, AwareDatetime, Field

from tailplane.facts.intent import ItemAddress
from tailplane.facts.people import Credential
from tailplane.forges.github.instance import repository_path
from tailplane.forges.github.issues import Issue, IssueComment
from tailplane.forges.github.posting import Pull, open_pull
from tailplane.forges.http import Api, Reply, segment
from tailplane.forges.items.item import WorkItem, by_people
from tailplane.forges.protocols import Proposal, Proposed, Target
from tailplane.forges.service import Forge
from tailplane.reports.wording import shortened

_STATUS_CHARS = 255


class GiteaIssues:
    def __init__(self, forge: Forge, api: Api, token: Credential | None) -> None:
        self._forge = forge
        self._token = token
        self.api = api

    def credentials(self) -> list[Credential]:
        return [self._token] if self._token else []

    def check_access(self) -> str:
        """Search issues, since asking for the token's account would need another scope."""
        self.api.fetch(list[Issue], "/repos/issues/search", "issues", {"limit": 1})
        return f"{self._forge.host} accepts the token from {self._forge.token_variable}"

    def read(self, address: ItemAddress) -> WorkItem:
        path = f"{repository_path(address.project)}/issues/{segment(address.id)}"
        what = f"issue {address.project}#{address.id}"
        issue = self.api.fetch(Issue, path, what)
        # This list has no pages: Gitea gives all of it, whichever page is asked for.
        comments = self.api.fetch(list[IssueComment], f"{path}/comments", f"the comments of {what}")
        url = f"{self._forge.url}/{address.project}/issues/{address.id}"
        return issue.as_item(url, by_people((comment.as_comment() for comment in comments), what))


class _Listed(Pull):
    created_at: AwareDatetime
    # Unlike `ref`, the label is still the branch's name once the branch is deleted.
    branch: str = Field("", validation_alias=AliasPath("head", "label"))
    source: int | None = Field(None, validation_alias=AliasPath("head", "repo_id"))
    target: int | None = Field(None, validation_alias=AliasPath("base", "repo_id"))


class GiteaProposals:
    def __init__(self, api: Api, project: str) -> None:
        self._api = api
        self._project = project

    def of_branch(self, branch: str, since: datetime) -> list[Proposed]:
        """Gitea cannot filter by the branch that is proposed."""
        path, what = f"{repository_path(self._project)}/pulls", f"the pull requests of {self._project}"
        newest_first = self._api.until_empty(list[_Listed], path, what, {"state": "all", "limit": 50})
        recent = takewhile(lambda pull: pull.created_at >= since, newest_first)
        return [pull.as_proposed() for pull in recent if pull.branch == branch and pull.source == pull.target]

    def open(self, proposal: Proposal) -> Proposed:
        return open_pull(self._api, self._project, proposal)


class _Status(Reply):
    id: int
    context: str
    description: str = ""


def post_on_commit(api: Api, target: Target, title: str) -> None:
    repository, description = repository_path(target.repository), shortened(title, _STATUS_CHARS)
    commit, what = segment(target.commit), "the commit status"
    # Asked to mark a commit that it lacks, Gitea answers 500.
    api.fetch(object, f"{repository}/git/commits/{commit}", "the commit", {"stat": "false", "files": "false"})
    statuses = api.until_empty(list[_Status], f"{repository}/statuses/{commit}", what, {})
    own = [one for one in statuses if one.context == target.name]
    if not own or max(own, key=lambda one: one.id).description != description:
        body = {"state": "success", "context": target.name, "description": description}
        api.write(object, "POST", f"{repository}/statuses/{commit}", what, body)
