"""GitLab as a row of the registry."""

from collections.abc import Callable
from urllib.parse import urlsplit

from tailplane.facts.ci import CiRun
from tailplane.facts.people import Credential
from tailplane.forges.gitlab.instance import configured_instance, open_api, project_path
from tailplane.forges.http import Api, look_then_write
from tailplane.forges.items.item import ItemWriter, Tracker
from tailplane.forges.items.names import NUMBER, STEP
from tailplane.forges.protocols import Check, CiForge, Posted, Poster, Proposals, Target
from tailplane.forges.service import CiService, Forge, Hosted


class GitLab(CiService, Forge):
    name = "gitlab"
    # CI_JOB_TOKEN is not tried, because it cannot read a job's log.
    token_variable = "GITLAB_TOKEN"
    set_up_by = ("GITLAB_TOKEN", "GITLAB_URL", "GITLAB_HOST")
    to_use_public_host = "set GITLAB_URL=https://gitlab.com and GITLAB_TOKEN to a token for it"
    item_page = rf"(?!groups/)(?P<project>{STEP}(?:/{STEP})+?)(?:/-)?/(?:issues(?:/incident)?|work_items)/{NUMBER}"
    item_access = "the api scope and the Reporter role"
    push_access = "the api scope and the Developer role"
    status_access = "the api scope and the Developer role, or on a protected branch a role that may merge"
    pulls = "merge_requests"
    pull_refs = "refs/merge-requests"

    def __init__(self) -> None:
        self._instance = configured_instance()
        self.host, self.prefix = self._instance.host, self._instance.prefix
        self.url = f"{urlsplit(self._instance.api_url).scheme}://{self.host}/{self.prefix}".rstrip("/")

    def runs_builds_of(self, host: str) -> bool:
        # An ssh remote does not name the web port. Only the configured address is contacted either way.
        return host in (self.host, self.host.rpartition(":")[0])

    def project_path(self, project: str) -> str:
        return project_path(project)

    def ci(self) -> CiForge:
        from tailplane.forges.gitlab.pipelines import GitLabPipelines

        return GitLabPipelines(self._instance, self.token())

    def poster(self, token: Credential, run: CiRun, before_write: Callable[[], None]) -> Poster:
        from tailplane.forges.gitlab.posting import GitLabPoster

        api = open_api(self._instance, token)
        api.before_write = before_write
        return GitLabPoster(api, run)

    def tracker(self) -> Tracker:
        from tailplane.forges.gitlab.issues import GitLabIssues

        return GitLabIssues(self._instance, self.url, self.token())

    def writer(self, api: Api, token: Credential, project: str) -> ItemWriter:
        from tailplane.forges.items.issue_writer import IssueWriter

        return IssueWriter("gitlab", api, f"{project_path(project)}/issues", f"{self.url}/{project}/-/issues")

    def proposals(self, hosted: Hosted) -> Proposals:
        from tailplane.forges.gitlab.posting import GitLabProposals

        return GitLabProposals(hosted)

    def post_result(self, api: Api, token: Credential, target: Target, check: Check) -> Posted:
        from tailplane.forges.gitlab.posting import post_on_commit

        look_then_write(lambda: post_on_commit(api, target, check.title))
        return Posted("a commit status", None)
