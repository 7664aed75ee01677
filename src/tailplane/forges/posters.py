"""From a run to the forge that can be written to about it."""

from collections.abc import Callable

from tailplane.facts.ci import CiRun
from tailplane.facts.errors import ServiceError
from tailplane.forges.github import instance as github
from tailplane.forges.github.actions import GitHubActions
from tailplane.forges.github.posting import GitHubPoster
from tailplane.forges.gitlab import instance as gitlab
from tailplane.forges.gitlab.posting import GitLabPoster
from tailplane.forges.protocols import Poster
from tailplane.forges.registry import connect


def poster_for(run: CiRun, before_write: Callable[[], None] = lambda: None) -> Poster:
    forge = connect(run.host)
    token, on_github = next(iter(forge.credentials()), None), isinstance(forge, GitHubActions)
    if token is None:
        variable = "GITHUB_TOKEN" if on_github else "GITLAB_TOKEN"
        raise ServiceError(f"Posting to {run.host} needs a token that may write there; set {variable}.")
    if on_github:
        return GitHubPoster(github.configured_instance(), token, run, before_write)
    api = gitlab.open_api(gitlab.configured_instance(), token)
    api.before_write = before_write
    return GitLabPoster(api, run)
