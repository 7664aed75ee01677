"""Gitea or Forgejo as a row of the registry."""

from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from tailplane.facts.people import Credential
from tailplane.forges.addresses import host_of
from tailplane.forges.credentials import url_in
from tailplane.forges.github.instance import repository_path
from tailplane.forges.http import Api, look_then_write
from tailplane.forges.items.item import ItemWriter
from tailplane.forges.items.names import NUMBER, STEP
from tailplane.forges.protocols import Check, Posted, Proposals, Target
from tailplane.forges.refusals import Refusals
from tailplane.forges.service import Forge, Hosted

if TYPE_CHECKING:
    from tailplane.forges.gitea.clients import GiteaIssues

_API = "/api/v1"


class Gitea(Forge):
    name = "gitea"
    set_up_by = ("GITEA_URL", "FORGEJO_URL")
    item_page = rf"(?:api/v1/repos/)?(?P<project>{STEP}/{STEP})/(?:issues|pulls)/{NUMBER}"
    item_access = "the write:issue scope"
    push_access = "the write:repository scope and an owner who may write there"
    status_access = "the write:repository scope"

    def __init__(self, product: str, url: str) -> None:
        self._product, self.url, self.token_variable = product, url, f"{product.upper()}_TOKEN"
        self.host, self.prefix = host_of(urlsplit(url)), f"{urlsplit(url).path}/".lstrip("/")

    @classmethod
    def configured(cls) -> Self | None:
        """There is no default host, so a token with no URL goes nowhere."""
        for product in ("Gitea", "Forgejo"):
            if url := url_in(f"{product.upper()}_URL"):
                return cls(product, url.removesuffix(_API))
        return None

    def project_path(self, project: str) -> str:
        return repository_path(project)

    def tracker(self) -> "GiteaIssues":
        from tailplane.forges.gitea.clients import GiteaIssues

        token = self.token()
        return GiteaIssues(self, self._open_api(token, "an access token with the read:issue scope"), token)

    def writer(self, api: Api, token: Credential, project: str) -> ItemWriter:
        from tailplane.forges.items.issue_writer import IssueWriter

        return IssueWriter("gitea", api, f"{repository_path(project)}/issues", f"{self.url}/{project}/issues")

    def proposals(self, hosted: Hosted) -> Proposals:
        from tailplane.forges.gitea.clients import GiteaProposals

        api = self._open_api(hosted.token, f"a token with {self.push_access}")
        api.explain = hosted.refusals(api.explain)
        return GiteaProposals(api, hosted.project)

    def post_result(self, api: Api, token: Credential, target: Target, check: Check) -> Posted:
        from tailplane.forges.gitea.clients import post_on_commit

        look_then_write(lambda: post_on_commit(api, target, check.title))
        return Posted("a commit status", None)

    def _open_api(self, token: Credential | None, wanted: str) -> Api:
        sign_in = f"set {self.token_variable} to {wanted}"
        return Api(self.url + _API, token, {}, Refusals(self._product, f"{self._product.upper()}_URL", token, sign_in))
