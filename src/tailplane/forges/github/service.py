"""GitHub as a row of the registry."""

from collections.abc import Callable
from urllib.parse import urlsplit

from tailplane.facts.ci import CiRun
from tailplane.facts.people import Credential
from tailplane.forges.credentials import url_in
from tailplane.forges.github.instance import configured_instance, find_token, repository_path
from tailplane.forges.http import Api
from tailplane.forges.items.item import ItemWriter, Tracker
from tailplane.forges.items.names import NUMBER, STEP
from tailplane.forges.protocols import Check, CiForge, Posted, Poster, Proposals, Target
from tailplane.forges.service import CiService, Forge, Hosted


class GitHub(CiService, Forge):
    name = "github"
    token_variable = "GITHUB_TOKEN"
    set_up_by = ("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_SERVER_URL", "GITHUB_API_URL")
    to_use_public_host = "unset GITHUB_SERVER_URL and GITHUB_API_URL and set GITHUB_TOKEN to a token for it"
    item_page = rf"(?:(?:api/v3/)?repos/)?(?P<project>{STEP}/{STEP})/issues/{NUMBER}"
    item_access = "`issues: write`"
    push_access = "write access to Contents and Pull requests (and Workflows, to change one)"
    status_access = "`checks: write` or `statuses: write`"
    git_user = "x-access-token"

    def __init__(self) -> None:
        self._instance = configured_instance()
        self.host, self.aliases = self._instance.host, self._instance.answers_for
        self.url = url_in("GITHUB_SERVER_URL") or f"{urlsplit(self._instance.api_url).scheme}://{self.host}"

    def token(self) -> Credential | None:
        return find_token(self.host)

    def project_path(self, project: str) -> str:
        return repository_path(project)

    def ci(self) -> CiForge:
        from tailplane.forges.github.actions import GitHubActions

        return GitHubActions(self._instance, self.token())

    def poster(self, token: Credential, run: CiRun, before_write: Callable[[], None]) -> Poster:
        from tailplane.forges.github.posting import GitHubPoster

        return GitHubPoster(self._instance, token, run, before_write)

    def tracker(self) -> Tracker:
        from tailplane.forges.github.issues import GitHubIssues

        return GitHubIssues(self._instance, self.url, self.token())

    def writer(self, api: Api, token: Credential, project: str) -> ItemWriter:
        from tailplane.forges.items.issue_writer import IssueWriter

        return IssueWriter("github", api, f"{repository_path(project)}/issues", f"{self.url}/{project}/issues")

    def proposals(self, hosted: Hosted) -> Proposals:
        from tailplane.forges.github.posting import GitHubProposals

        return GitHubProposals(hosted)

    def post_result(self, api: Api, token: Credential, target: Target, check: Check) -> Posted:
        from tailplane.forges.github.posting import GitHubChecks

        return GitHubChecks(self._instance, token, target, api.before_write).post_check(check)
