"""From a host's name to the forge that was configured for it."""

from tailplane.facts.errors import BadInput
from tailplane.forges.github.actions import GitHubActions
from tailplane.forges.github.instance import configured_instance, find_token
from tailplane.forges.gitlab import instance as gitlab
from tailplane.forges.gitlab.pipelines import GitLabPipelines
from tailplane.forges.protocols import CiForge


def connect(host: str | None) -> CiForge:
    """Make no request yet. None is the default GitHub host, and a host that is not configured is refused."""
    instance = configured_instance()
    if host is None or host.lower() in instance.answers_for:
        return GitHubActions(instance, find_token(instance.host))
    gitlab_host = gitlab.configured_instance().host
    # An ssh remote does not name the web port. Only the configured address is contacted either way.
    if host.lower() in (gitlab_host, gitlab_host.rpartition(":")[0]):
        return connect_gitlab()
    if host.lower() == "gitlab.com":
        raise BadInput(
            f"GitLab is configured as {gitlab_host}, so to use gitlab.com set GITLAB_URL=https://gitlab.com and "
            "GITLAB_TOKEN to a token for it."
        )
    if host.lower() == "github.com":
        raise BadInput(
            f"GitHub is configured as {instance.host}, so to use github.com unset GITHUB_SERVER_URL and "
            "GITHUB_API_URL and set GITHUB_TOKEN to a token for it."
        )
    raise BadInput(
        f"{host} is not a configured forge, so it was not contacted; if it is your GitHub Enterprise, "
        f"set GITHUB_SERVER_URL=https://{host} and GITHUB_TOKEN to a token for it, and if it is your GitLab, "
        f"GITLAB_URL=https://{host} and GITLAB_TOKEN."
    )


def connect_gitlab() -> CiForge:
    return GitLabPipelines(gitlab.configured_instance(), gitlab.find_token())
